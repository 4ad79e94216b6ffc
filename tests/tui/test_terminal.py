"""The real command, with the real network guard, in a pseudo-terminal."""

import os
import shutil
import sys
import time

import pytest

from engine.core.settings import Settings, save_settings
from engine.vault import Vault, get_default_vault_directory
from tests.support.app_driver import PASSPHRASE
from tests.support.fake_microphone import run_session_bus
from tests.support.terminal import CLI_PROGRAM, run_in_terminal

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs ALSA and seccomp")
HEAVY_LIBRARIES = ("torch", "onnxruntime", "ctranslate2", "tokenizers")


def test_kill_during_recording_loses_under_two_seconds_and_restart_recovers_session(
    vault, microphone, no_models
):
    vault.clients.set_consent(vault.clients.add("Ana").id, True)
    vault.close()
    with run_in_terminal(CLI_PROGRAM) as pty:
        pty.press(b"", "Private and offline")
        pty.drain_output(0.3)
        pty.press(PASSPHRASE.encode() + b"\r", "No sessions yet")
        pty.press(b"r", "Record a session with")
        pty.press(b"1", "Recording 00:0")
        pty.press(b"m", "1 mark")
        pty.press(b"", "Recording 00:05")
        assert not [
            mapping.path
            for mapping in pty.process.memory_maps()
            if any(name in mapping.path for name in HEAVY_LIBRARIES)
        ]
        children = pty.process.children()
    save_settings(Settings())  # the live job may have found no models, and asked for a download at start
    with run_in_terminal(CLI_PROGRAM) as pty:
        pty.press(b"", "Private and offline")
        pty.drain_output(0.3)
        pty.press(PASSPHRASE.encode() + b"\r", "A recording was cut off")
    with Vault.unlock(vault.directory, PASSPHRASE) as reopened_vault:
        (session,) = reopened_vault.sessions.all()
        assert session.duration > 3
        assert len(reopened_vault.sessions.load(session.id).marks) == 1
    assert not [child for child in children if child.is_running() and child.status() != "zombie"]


def test_demo_analyzes_sample_with_real_models_and_removes_its_vault(tmp_path, monkeypatch):
    save_settings(Settings(asr="tiny"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with run_in_terminal(CLI_PROGRAM, "demo") as pty:
        pty.press(b"", "Analysing the sample")
        pty.press(b"", "Transcript")
        pty.drain_output(0.3)
        os.write(pty.descriptor, b"\x11")
        while pty.process.status() != "zombie":
            pty.drain_output(0.1)
    assert not list(tmp_path.glob("therapy-tui*")) and not Vault.exists(get_default_vault_directory())


@pytest.mark.skipif(not shutil.which("dbus-daemon"), reason="asks the desktop over D-Bus")
def test_system_sleep_is_inhibited_while_recording(vault, microphone, no_models, tmp_path, monkeypatch):
    vault.clients.set_consent(vault.clients.add("Ana").id, True)
    vault.close()
    with run_session_bus(tmp_path) as (address, calls):
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
        with run_in_terminal(CLI_PROGRAM) as pty:
            pty.press(b"", "Private and offline")
            pty.drain_output(0.3)
            pty.press(PASSPHRASE.encode() + b"\r", "No sessions yet")
            pty.press(b"r", "Record a session with")
            pty.press(b"1", "Recording 00:04")
            assert calls.count("Inhibit") > calls.count("Uninhibit")
            pty.press(b"s", "Stop recording")
            pty.press(b"y", "Saved")
            deadline = time.monotonic() + 30
            while calls.count("Inhibit") > calls.count("Uninhibit"):
                assert time.monotonic() < deadline
                pty.drain_output(0.1)
