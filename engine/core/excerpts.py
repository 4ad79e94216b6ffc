"""Excerpts for search results."""

import re
from functools import cache

from engine.core.sanitization import collapse_whitespace
from engine.core.search_query import SearchTerm, fold_text, parse_query

MAX_EXCERPT_CHARS = 600
_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f\u00ad])+")


def build_excerpt(text: str, query: str, context_chars: int) -> tuple[str, list[tuple[int, int]]]:
    """Return a single-line excerpt of `text` and the spans of the words in it that match `query`.

    If the first match is far into `text`, the excerpt starts about `context_chars` before it.
    """
    text = collapse_whitespace(text)
    patterns = [
        SearchTerm(word, term.is_exact).pattern
        for term in parse_query(query).terms
        for word in term.text.split()
    ]

    @cache
    def is_match(word: str) -> bool:
        folded_word = fold_text(word)
        return any(pattern.search(folded_word) for pattern in patterns)

    first_match_offset = next((word.start() for word in _WORD.finditer(text) if is_match(word[0])), 0)
    if first_match_offset > 2 * context_chars:
        word_start = text.find(" ", first_match_offset - context_chars, first_match_offset) + 1
        text = "…" + text[word_start or first_match_offset :]
    text = text[:MAX_EXCERPT_CHARS]
    return text, [word.span() for word in _WORD.finditer(text) if is_match(word[0])]
