"""The `Rule` type, and the building blocks that several kinds of identifier share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from engine.pseudonyms.terms import TermKind

Span = tuple[int, int, TermKind]
CONTEXT_CHARS = 60


def join_patterns(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


def join_words(words: str) -> str:
    """Return a case-insensitive pattern for any of the comma-separated `words`, which are patterns too."""
    return "(?i:" + words.replace(", ", "|").replace("'", "['’]") + ")"


CAPITALIZED_WORD = r"[A-ZÀ-ÖØ-ÞĀ-Ž][^\W\d_]{1,30}(?:[-'’][A-ZÀ-ÖØ-Þ][^\W\d_]{1,30})?"
CLAUSE_END = r"(?:[.,;?!](?!\d)|$)"
COPULA = join_words("'s, :,  is,  was,  ist,  war,  lautet")
FILLER = join_words("ähm?, uh, u[mh]m?, erm?, hm")
ORDINAL_SUFFIX = "(?:st|nd|rd|th)"
YEAR = r"(?:19|20)(?:\d\d|[ -]\d\d|[ -]0[ -]\d)"  # 1984, or dictated as "19 84" or "19 0 5"
_SECOND_NUMBER = r"(?:(?:[ -]| bis )\d{1,3}|(?:/\d{1,3}){1,3}| \d \d)"  # 12-14, 22/3/11, or dictated digits
HOUSE_NUMBER = rf"\d{{1,5}}{_SECOND_NUMBER}?(?:[a-zA-Z]| [b-hB-H](?!\w)| [aA](?={CLAUSE_END}))?"


@dataclass(frozen=True)
class Rule:
    """One form of an identifier. Only the match of `pattern` is replaced; the other patterns are context."""

    example: str  # with the identifier in angle brackets; a test runs each rule on its example
    pattern: str
    prefix: str = ""
    suffix: str = ""
    cue: str = ""  # must occur within `CONTEXT_CHARS` on either side

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        return re.compile(rf"(?<!\w)(?=\S){self.prefix}(?P<identifier>{self.pattern})(?!\w)(?={self.suffix})")

    def find_spans(self, text: str) -> Iterator[tuple[int, int]]:
        if self.cue and not re.search(self.cue, text):
            return
        for match in self._regex.finditer(text):
            start, end = match.span("identifier")
            if re.search(self.cue, text[max(0, start - CONTEXT_CHARS) : end + CONTEXT_CHARS]):
                yield start, end
