import errno
import time
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest

from audit.network_guard import get_guard_status
from engine.audio import SAMPLE_RATE
from engine.audio.capture import Capture
from engine.audio.input_devices import Microphone, list_microphones
from engine.audio.monitoring import FRAME_LOSS_WARNING, NO_SOUND_WARNING
from engine.core.session import MarkNote, Session, Utterance
from engine.core.settings import Settings, save_settings
from engine.diagnostics import checks
from tests.support.app_driver import (
    PASSPHRASE,
    get_screen_text,
    run_app,
    start_recording,
    submit_inputs,
    wait_until,
)
from tests.support.fake_microphone import generate_tone, wait_for_condition
from tui.screens.review.screen import ReviewScreen

pytestmark = pytest.mark.usefixtures("idle_queue")


def test_no_frame_is_lost_while_the_disk_stalls(microphone):
    def generate_ramp(start_frame, frame_count):
        return (np.arange(start_frame, start_frame + frame_count) % 20000 + 7000).astype(
            np.int16
        )  # above the tone's peak

    blocks, stall_durations = [], [1.5]

    def write_with_stall(block):
        blocks.append(block)
        if block.min() >= 7000 and stall_durations:
            time.sleep(stall_durations.pop())

    capture = Capture(Microphone(None), write_with_stall)
    wait_for_condition(lambda: capture.microphone_level > 0.5)
    microphone.signal = generate_ramp
    wait_for_condition(lambda: sum(block.min() >= 7000 for block in blocks) > 20)
    capture.stop()
    samples = np.concatenate(blocks, axis=1)[0]
    assert len(samples) == round(capture.seconds * SAMPLE_RATE)
    assert set(np.diff(samples[samples >= 7000])) <= {1, -19999}


@pytest.mark.parametrize(
    "faulty_signal",
    [None, lambda start_frame, frame_count: np.zeros(frame_count, np.int16)],
    ids=["unplugged", "muted"],
)
def test_signal_loss_is_detected_within_five_seconds_and_clears(microphone, faulty_signal):
    capture = Capture(Microphone(None), lambda block: None)
    wait_for_condition(lambda: capture.microphone_level > 0.5)
    microphone.signal = faulty_signal
    wait_for_condition(lambda: capture.current_error == NO_SOUND_WARNING, timeout_seconds=5)
    microphone.signal = generate_tone
    wait_for_condition(lambda: capture.current_error is None)
    capture.stop()


@pytest.mark.parametrize(("platform", "expected_mode"), [("win32", "presenting"), ("darwin", "running")])
def test_screen_is_kept_on_only_on_windows(microphone, monkeypatch, platform, expected_mode):
    monkeypatch.setattr("engine.audio.capture.sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr("engine.audio.capture.keep", keep := MagicMock())
    Capture(Microphone(None), lambda block: None).stop()
    wait_for_condition(lambda: keep.method_calls)
    assert [name for name, *_ in keep.method_calls] == [expected_mode]


async def test_a_session_is_recorded_after_consent_with_a_pause_and_a_mark(vault, microphone):
    async with run_app(vault) as pilot:
        await pilot.press("r")
        await wait_until(pilot, "New client")
        await submit_inputs(pilot, "Ana")
        await wait_until(pilot, "Has Ana agreed")
        assert vault.sessions.all() == []
        await pilot.press("y")
        await wait_until(pilot, lambda: pilot.app.recording and pilot.app.recording.capture.seconds > 1)
        capture = pilot.app.recording.capture
        await pilot.press("m", "space")
        await wait_until(pilot, "Paused")
        paused_at = capture.seconds
        await pilot.press("d")
        await wait_until(pilot, "Lapel microphone")
        await pilot.press("2")
        assert capture.seconds == paused_at
        await pilot.press("space")
        await wait_until(pilot, lambda: capture.seconds > paused_at + 1)
        await pilot.press("s", "y")
        await wait_until(pilot, "Waiting to be analysed")
    (session,) = vault.sessions.all()
    audio = np.concatenate(list(vault.audio.read_blocks(session.id)), axis=1)[0]
    assert len(audio) == round(capture.seconds * SAMPLE_RATE)
    assert np.abs(np.fft.rfft(audio)).argmax() * SAMPLE_RATE / len(audio) == pytest.approx(440, abs=3)
    assert len(vault.sessions.load(session.id).marks) == 1
    assert list_microphones() == ["Lapel microphone"]


async def test_recording_continues_while_locked_and_is_saved_on_quit(vault, microphone):
    async with run_app(vault) as pilot:
        await start_recording(pilot, vault)
        await wait_until(pilot, "The system's microphone")
        await pilot.press("escape", "ctrl+r", "ctrl+l")
        await wait_until(pilot, "Mark this moment")
        locked_at = pilot.app.recording.capture.seconds
        await pilot.press("f2")
        await wait_until(pilot, "Marked at")
        await pilot.press("ctrl+q")
        await wait_until(pilot, "Unlock first")
        await wait_until(pilot, lambda: pilot.app.recording.capture.seconds > locked_at + 0.5)
        assert "Ana" not in get_screen_text(pilot)
        await submit_inputs(pilot, PASSPHRASE)
        await wait_until(pilot, "1 mark")
        await pilot.press("ctrl+q", "y")
        await wait_until(pilot, lambda: not pilot.app.recording)
    assert vault.sessions.all()[0].state == "queued"
    assert vault.sessions.all()[0].duration > locked_at + 0.5


async def add_mark_with_note(pilot, note):
    await pilot.press("M")
    await wait_until(pilot, "Moment marked")
    await submit_inputs(pilot, note)


async def test_full_disk_shows_warning_and_loses_no_audio_or_mark(vault, microphone, monkeypatch):
    def raise_disk_full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    async with run_app(vault) as pilot:
        await start_recording(pilot, vault)
        await wait_until(pilot, "The system's microphone")
        capture = pilot.app.recording.capture
        with monkeypatch.context() as patch:
            patch.setattr("engine.vault.track_writer.open_connection", raise_disk_full)
            await wait_until(pilot, "do not quit")
            patch.setattr(vault.sessions, "add_mark", raise_disk_full)
            await add_mark_with_note(pilot, "ask about work")
            await wait_until(pilot, "A mark is waiting to be saved")
            await pilot.press("s", "y")
            await wait_until(pilot, "Press s to save")
        await pilot.press("s", "y")
        await wait_until(pilot, "Waiting to be analysed")
    session = vault.sessions.load(vault.sessions.all()[0].id)
    assert session.duration == capture.seconds
    assert session.mark_notes == (MarkNote(*session.marks, "ask about work"),)


async def test_mark_note_survives_the_analysis_and_shows_literally_in_the_review(vault, microphone):
    note = "[bold]sister's {name}, " + "and more " * 9 + "to the end"
    async with run_app(vault) as pilot:
        await start_recording(pilot, vault)
        await wait_until(pilot, "● Recording")
        session_id = pilot.app.recording.id
        await add_mark_with_note(pilot, f" {note}\x1b")
        await wait_until(pilot, lambda: vault.sessions.load(session_id).mark_notes)
        assert "sister" not in get_screen_text(pilot)
        await pilot.app.stop_recording()
        utterance = Utterance("Yes.", 0, 9, role="patient")
        vault.sessions.store_analysis(session_id, Session(utterances=(utterance,)))
        await pilot.app.push_screen(ReviewScreen(session_id))
        await wait_until(pilot, ": [bold]sister's {name}")
        assert "end" in get_screen_text(pilot).split()
    assert [mark_note.text for mark_note in vault.sessions.load(session_id).mark_notes] == [note]


async def test_missing_input_device_shows_error_and_creates_no_session(vault, microphone):
    microphone.config.write_text("")
    async with run_app(vault) as pilot:
        await start_recording(pilot, vault)
        await wait_until(pilot, "microphone could not be opened")
    assert vault.sessions.all() == []


async def test_system_suspend_gap_is_reported_and_stored(vault, microphone, monkeypatch):
    async with run_app(vault) as pilot:
        await start_recording(pilot, vault)
        await wait_until(pilot, "The system's microphone")
        capture = pilot.app.recording.capture
        await wait_until(pilot, lambda: capture.seconds > 3)
        fake_time = SimpleNamespace(time=lambda: time.time() + 240, monotonic=time.monotonic)
        for module_name in ("capture", "monitoring"):
            monkeypatch.setattr(f"engine.audio.{module_name}.time", fake_time)
        await wait_until(pilot, "has a gap of 0")
        # Stored before the recording stops, so that a crash does not lose the warning.
        await wait_until(pilot, lambda: vault.documents.get(pilot.app.recording.id, "damage"))
        await pilot.press("s", "y")
        await wait_until(pilot, "Waiting to be analysed")
    assert capture.gaps[-1].seconds == pytest.approx(240, abs=3)
    assert b"the computer slept" in vault.documents.get(vault.sessions.all()[0].id, "damage")


async def test_steady_frame_loss_is_shown_and_stored_with_the_session(vault, microphone):
    # Every second period is dropped whole: ALSA's file device pads a short read to a full period.
    microphone.signal = lambda start_frame, frame_count: generate_tone(
        start_frame, frame_count * (start_frame // frame_count % 2)
    )
    async with run_app(vault) as pilot:
        await start_recording(pilot, vault)
        await wait_until(
            pilot,
            lambda: pilot.app.recording and pilot.app.recording.capture.current_error == FRAME_LOSS_WARNING,
        )
        await wait_until(pilot, "delivers only part")
        await wait_until(pilot, "Check the recording!")
        await pilot.press("s", "y")
        await wait_until(pilot, "Waiting to be analysed")
    assert b"delivered only part" in vault.documents.get(vault.sessions.all()[0].id, "damage")


def test_stall_without_frame_loss_records_no_gap(microphone):
    class StallingMicrophone(Microphone):
        def iter_blocks(self):
            for block_index, block in enumerate(super().iter_blocks()):
                time.sleep(2.5 * (block_index in (30, 31)))
                yield block

    capture = Capture(StallingMicrophone(None), lambda block: None)
    wait_for_condition(lambda: capture.seconds > 11, timeout_seconds=30)
    capture.stop()
    assert capture.gaps == []


def test_microphone_list_excludes_null_device_and_tolerates_busy_device(microphone, tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "enable_network_guard", get_guard_status)
    microphone.config.write_text(
        microphone.config.read_text()
        + 'pcm.null { type null; hint { show on; description "Discard all samples" } }\n'
        + 'pcm.busy { type file; slave.pcm absent; file /dev/null; hint { show on; description "Busy" } }'
    )
    assert sorted(list_microphones()) == ["Busy", "Lapel microphone"]
    microphone.config.write_text('pcm.null { type null; hint { show on; description "Discard" } }')
    assert not next(check for check in checks.run_checks(tmp_path) if check.name == "Microphone").ok


async def test_missing_configured_microphone_prompts_for_replacement(vault, microphone):
    save_settings(Settings(microphone="Headset"))
    async with run_app(vault) as pilot:
        await start_recording(pilot, vault)
        await wait_until(pilot, "record with another")
        await pilot.press("2")
        await wait_until(pilot, "● Recording")
        assert pilot.app.recording.capture.microphone_name == "Lapel microphone"


async def test_timer_tick_after_widget_removal_does_not_crash(vault, microphone):
    async with run_app(vault) as pilot:
        await start_recording(pilot, vault)
        await wait_until(pilot, "● Recording")
        await pilot.app.screen.query("#recorder > *").remove()
        await pilot.pause(0.3)
        assert pilot.app.is_running
        assert pilot.app.return_code is None
