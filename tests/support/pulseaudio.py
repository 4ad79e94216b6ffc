"""A private PulseAudio server. The microphone is a remap source on a null sink."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.fake_microphone import wait_for_condition

MICROPHONE_HZ, SPEAKER_HZ = 440, 1000


def run_pactl(*arguments):
    return subprocess.run(["pactl", *arguments], capture_output=True, text=True, check=True).stdout.strip()


def plug_microphone(name="lapel"):
    options = f"source_name={name}", f"source_properties=device.description={name}"
    module_index = run_pactl("load-module", "module-remap-source", "master=room.monitor", *options)
    run_pactl("set-default-source", name)
    return module_index


@pytest.fixture
def pulseaudio_server(monkeypatch):
    """The default sink `speaker` plays SPEAKER_HZ, and the sink `room` MICROPHONE_HZ."""
    if not (shutil.which("pulseaudio") and shutil.which("pactl")):
        pytest.skip("needs pulseaudio and pactl")
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # a short socket path
        modules = [
            "module-null-sink sink_name=speaker norewinds=1",
            "module-null-sink sink_name=room norewinds=1",
            f"module-sine sink=speaker frequency={SPEAKER_HZ}",
            f"module-sine sink=room frequency={MICROPHONE_HZ}",
            f"module-native-protocol-unix socket={directory}/socket auth-anonymous=1",
        ]
        monkeypatch.setenv("PULSE_SERVER", f"unix:{directory}/socket")
        monkeypatch.setenv("PULSE_COOKIE", str(directory / "cookie"))
        command = ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"]
        path_variables = "HOME", "XDG_CONFIG_HOME", "PULSE_RUNTIME_PATH", "PULSE_STATE_PATH"
        server = stack.enter_context(
            subprocess.Popen(
                [*command, *(f"--load={module}" for module in modules)],
                env=os.environ | dict.fromkeys(path_variables, str(directory)),
                stderr=subprocess.DEVNULL,
            )
        )
        stack.callback(server.kill)
        wait_for_condition((directory / "socket").exists)
        yield
