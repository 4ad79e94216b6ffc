"""Video calls, recorded from a private PulseAudio server."""

import numpy as np
import pytest

from engine.core.options import AnalysisOptions
from engine.core.settings import Settings, load_settings, save_settings
from engine.jobs.job import resolve_options
from tests.support.app_driver import get_screen_text, run_app, start_recording, wait_until
from tests.support.fake_microphone import measure_amplitudes
from tests.support.pulseaudio import (
    MICROPHONE_HZ,
    SPEAKER_HZ,
    plug_microphone,
    pulseaudio_server,  # noqa: F401
    run_pactl,
)

pytestmark = pytest.mark.usefixtures("idle_queue")


async def record_seconds(pilot, seconds):
    capture = pilot.app.recording.capture
    end = capture.seconds + seconds
    await wait_until(pilot, lambda: capture.seconds > end)


async def test_call_is_chosen_while_recording_and_survives_an_unplugged_microphone(vault, pulseaudio_server):
    module_index = plug_microphone()
    async with run_app(vault) as pilot:
        await start_recording(pilot, vault)
        await wait_until(pilot, "Press v to record both sides")
        capture = pilot.app.recording.capture
        await record_seconds(pilot, 0.5)
        await pilot.press("v")
        await wait_until(pilot, "Call        ━━━")
        await record_seconds(pilot, 1.5)
        run_pactl("unload-module", module_index)
        await wait_until(pilot, "No sound from the microphone")
        assert "Call        ━━━" in get_screen_text(pilot)
        await pilot.press("s", "y")
        await wait_until(pilot, "Waiting to be analysed")
    assert load_settings().video_call
    (info,) = vault.sessions.all()
    assert resolve_options(vault, info, AnalysisOptions()).video_call
    assert info.duration == capture.seconds
    left, right = np.hstack(list(vault.audio.read_blocks(info.id)))
    has_microphone = measure_amplitudes(left, MICROPHONE_HZ) > 0.3
    has_speaker = measure_amplitudes(right, SPEAKER_HZ) > 0.3
    assert (has_microphone & has_speaker).sum() > 5
    assert (~has_microphone & has_speaker).sum() > 25
    assert measure_amplitudes(left, SPEAKER_HZ).max() < 0.1
    assert [gap.source for gap in capture.gaps][-1] == "microphone"


async def test_remembered_call_without_system_audio_warns_and_records_the_microphone(
    vault, microphone, monkeypatch
):
    monkeypatch.setattr("engine.audio.monitoring.SYSTEM_AUDIO_DEVICE_TIMEOUT_SECONDS", 0.5)
    save_settings(Settings(video_call=True))
    async with run_app(vault) as pilot:
        bell_calls = []
        monkeypatch.setattr(pilot.app, "bell", lambda: bell_calls.append(None))
        await start_recording(pilot, vault)
        await wait_until(pilot, "computer's sound is not being recorded")
        await wait_until(pilot, lambda: bell_calls)
        await record_seconds(pilot, 0.6)
        await pilot.press("v")
        await wait_until(pilot, lambda: not load_settings().video_call)
        await record_seconds(pilot, 0.6)
        await pilot.press("s", "y")
        await wait_until(pilot, "Waiting to be analysed")
    assert len(bell_calls) == 1
    audio = np.hstack(list(vault.audio.read_blocks(vault.sessions.all()[0].id)))
    left, right = (measure_amplitudes(channel, MICROPHONE_HZ) > 0.1 for channel in audio)
    assert left.mean() > 0.8
    assert right[-3:].all() and right.mean() < 0.8
