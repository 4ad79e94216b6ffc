"""Script that passes marker text through the app, crashes its worker, and then crashes the app."""

import tui.cli  # noqa: F401  (first, as in the real command)

# isort: split
import signal
import socket
import sys
from pathlib import Path

import psutil

from tests.support.app_driver import submit_inputs, wait_until
from tests.support.sample_vault import PASSPHRASE
from tui.app import TherapyApp
from tui.screens.export.screen import ExportScreen
from tui.screens.history import HistoryScreen
from tui.screens.insight import InsightScreen
from tui.screens.note.screen import NoteScreen
from tui.screens.review.screen import ReviewScreen

STEP_TIMEOUT_SECONDS = 180


def list_worker_processes():
    return [child for child in psutil.Process().children() if "engine.worker" in child.cmdline()]


async def open_screen(pilot, screen, text, *keys):
    await pilot.app.push_screen(screen)
    await wait_until(pilot, text, STEP_TIMEOUT_SECONDS)
    await pilot.press(*keys)


async def run_scenario(pilot):
    app = pilot.app
    await wait_until(pilot, lambda: app.status.device, STEP_TIMEOUT_SECONDS)
    vault = app.vault
    audio_session, text_session = sorted(vault.sessions.all(), key=lambda info: not info.has_audio)
    try:
        socket.socket().connect(("127.0.0.1", int(sys.argv[1])))
    except PermissionError:
        print("The app was refused a connection", file=sys.__stdout__)

    await pilot.press("ctrl+l")
    await submit_inputs(pilot, PASSPHRASE)
    await wait_until(pilot, lambda: not app.is_locked, STEP_TIMEOUT_SECONDS)
    await pilot.press("r")
    await wait_until(pilot, "Record a session with", STEP_TIMEOUT_SECONDS)
    await pilot.press("1")
    await wait_until(
        pilot,
        lambda: app.recording and app.recording.capture.seconds > 1.5 and list_worker_processes(),
        STEP_TIMEOUT_SECONDS,
    )
    await pilot.press("M")
    await wait_until(pilot, "Moment marked", STEP_TIMEOUT_SECONDS)
    await submit_inputs(pilot, "notemarker")
    await wait_until(pilot, lambda: vault.sessions.load(app.recording.id).mark_notes, STEP_TIMEOUT_SECONDS)
    list_worker_processes()[0].send_signal(signal.SIGSEGV)
    await pilot.press("s", "y")
    await wait_until(pilot, lambda: not app.recording, STEP_TIMEOUT_SECONDS)
    app.jobs.stop()

    await open_screen(pilot, ReviewScreen(audio_session.id), "Transcript", "a", "x", "u", "p")
    await wait_until(
        pilot, lambda: any("playback" in " ".join(c.cmdline()) for c in psutil.Process().children())
    )
    await open_screen(pilot, ReviewScreen(text_session.id), "Zxylophant", "e", *" typedmarker", "enter")
    await wait_until(pilot, lambda: vault.sessions.search("typedmarker"), STEP_TIMEOUT_SECONDS)
    await open_screen(pilot, InsightScreen(text_session.id), "Talk")
    await open_screen(pilot, HistoryScreen(text_session.client_id), "Quillfeather")
    await open_screen(pilot, NoteScreen(text_session.id), "Note", "w", *"notemarker", "escape")
    await wait_until(
        pilot,
        lambda: b"notemarker" in (vault.documents.get(text_session.id, "note") or b""),
        STEP_TIMEOUT_SECONDS,
    )
    export_screen = ExportScreen([text_session.id])
    export_screen.output_directory = Path.cwd()
    await open_screen(pilot, export_screen, "Export", "e")
    await wait_until(pilot, lambda: export_screen.output_path.exists(), STEP_TIMEOUT_SECONDS)

    def crash_app():
        utterances = vault.sessions.load(text_session.id).utterances
        raise ValueError(utterances)

    print("The scenario was completed", file=sys.__stdout__)
    app.call_later(crash_app)


if __name__ == "__main__":
    TherapyApp(passphrase=PASSPHRASE).run(headless=True, auto_pilot=run_scenario)
