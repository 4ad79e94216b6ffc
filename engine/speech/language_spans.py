"""Finds changes of language inside a window. Whisper labels a window German if a quarter of it is."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from engine.core.session import LANGUAGES
from engine.speech.windows import FRAME_SECONDS, Window

DetectLanguages = Callable[[int, int], Mapping[str, float]]  # (start_frame, end_frame) -> probabilities

MIN_PART_FRAMES = round(2.5 / FRAME_SECONDS)
MIN_OTHER_LANGUAGE_PROBABILITY = 0.95  # large-v3-turbo gives short German parts up to 0.7 for English


class LanguageSpan(NamedTuple):
    start_frame: int
    end_frame: int
    language: str


def find_language_spans(
    window: Window, language: str, detect_languages: DetectLanguages
) -> list[LanguageSpan]:
    """Return spans that cover `window`. A part keeps `language` unless it is clearly in a supported other."""
    spans: list[LanguageSpan] = []
    for start, end in _split_at_pauses(window, 0, len(window.frames)):
        probabilities = detect_languages(start, end)
        part_language = next(
            (other for other in LANGUAGES if probabilities.get(other, 0) > MIN_OTHER_LANGUAGE_PROBABILITY),
            language,
        )
        if spans and spans[-1].language == part_language:
            start = spans.pop().start_frame
        spans.append(LanguageSpan(start, end, part_language))
    return spans


def find_longest_language(spans: Sequence[LanguageSpan]) -> str:
    frame_counts = Counter[str]()
    for span in spans:
        frame_counts[span.language] += span.end_frame - span.start_frame
    return frame_counts.most_common(1)[0][0]


def _split_at_pauses(window: Window, start: int, end: int) -> list[tuple[int, int]]:
    if end - start < 3 * MIN_PART_FRAMES:
        return [(start, end)]
    split = window.find_split_frame(start + MIN_PART_FRAMES, end - MIN_PART_FRAMES, lateness_weight=0)
    return _split_at_pauses(window, start, split) + _split_at_pauses(window, split, end)
