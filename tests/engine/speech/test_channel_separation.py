from itertools import pairwise

import numpy as np
import pytest

from benchmarks.speech.channel_simulation import simulate_channels
from engine.audio import SAMPLE_RATE
from engine.core.device import Device
from engine.core.options import AnalysisOptions
from engine.core.session import Word
from engine.speech.channel_separation import merge_channels, split_channels
from engine.speech.crosstalk import suppress_crosstalk
from engine.speech.segment import Phrase, TranscribedSegment
from engine.speech.transcription import Transcriber
from engine.speech.vad import FRAME_SAMPLES, detect_speech
from engine.speech.windows import FRAME_SECONDS, pack_windows
from tests.support.sample_audio import compute_word_error_rate, extract_turns


def place_voices(*, overlap):
    """Return the tracks and texts of two demo speakers, and the second at which the far one starts."""
    (near, near_text), (far, far_text) = extract_turns(0, 2), extract_turns(1, 3)
    offset = 0 if overlap else near.size
    tracks = np.zeros((2, max(near.size, offset + far.size)))
    tracks[0, : near.size], tracks[1, offset : offset + far.size] = near, far
    return tracks, (near_text, far_text), offset / SAMPLE_RATE


def split_first_window(audio):
    window = next(window for window in pack_windows(detect_speech([audio])) if window)
    return window, split_channels(window)


@pytest.mark.parametrize(
    ("setup", "overlap"), [("stereo pair", True), ("stereo pair", False), ("headphones", False)]
)
def test_channels_are_mixed_when_separation_gains_nothing(setup, overlap):
    window, [part] = split_first_window(simulate_channels(setup, *place_voices(overlap=overlap)[0]))
    assert part is window


def test_echo_is_not_taken_for_speech_in_the_near_channel():
    tracks, _, far_start = place_voices(overlap=False)
    _, (near, far) = split_first_window(simulate_channels("loud loudspeaker", *tracks))
    assert near.frame_indices[-1] * FRAME_SECONDS < far_start + 1 < far.frame_indices[-1] * FRAME_SECONDS


def test_speech_during_a_loud_echo_is_preserved():
    tracks = place_voices(overlap=True)[0]
    tracks = tracks[:, : tracks.shape[1] // FRAME_SAMPLES * FRAME_SAMPLES]
    channels = simulate_channels("loud loudspeaker", *tracks).astype(np.float32) / 32768
    near, _ = suppress_crosstalk(channels)
    assert near.has_echo and np.corrcoef(near.waveform, tracks[0])[0, 1] > 0.98


def test_unrelated_channels_pass_unchanged():
    channels = place_voices(overlap=True)[0][:, : 100 * FRAME_SAMPLES].astype(np.float32) / 32768
    for original, cleaned in zip(channels, suppress_crosstalk(channels), strict=True):
        assert np.array_equal(cleaned.waveform, original) and not cleaned.has_echo


def test_both_sides_of_simultaneous_speech_are_transcribed_once():
    tracks, expected_texts, _ = place_voices(overlap=True)
    audio = simulate_channels("loudspeaker", *tracks)
    [segment] = Transcriber(Device("cpu")).transcribe([audio], AnalysisOptions(asr="tiny", language="en"))
    for sign, expected in zip((1, -1), expected_texts, strict=True):
        text = " ".join(phrase.text for phrase in segment.phrases if phrase.channel_balance * sign > 0)
        assert compute_word_error_rate(expected, text) < 0.3


def build_segment(*sentences, confidence=0.9):
    phrases = []
    for start, text in sentences:
        offsets = np.cumsum([0, *(len(word) + 1 for word in text.split())]).tolist()
        words = (
            Word(first, last - 1, start + index / 4, start + index / 4 + 0.2, confidence)
            for index, (first, last) in enumerate(pairwise(offsets))
        )
        phrases.append(Phrase(text, tuple(words)))
    return TranscribedSegment(end=30, phrases=tuple(phrases))


def test_merging_keeps_sentences_whole_and_drops_only_a_long_echo():
    near = build_segment(
        (0, "So this week,"), (1, "it was bad."), (5, "Yes, okay."), (9, "I sleep well now.")
    )
    far = build_segment((0.5, "Mhm."), (5, "Yes, okay."), (9.2, "I sleep well, now"), confidence=0.5)
    merged = merge_channels([near, far])
    assert merged.text == "So this week, it was bad. Mhm. Yes, okay. Yes, okay. I sleep well now."
