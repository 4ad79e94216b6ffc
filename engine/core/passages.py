"""Conversion between timestamps and text offsets, and extraction of the sentence around a span."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import chain

from engine.core.sanitization import collapse_whitespace
from engine.core.session import Utterance
from engine.core.words import Span
from models.text.sentences import find_sentence_spans

MIN_SILENCE_SECONDS = 3.0
MAX_QUOTE_CONTEXT_CHARS = 160  # on each side of the span


def get_time_at_offset(utterance: Utterance, offset: int) -> float | None:
    """Return the start time of the word at `offset`, or of the utterance if it has no word timestamps."""
    started_word_count = bisect_right(utterance.words, offset, key=lambda word: word.first)
    return utterance.words[started_word_count - 1].start if started_word_count else utterance.start


def get_playback_start(utterances: Sequence[Utterance], index: int, offset: int) -> float:
    """Return the latest known timestamp at or before the word at `offset` of utterance `index`."""
    candidate_times = chain(
        [get_time_at_offset(utterances[index], offset)], *((u.end, u.start) for u in utterances[:index][::-1])
    )
    return next((seconds for seconds in candidate_times if seconds is not None), 0.0)


def get_offset_at_time(utterance: Utterance, seconds: float) -> int:
    started_word_count = bisect_right(utterance.words, seconds, key=lambda word: word.start)
    return utterance.words[started_word_count - 1].first if started_word_count else 0


def find_utterance_at_time(utterances: Sequence[Utterance], seconds: float) -> int | None:
    """Return the index of the last utterance that starts at or before `seconds`, or None."""
    for index in range(len(utterances) - 1, -1, -1):
        start = utterances[index].start
        if start is None and utterances[index].end is not None:  # only end times are given
            start = utterances[index - 1].end if index else 0.0
        if start is not None and start <= seconds:
            return index
    return None


def measure_silence_before(utterances: Sequence[Utterance], index: int) -> float | None:
    """Return the pause before utterance `index` in seconds, or None if below MIN_SILENCE_SECONDS."""
    # A backchannel can end before the longer utterance that precedes it.
    ends = [utterance.end for utterance in utterances[max(0, index - 4) : index]]
    start = utterances[index].start
    if start is None or not ends or ends[-1] is None:
        return None
    duration = start - max(end for end in ends if end is not None)
    return duration if duration >= MIN_SILENCE_SECONDS else None


def find_sentence_span(text: str, span: Span, language: str | None = None) -> Span:
    return _find_excerpt(text, span, language)[0]


def extract_quote(text: str, span: Span, language: str | None = None) -> str:
    """Return the sentence around `span` verbatim, with an ellipsis where it is truncated."""
    (low, high), start_truncated, end_truncated = _find_excerpt(text, span, language)
    excerpt = collapse_whitespace(text[low:high])
    return ("… " if start_truncated else "") + excerpt + (" …" if end_truncated else "")


def _find_excerpt(text: str, span: Span, language: str | None) -> tuple[Span, bool, bool]:
    """Return the span of the sentence around `span`, and whether its start and end are truncated."""
    start, end = span
    low, high = max(0, start - MAX_QUOTE_CONTEXT_CHARS), min(len(text), end + MAX_QUOTE_CONTEXT_CHARS)
    boundaries = [low + offset for offset, _ in find_sentence_spans(text[low:high], language or "en")[1:]]
    sentence_start = max((offset for offset in boundaries if offset <= start), default=None)
    sentence_end = min((offset for offset in boundaries if offset > max(start, end - 1)), default=None)
    start_truncated = sentence_start is None and low > 0
    end_truncated = sentence_end is None and high < len(text)
    if start_truncated:
        low = text.find(" ", low, start) + 1 or low
    if end_truncated:
        high = text.rfind(" ", end, high)
    low, high = sentence_start or low, sentence_end or high
    return (low, end + len(text[end : max(high, end)].rstrip())), start_truncated, end_truncated
