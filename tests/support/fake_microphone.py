"""A fake microphone (ALSA's file plugin) and a fake D-Bus session, to test the real client libraries."""

import os
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np

from engine.audio import SAMPLE_RATE

ALSA_CONFIG_TEMPLATE = """
pcm.nothing {{ type null }}
pcm.!default {{ type file; slave.pcm nothing; file /dev/null; infile "{pipe}"; format raw }}
pcm.lapel {{
    type file; slave.pcm nothing; file /dev/null; infile "{pipe}"; format raw
    hint {{ show on; description "Lapel microphone" }}
}}
"""
BLOCK_FRAMES = SAMPLE_RATE // 10


def generate_tone(first_frame, frame_count):
    return (
        6000 * np.sin(np.arange(first_frame, first_frame + frame_count) * 2 * np.pi * 440 / SAMPLE_RATE)
    ).astype(np.int16)


def measure_amplitudes(samples, frequency):
    """Return the amplitude of `frequency` in each 100 ms of `samples`, as a fraction of full scale."""
    window_size = SAMPLE_RATE // 10
    windows = samples[: len(samples) // window_size * window_size].reshape(-1, window_size)
    return np.abs(np.fft.rfft(windows)[:, frequency // 10]) / window_size / 2**14


def wait_for_condition(condition, timeout_seconds=20):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class FileMicrophone:
    """Streams `signal(first_frame, frame_count)` in real time. None simulates an unplugged device."""

    def __init__(self, directory):
        self.signal = generate_tone
        self.pipe, self.config = directory / "microphone", directory / "asound.conf"
        os.mkfifo(self.pipe)
        self.config.write_text(ALSA_CONFIG_TEMPLATE.format(pipe=self.pipe))
        self.environment = {"ALSA_CONFIG_PATH": str(self.config), "PULSE_SERVER": f"unix:{directory}/none"}
        self._descriptor = os.open(self.pipe, os.O_RDWR | os.O_NONBLOCK)
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._stream_signal)
        self._thread.start()

    def _stream_signal(self):
        frame, start_time = 0, time.monotonic()
        while not self._stop_event.wait(max(0, start_time + frame / SAMPLE_RATE - time.monotonic())):
            if signal := self.signal:
                with suppress(BlockingIOError):  # the pipe is full: no process is reading
                    os.write(self._descriptor, signal(frame, BLOCK_FRAMES).tobytes())
            frame += BLOCK_FRAMES

    def close(self):
        self._stop_event.set()
        self._thread.join()
        os.close(self._descriptor)


DBUS_CONFIG_TEMPLATE = """<busconfig><listen>{address}</listen><policy context="default">
<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""


@contextmanager
def run_session_bus(directory):
    """Run a private session bus with a fake GNOME session manager. Yield its address and its call log."""
    from jeepney import HeaderFields, MessageType, message_bus, new_method_return
    from jeepney.io.blocking import open_dbus_connection

    address, calls = f"unix:path={directory}/bus", []
    (directory / "bus.conf").write_text(DBUS_CONFIG_TEMPLATE.format(address=address))

    def serve_calls(connection):
        with suppress(OSError), connection:
            while True:
                if (call := connection.receive()).header.message_type == MessageType.method_call:
                    calls.append(call.header.fields[HeaderFields.member])
                    connection.send(new_method_return(call, "u", (1,)))

    command = ["dbus-daemon", f"--config-file={directory}/bus.conf", "--print-address"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as bus:
        try:
            bus.stdout.readline()
            connection = open_dbus_connection(address)
            connection.send_and_get_reply(message_bus.RequestName("org.gnome.SessionManager"))
            threading.Thread(target=serve_calls, args=(connection,), daemon=True).start()
            yield address, calls
        finally:
            bus.kill()
