"""Word boundaries. Unlike `\\w`, these patterns do not split combining marks or emoji sequences."""

import re
from bisect import bisect_right
from functools import lru_cache

Span = tuple[int, int]

_LETTER = r"[^\s!-/:-@\[-`{-~¡«»¿‐-‧‹›،؛؟、。！，？]"
_WORD = rf"{_LETTER}+(?:['’\-]{_LETTER}+|(?<=\d)[.,:]\d+)*"
_WORDS = re.compile(_WORD)
_TOKENS = re.compile(rf"{_WORD}|\S")


@lru_cache(maxsize=64)
def find_word_spans(text: str) -> list[Span]:
    return [match.span() for match in _WORDS.finditer(text)]


def find_token_spans(text: str) -> list[Span]:
    """Return the spans of words and punctuation marks, which cover everything except whitespace."""
    return [match.span() for match in _TOKENS.finditer(text)]


def find_nearest_word(text: str, offset: int) -> Span:
    """Return the word at or before `offset`, else the first word; without words, the whole text."""
    words = find_word_spans(text)
    if not words:
        return 0, len(text)
    return words[max(0, bisect_right(words, offset, key=lambda word: word[0]) - 1)]


def resize_span(text: str, span: Span, *, start: int = 0, end: int = 0) -> Span:
    """Return `span` with `start` or `end` moved one word right (1) or left (-1). It is never empty."""
    first, last = span
    words = find_word_spans(text)
    if start:
        starts = [a for a, _ in words if (first < a < last if start > 0 else a < first)]
        first = starts[0 if start > 0 else -1] if starts else first
    if end:
        ends = [b for _, b in words if (b > last if end > 0 else first < b < last)]
        last = ends[0 if end > 0 else -1] if ends else last
    return first, last


def spans_overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]
