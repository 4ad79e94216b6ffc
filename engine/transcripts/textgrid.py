"""Reads Praat's TextGrid, in its long and its short text form.

Both forms are the same sequence of numbers and quoted strings; Praat ignores all other text.
"""

import re
from collections.abc import Iterator

from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.transcripts.raw_transcript import RawTranscript
from engine.transcripts.tiers import Interval, Tier, convert_tiers

_TEXTGRID_START = re.compile(r'\s*File type\s?=\s?"ooTextFile( short)?"\s*(Object class\s?=\s?)?"TextGrid"')
_TOKEN = re.compile(
    r'"(?P<string>(?:[^"]|"")*+)"|![^\r\n]*|(?<![^\s=])(?P<number>[-+]?\d{1,9}(?:\.\d*)?(?:[eE][-+]?\d\d?)?)(?!\S)'
)
_DAMAGED_MESSAGE = UserMessage(
    "the TextGrid is damaged or incomplete. Open it in Praat and save it as a text file."
)


def is_textgrid(text: str) -> bool:
    return bool(_TEXTGRID_START.match(text))


def read_textgrid(text: str) -> RawTranscript:
    tokens = (token for token in _TOKEN.finditer(text) if token.lastgroup)
    _read_values(tokens, "string", 2)  # file type and object class
    *_, tier_count = _read_values(tokens, "number", 3)
    tiers = [_read_tier(tokens) for _ in range(int(float(tier_count)))]
    if next(tokens, None):
        raise UserError(_DAMAGED_MESSAGE)
    return convert_tiers(tiers)


def _read_tier(tokens: Iterator[re.Match[str]]) -> Tier:
    tier_class, name = _read_values(tokens, "string", 2)
    *_, interval_count = _read_values(tokens, "number", 3)
    has_intervals = tier_class == "IntervalTier"  # a TextTier has points, which mark events
    intervals = []
    for _ in range(int(float(interval_count))):
        times = [max(0.0, float(time)) for time in _read_values(tokens, "number", 2 if has_intervals else 1)]
        intervals.append(Interval(times[0], times[-1], *_read_values(tokens, "string", 1)))
    return Tier(name if has_intervals else "events", intervals)


def _read_values(tokens: Iterator[re.Match[str]], kind: str, count: int) -> list[str]:
    """Return the next `count` tokens, which must be of `kind`: "string" or "number"."""
    values = []
    for _ in range(count):
        if (token := next(tokens, None)) is None or token[kind] is None:
            raise UserError(_DAMAGED_MESSAGE)
        values.append(token[kind].replace('""', '"'))
    return values
