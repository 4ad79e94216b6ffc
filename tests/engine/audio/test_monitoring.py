from types import SimpleNamespace

import numpy as np
import pytest

from engine.audio import monitoring
from engine.audio.monitoring import (
    NO_SYSTEM_AUDIO_WARNING,
    SILENT_CALL_WARNING,
    MicrophoneMonitor,
    SystemAudioMonitor,
)
from tests.support.fake_microphone import generate_tone

TONE, SILENCE, IDLE = generate_tone(0, 1600), np.zeros(1600, np.int16), np.zeros(0, np.int16)


@pytest.fixture
def clock(monkeypatch):
    fake_time = SimpleNamespace(now=0.0)
    fake_time.time = fake_time.monotonic = lambda: fake_time.now
    monkeypatch.setattr(monitoring, "time", fake_time)
    monkeypatch.setattr(monitoring, "sys", SimpleNamespace(platform="linux"))
    return fake_time


def feed_monitor(monitor, clock, samples, seconds):
    """Deliver `samples` every 100 ms, and return the warning."""
    for _ in range(round(seconds * 10)):
        clock.now += 0.1
        monitor.add_block(samples, clock.now, paused=False)
    return monitor.warning


@pytest.mark.parametrize("silence", [SILENCE, IDLE], ids=["zeros", "no frames"])
def test_silent_call_warns_after_ten_seconds_at_first_and_after_a_minute_later(clock, silence):
    monitor = SystemAudioMonitor(0.0)
    assert feed_monitor(monitor, clock, silence, 9) is None
    assert feed_monitor(monitor, clock, silence, 2) == SILENT_CALL_WARNING
    assert feed_monitor(monitor, clock, TONE, 0.5) == SILENT_CALL_WARNING  # a notification sound
    assert feed_monitor(monitor, clock, TONE, 2) is None
    assert feed_monitor(monitor, clock, silence, 58) is None
    assert feed_monitor(monitor, clock, silence, 3) == SILENT_CALL_WARNING
    assert monitor.gaps == []


def test_missing_output_device_warns_and_leaves_a_gap(clock):
    monitor = SystemAudioMonitor(0.0)
    feed_monitor(monitor, clock, TONE, 4)
    clock.now += 6
    assert (monitor.warning, monitor.level) == (NO_SYSTEM_AUDIO_WARNING, 0)
    assert feed_monitor(monitor, clock, TONE, 1) is None
    assert [gap.warning for gap in monitor.gaps] == ["At 00:04 the computer's sound has a gap of 00:05."]


def test_macos_warnings_name_the_permissions(clock):
    monitoring.sys.platform = "darwin"
    assert "Privacy & Security, Microphone" in feed_monitor(MicrophoneMonitor(), clock, SILENCE, 4)
    assert "System Audio Recording" in feed_monitor(SystemAudioMonitor(0.0), clock, SILENCE, 11)
