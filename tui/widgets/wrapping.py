"""Sanitization and line wrapping of client text. Both preserve character offsets."""

import re
from functools import lru_cache
from itertools import pairwise

from rich.cells import cell_len, split_graphemes

from engine.core.sanitization import mask_unsafe_characters
from engine.core.words import Span

_TOKEN_PATTERN = re.compile(r"\S+")


def sanitize_inline(text: str) -> str:
    """Replace each unsafe character, tab and newline with one blank, so that offsets are preserved."""
    return mask_unsafe_characters(text).replace("\t", " ").replace("\n", " ")


def wrap_text(text: str, width: int) -> list[Span]:
    """Return row spans that cover `text`, each at most `width` cells wide."""
    starts, gaps, widths = _measure_tokens(text, width)
    breaks, used_width = [0], 0
    for start, gap, token_width in zip(starts, gaps, widths, strict=True):
        used_width += gap + token_width
        if used_width > width and used_width > gap + token_width:
            breaks.append(start)
            used_width = token_width
    return list(pairwise([*breaks, len(text)]))


@lru_cache(maxsize=256)
def _measure_tokens(text: str, max_width: int) -> tuple[list[int], list[int], list[int]]:
    """Return the start, preceding gap and width of each word, or grapheme of a word over `max_width`."""
    starts, gaps, widths, previous_end = [], [], [], 0
    for match in _TOKEN_PATTERN.finditer(text):
        word, gap = match.group(), cell_len(text[previous_end : match.start()])
        word_width = cell_len(word)
        for offset, _, part_width in (
            [(0, 0, word_width)] if word_width <= max_width else split_graphemes(word)[0]
        ):
            starts.append(match.start() + offset)
            gaps.append(0 if offset else gap)
            widths.append(part_width)
        previous_end = match.end()
    return starts, gaps, widths
