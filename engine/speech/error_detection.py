"""Detects Whisper's known errors: repetition loops, dropped speech and hallucinations."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.speech.recognizer import RecognizedWord
from engine.speech.windows import FRAME_SECONDS, Window, find_runs

WORD_SECONDS, LETTER_SECONDS = 0.25, 0.07  # expected duration: per word plus per letter
MIN_GAP_SECONDS = 1.05  # of clear speech beyond a word's expected duration
# The word after dropped speech often has a low alignment probability, so a shorter gap suffices there.
LOW_WORD_CONFIDENCE = 0.1
MIN_LOW_CONFIDENCE_GAP_SECONDS = 0.35
MAX_WORDS_PER_SECOND = 8.0
MAX_NGRAM_WORDS = 16
# Subtitle credits from Whisper's training data.
SUBTITLE_CREDITS_PATTERN = re.compile(
    r"amara\.org|untertitel(ung)? (der|des|von|im auftrag|aufgrund)|copyright (wdr|swr|zdf|ard)|"
    r"(subtitles|captions|captioning|transcription|transcribed) by\b|castingwords|"
    r"(thanks|thank you) for watching\W*$|(like and|please) subscribe|danke? f(ü|u)r'?s zus(ch|eh)\w*\W*$",
    re.IGNORECASE,
)


class DroppedSpeech(NamedTuple):
    """Speech that the words do not account for."""

    word_slice: slice  # the words that were aligned over it
    start_frame: int
    end_frame: int
    seconds: float


def find_repetition_loop(words: list[RecognizedWord]) -> tuple[int, int] | None:
    """Return the index range of an n-gram's repeats if they are implausibly fast or many, else None."""
    normalized = [word.normalized_text for word in words]
    for start in range(len(words)):
        for ngram_size in range(1, min(MAX_NGRAM_WORDS, (len(words) - start) // 2) + 1):
            end = start + ngram_size
            while end < len(words) and normalized[end] == normalized[end - ngram_size]:
                end += 1
            repeats = words[start + ngram_size : end]
            if len(repeats) >= max(ngram_size, 5) and (
                exceeds_speech_rate(repeats) or len(repeats) >= max(30, 4 * ngram_size)
            ):
                return start + ngram_size, end
    return next(((i, i + 1) for i, word in enumerate(words) if re.search(r"(.{1,6})\1{9}", word.text)), None)


def exceeds_speech_rate(words: list[RecognizedWord]) -> bool:
    """Return True if the median rate of `words` is implausible. Hallucinations align to one timestamp."""
    intervals = np.diff([word.start for word in words]) * FRAME_SECONDS
    return len(words) >= 4 and float(np.median(intervals)) < 0.5 / MAX_WORDS_PER_SECOND


def is_hallucination(phrase: list[RecognizedWord]) -> bool:
    is_too_short = (
        len(phrase) >= 5
        and (phrase[-1].end - phrase[0].start) * FRAME_SECONDS < 0.5 * len(phrase) / MAX_WORDS_PER_SECOND
    )
    return (
        phrase[0].doubtful
        or is_too_short
        or bool(SUBTITLE_CREDITS_PATTERN.search("".join(word.text for word in phrase)))
    )


def find_dropped_speech(words: list[RecognizedWord], window: Window) -> list[DroppedSpeech]:
    """Return spans of speech without a transcript.

    Alignment assigns all audio to some word, so dropped speech appears as overlong words.
    """
    boundaries = [0, *(min(round(word.end), len(window.frames)) for word in words), len(window.frames)]
    expected_seconds = [WORD_SECONDS + LETTER_SECONDS * len(word.normalized_text) for word in words]
    excess_seconds = np.diff(_accumulate_speech_seconds(window)[boundaries]) - [*expected_seconds, 0]
    thresholds = [
        MIN_LOW_CONFIDENCE_GAP_SECONDS if word.confidence < LOW_WORD_CONFIDENCE else MIN_GAP_SECONDS
        for word in words
    ]
    is_too_long = excess_seconds > [*thresholds, MIN_GAP_SECONDS]
    is_too_long[1:-1] |= (
        is_too_long[:-2] & is_too_long[2:]
    )  # a word between two overlong ones is misaligned too
    return [
        DroppedSpeech(
            slice(start, end), boundaries[start], boundaries[end], float(excess_seconds[start:end].sum())
        )
        for start, end in find_runs(is_too_long)
    ]


def is_mostly_dropped(words: list[RecognizedWord], window: Window) -> bool:
    return (
        sum(gap.seconds for gap in find_dropped_speech(words, window))
        > float(_accumulate_speech_seconds(window)[-1]) / 2
    )


def _accumulate_speech_seconds(window: Window) -> NDArray[np.float64]:
    return np.asarray(np.cumsum([0, *(window.frames.speech_probabilities > 0.6)]) * FRAME_SECONDS)


def shift_words(words: list[RecognizedWord], frame_offset: int) -> list[RecognizedWord]:
    return [replace(word, start=word.start + frame_offset, end=word.end + frame_offset) for word in words]


def compute_mean_confidence(words: list[RecognizedWord]) -> float:
    return float(np.mean([word.confidence for word in words])) if words else 0.0
