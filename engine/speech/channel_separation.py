"""Splits a window whose channels carry different people, and merges the transcripts of its parts.

The decision is made for each window by itself, so it needs no setting and no state in a checkpoint.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace as replace_fields

import numpy as np
from msgspec.structs import replace

from engine.core.grouping import split_groups
from engine.speech.crosstalk import suppress_crosstalk
from engine.speech.segment import Phrase, TranscribedSegment, is_sentence_end
from engine.speech.stft import Waveform
from engine.speech.vad import AudioFrames, detect_speech
from engine.speech.windows import FRAME_SECONDS, Window, compute_speech_mask

MIN_BALANCE_RANGE_DECIBELS = 15.0  # between frames; a stereo microphone in one room stays below it
MIN_OVERLAP_SECONDS = 0.6
MIN_RETAINED_SPEECH = 0.9  # of the mix's speech frames; more loss means a voice that both channels share
SPEECH_THRESHOLD = 0.5
MAX_ECHO_OFFSET_SECONDS = 1.0
MIN_ECHO_WORDS = 3  # both people may well say "Yes, okay" at once
MIN_ECHO_WORD_FRACTION = 0.7


def split_channels(window: Window) -> list[Window]:
    """Return a window for each channel with speech of its own, or `[window]` if the mix loses nothing."""
    if window.frames.channels.shape[1] == 1:
        return [window]
    is_speech = window.frames.speech_probabilities > SPEECH_THRESHOLD
    if not is_speech.any() or not _has_varying_balance(window.frames[np.flatnonzero(is_speech)]):
        return [window]
    channels = window.frames.channels.transpose(1, 0, 2).reshape(2, -1)
    cleaned = suppress_crosstalk(channels)
    sides = [_detect_own_speech(side.waveform, window.frames, index) for index, side in enumerate(cleaned)]
    left, right = (side.speech_probabilities > SPEECH_THRESHOLD for side in sides)
    masks = [compute_speech_mask(side.speech_probabilities) for side in sides]
    is_needed = (left & right).sum() * FRAME_SECONDS >= MIN_OVERLAP_SECONDS or any(
        c.has_echo for c in cleaned
    )
    if not is_needed or (masks[0] | masks[1])[is_speech].mean() < MIN_RETAINED_SPEECH:
        return [window]
    return [
        Window(side[np.flatnonzero(mask)], window.frame_indices[mask], window.end)
        for side, mask in zip(sides, masks, strict=True)
        if mask.any()
    ]


def merge_channels(segments: Sequence[TranscribedSegment]) -> TranscribedSegment:
    """Merge the segments of one window's parts. Sentences stay whole, in the order of their starts."""
    if len(segments) == 1:
        return segments[0]
    left, right = (segment.phrases for segment in segments)
    sentences = [
        sentence
        for own, other in ((left, right), (right, left))
        for sentence in split_groups(
            [phrase for phrase in own if not _is_echo(phrase, other)],
            lambda group, phrase: is_sentence_end(group[-1], phrase),
        )
    ]
    sentences.sort(key=lambda sentence: sentence[0].start)
    return replace(
        max(segments, key=lambda segment: len(segment.text)),
        phrases=tuple(phrase for sentence in sentences for phrase in sentence),
        warnings=tuple(dict.fromkeys(warning for segment in segments for warning in segment.warnings)),
    )


def _has_varying_balance(frames: AudioFrames) -> bool:
    left, right = frames.channel_power.T + 1e-10
    low, high = np.quantile(10 * np.log10(left / right), [0.02, 0.98])
    has_dead_channel = max(low, -high) > MIN_BALANCE_RANGE_DECIBELS
    return bool(high - low >= MIN_BALANCE_RANGE_DECIBELS and not has_dead_channel)


def _detect_own_speech(waveform: Waveform, mix: AudioFrames, channel_index: int) -> AudioFrames:
    """Return the cleaned `waveform` as frames in which only the channel `channel_index` has sound."""
    side = AudioFrames.concatenate(list(detect_speech([(waveform[None] * 32767).astype(np.int16)])))
    channels = np.zeros_like(mix.channels)
    channels[:, channel_index] = side.waveform
    return replace_fields(side, channels=channels)


def _is_echo(phrase: Phrase, other_phrases: Sequence[Phrase]) -> bool:
    """Return True if most words of `phrase` were recognized better in the other channel at that time."""
    if len(phrase.words) < MIN_ECHO_WORDS:
        return False
    confidences = [
        (word.confidence, max(matches))
        for word in phrase.words
        if (matches := list(_iter_match_confidences(phrase.get_word_text(word), word.start, other_phrases)))
    ]
    is_repeated = len(confidences) >= MIN_ECHO_WORD_FRACTION * len(phrase.words)
    return is_repeated and sum(other - own for own, other in confidences) > 0


def _iter_match_confidences(text: str, start: float, phrases: Sequence[Phrase]) -> Iterator[float]:
    for phrase in phrases:
        for word in phrase.words:
            if abs(word.start - start) < MAX_ECHO_OFFSET_SECONDS and phrase.get_word_text(word) == text:
                yield word.confidence
