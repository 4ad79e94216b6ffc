"""Maps a window's words to recording time and groups them into phrases with voice features."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.core.grouping import split_groups
from engine.core.sanitization import sanitize_text
from engine.core.session import Word
from engine.speech import error_detection
from engine.speech.recognizer import RecognizedWord
from engine.speech.segment import Phrase
from engine.speech.windows import FRAME_SECONDS, Window

ExtractVoiceFeatures = Callable[[int, int], NDArray[np.float32]]  # (start_frame, end_frame)

MIN_PAUSE_SECONDS = 0.3  # between words; the speaker may change there
MAX_PHRASE_SECONDS = 6.0
PHRASE_END_PUNCTUATION = tuple(".?!…,;:-–—。？！，")
MAX_BALANCE_DECIBELS = 30.0  # more says nothing further about the speaker
VOICED_THRESHOLD = 0.35  # speech probability


@dataclass(frozen=True)
class AlignedWord:
    recognized: RecognizedWord
    start_frame: int
    end_frame: int  # exclusive
    start: float
    end: float


def build_phrases(
    words: list[RecognizedWord], window: Window, extract_features: ExtractVoiceFeatures
) -> Iterator[Phrase]:
    for group in split_groups(list(_align_words(words, window)), _is_phrase_boundary):
        text, timed_words = "", []
        for word in group:
            word_text = sanitize_text(word.recognized.text)
            text += word_text if text else word_text.lstrip()
            times = round(word.start, 2), round(word.end, 2)
            timed_words.append(
                Word(
                    len(text) - len(word_text.lstrip()),
                    len(text),
                    *times,
                    round(word.recognized.confidence, 2),
                )
            )
        if any(map(str.isalnum, text)):
            start_frame, end_frame = group[0].start_frame, group[-1].end_frame
            left, right = window.frames[start_frame:end_frame].channel_power.mean(0) + 1e-12
            balance = np.clip(10 * np.log10(left / right), -MAX_BALANCE_DECIBELS, MAX_BALANCE_DECIBELS)
            doubtful = error_detection.is_hallucination([word.recognized for word in group])
            features = extract_features(start_frame, end_frame).astype(np.float16).tobytes()
            yield Phrase(text, tuple(timed_words), features, round(float(balance), 1), doubtful)


def _align_words(words: list[RecognizedWord], window: Window) -> Iterator[AlignedWord]:
    """Yield words in recording time. One that spans a removed pause goes to the side with more speech."""
    frame_count, probabilities = len(window.frames), window.frames.speech_probabilities
    run_ids = np.cumsum(np.diff(window.frame_indices, prepend=window.frame_indices[0]) > 1)
    last_frame = 0
    for word in words:
        first_frame = min(max(last_frame, round(word.start)), frame_count - 1)
        frames = np.arange(first_frame, min(max(first_frame + 1, round(word.end)), frame_count))
        frames = frames[
            run_ids[frames] == np.bincount(run_ids[frames], probabilities[frames] + 1e-3).argmax()
        ]
        if len(voiced := frames[probabilities[frames] > VOICED_THRESHOLD]):
            frames = voiced
        first_frame, last_frame = int(frames[0]), int(frames[-1])
        start, end = (
            window.frame_indices[first_frame] * FRAME_SECONDS,
            (window.frame_indices[last_frame] + 1) * FRAME_SECONDS,
        )
        yield AlignedWord(word, first_frame, last_frame + 1, float(start), min(float(end), window.end))


def _is_phrase_boundary(group: list[AlignedWord], word: AlignedWord) -> bool:
    previous = group[-1]
    if (
        not word.recognized.text.startswith(" ") and word.recognized.text.isascii()
    ):  # the rest of "3.5" or "e-mail"
        return False
    return (
        previous.recognized.text.rstrip("\"'”)").endswith(PHRASE_END_PUNCTUATION)
        or word.start - previous.end >= MIN_PAUSE_SECONDS
        or word.end - group[0].start > MAX_PHRASE_SECONDS
        or word.recognized.doubtful != previous.recognized.doubtful
    )
