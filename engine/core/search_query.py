"""The search syntax, and its matching rules for text that is not in the search index."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from engine.core.errors import UserError
from engine.core.folding import fold_words

MAX_QUERY_WORDS = 50
MIN_INFIX_OFFSET = 2  # "ruhe" matches "Unruhe", but "rust" does not match "trust"
MIN_INFIX_CHARS = 3  # a shorter query word matches only the start of a word
MAX_INFIX_CHARS = 24  # keeps the suffixes of a word linear in its length
QUOTE_PATTERN = re.compile('["“”„]')


@dataclass(frozen=True)
class SearchTerm:
    text: str  # folded; the words of a phrase are separated by single spaces
    is_exact: bool

    @property
    def infix(self) -> str | None:
        """The text to match inside a word, or None if the term does not match there."""
        return None if self.is_exact or len(self.text) < MIN_INFIX_CHARS else self.text[:MAX_INFIX_CHARS]

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Matches the term in folded words that are joined by spaces."""
        whole = rf"(?<!\S){self.text}" + (r"(?!\S)" if self.is_exact else "")
        return re.compile(rf"{whole}|(?<=\S{{{MIN_INFIX_OFFSET}}}){self.infix}" if self.infix else whole)


@dataclass(frozen=True)
class SearchQuery:
    terms: tuple[SearchTerm, ...]

    def matches(self, folded_text: str) -> bool:
        """Return True if there are terms and all occur in `folded_text`, an output of `fold_text`."""
        return bool(self.terms) and all(
            (term.infix or term.text) in folded_text and term.pattern.search(folded_text)
            for term in self.terms
        )


def parse_query(text: str) -> SearchQuery:
    """Quoted text is an exact phrase. Any other word matches the start or the inside of a word."""
    if len(fold_words(text)) > MAX_QUERY_WORDS:
        raise UserError(
            "A search takes at most {max_query_words} words. Shorten it.", max_query_words=MAX_QUERY_WORDS
        )
    terms = []
    for position, fragment in enumerate(QUOTE_PATTERN.split(text)):
        words = fold_words(fragment)
        if position % 2 and words:
            terms.append(SearchTerm(" ".join(words), is_exact=True))
        else:  # a single letter, such as the t of "can't", is matched exactly
            terms += [SearchTerm(word, is_exact=len(word) == 1 and word.isascii()) for word in words]
    return SearchQuery(tuple(terms))


def fold_text(text: str) -> str:
    return " ".join(fold_words(text))


def iter_suffixes(word: str) -> Iterator[str]:
    """Yield the suffixes of `word` whose prefixes are the infixes that match it."""
    for offset in range(MIN_INFIX_OFFSET, len(word) - MIN_INFIX_CHARS + 1):
        yield word[offset : offset + MAX_INFIX_CHARS]
