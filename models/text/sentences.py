"""Sentence segmentation."""

import math
import re
from collections.abc import Iterator
from itertools import batched, pairwise

from sentencex import get_sentence_boundaries

MAX_SENTENCE_WORDS = 60
_WORD = re.compile(r"\S+")


def find_sentence_spans(text: str, language: str = "en") -> list[tuple[int, int]]:
    """Return adjacent (start, end) character offsets that cover `text`. Whitespace trails its sentence.

    `language` selects the abbreviation list; an unknown code selects the English one.
    """
    starts = [
        boundary["end_index"] - len(boundary["text"].lstrip())
        for boundary in get_sentence_boundaries(language, text)
        if boundary["text"].strip()
    ]
    return list(pairwise([0, *starts[1:], len(text)])) if text else []


def split_sentences(text: str, language: str = "en") -> list[str]:
    """Return the sentences of `text` without surrounding whitespace."""
    return [text[start:end].strip() for start, end in find_sentence_spans(text, language)]


def iter_sentence_spans(text: str, language: str) -> Iterator[tuple[int, int]]:
    """Yield the sentences of `text`. One longer than MAX_SENTENCE_WORDS is split into equal parts."""
    for start, end in find_sentence_spans(text, language):
        if words := list(_WORD.finditer(text, start, end)):
            part_count = math.ceil(len(words) / MAX_SENTENCE_WORDS)
            for part in batched(words, math.ceil(len(words) / part_count)):
                yield part[0].start(), part[-1].end()
