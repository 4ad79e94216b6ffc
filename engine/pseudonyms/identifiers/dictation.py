"""Extends a number or spelling across fillers and self-corrections: "0171, and then 23, no sorry, 32"."""

import re
from collections.abc import Iterator

from engine.pseudonyms.identifiers.quantities import NO_UNIT
from engine.pseudonyms.identifiers.rules import (
    CLAUSE_END,
    CONTEXT_CHARS,
    FILLER,
    YEAR,
    Span,
    join_patterns,
    join_words,
)
from engine.pseudonyms.identifiers.spelling import LETTER

_CONNECTOR = join_patterns(
    FILLER,
    join_words("and, then, no, sorry, i mean, wait, hang on, hold on, followed by, it's, yeah, okay"),
    join_words("und, dann, danach, die, noch, nee, nein, quatsch, moment, warte, also, ja, genau"),
)
_PART = join_patterns(
    rf"(?:\d{{1,6}}{NO_UNIT}|{LETTER})(?={CLAUSE_END}|[ ,.-]\d| {_CONNECTOR}\b)",
    rf"(?!{YEAR})\d{{2,6}}+{NO_UNIT}(?= [a-zäöü]{{1,12}}{CLAUSE_END})",  # before a final verb: "... 34 an."
)
_CONTINUATION = re.compile(rf"(?:(?:[,.]? |-)(?:{_CONNECTOR},? ){{0,4}}{_PART})++")
_LETTER_PREFIX = re.compile(rf"(?<!\w)(?![aIi] )(?:{LETTER},? |[IVX]{{1,4}}[ /-])$")


def extend_dictations(text: str, spans: list[Span]) -> Iterator[Span]:
    scanned = range(0)
    for start, end, kind in spans:
        if kind in ("phone", "number", "name") and end not in scanned:
            window_start = max(0, start - CONTEXT_CHARS)
            prefix = kind == "number" and _LETTER_PREFIX.search(text, window_start, start)
            continuation = _CONTINUATION.match(text, end)
            start, end = prefix.start() if prefix else start, continuation.end() if continuation else end
            scanned = range(start, end)
        yield start, end, kind
