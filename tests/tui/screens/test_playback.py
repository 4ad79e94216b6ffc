import time

import numpy as np
import pytest

from engine.audio import SAMPLE_RATE
from engine.audio.playback import Player, change_tempo
from engine.core.errors import UserError
from tests.support.fake_playback import configure_file_device, generate_tone_blocks, requires_alsa
from tui.screens.review.playback import PLAYBACK_SPEEDS


def get_dominant_frequency(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * SAMPLE_RATE / len(samples)


def wait_until_finished(player):
    while not player.finished:
        player.get_position()
        time.sleep(0.02)
    return player.get_position()


@pytest.mark.parametrize("speed", PLAYBACK_SPEEDS)
def test_speed_changes_duration_and_preserves_pitch(speed):
    left_channel = np.frombuffer(b"".join(change_tempo(generate_tone_blocks(4), speed)), np.int16)[::2]
    assert len(left_channel) / SAMPLE_RATE == pytest.approx(4 / speed, abs=0.1)
    assert get_dominant_frequency(left_channel) == pytest.approx(440, abs=3)


@requires_alsa
def test_player_writes_to_device_and_reports_source_position(tmp_path, monkeypatch):
    configure_file_device(tmp_path, monkeypatch, tmp_path / "heard")
    recording = generate_tone_blocks(2, 300) + generate_tone_blocks(3, 700)
    assert wait_until_finished(Player(lambda start: recording[int(start) :], 2.0, 1.5)) == pytest.approx(
        5, abs=0.1
    )
    output_samples = np.trim_zeros(np.fromfile(tmp_path / "heard", np.int16)[::2])
    assert len(output_samples) / SAMPLE_RATE == pytest.approx(2, abs=0.1)
    assert get_dominant_frequency(output_samples) == pytest.approx(700, abs=3)


@requires_alsa
def test_missing_output_device_raises_actionable_error(tmp_path, monkeypatch):
    configure_file_device(tmp_path, monkeypatch, None)
    with pytest.raises(UserError, match="headphones"):
        wait_until_finished(Player(lambda start: generate_tone_blocks(5), 0.0))


def test_player_propagates_audio_read_error():
    def raise_damaged_audio(start):
        raise UserError("The audio is damaged.")

    with pytest.raises(UserError, match="damaged"):
        wait_until_finished(Player(raise_damaged_audio, 0.0))
