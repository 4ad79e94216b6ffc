"""Parses the timestamp formats of transcripts into seconds."""

import re
import unicodedata

_FRAME_TIMECODE = r"\d{1,2}[:;]\d\d[:;]\d\d[:;]\d{2,3}(?!\d)"
# 4:07, 0:0:4.2, 00:00:04,200, f4's 00:00:04-2 and 00:00:04:12. `\d` includes full-width digits.
CLOCK_PATTERN = (
    rf"(?:{_FRAME_TIMECODE}|\d{{1,3}}[:：]\d{{1,2}}(?:[:：]\d{{1,2}})?(?:[.,．，]\d{{1,9}}|-\d(?![\d:]))?)"
)
_EXPONENT = r"[eE][-+]?0{0,2}\d"
TIME_PATTERN = rf"{CLOCK_PATTERN}|\d{{1,9}}(?:\.\d{{1,20}}(?:{_EXPONENT})?|{_EXPONENT})(?=s|\t)"
_NUMERIC_CELL = re.compile(
    r"\+?(?P<number>(?:\d{1,9}(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d{1,3})?) ?(?P<unit>ms|s|secs?|seconds|sek)?\.?",
    re.I,
)
_THOUSANDS_SPACE = re.compile(r"(?<=\d) (?=\d{3}(?!\d))")
_MAX_CELL_VALUE = 1e9
_CLOCK_CELL = re.compile(rf"[\[(#]?({CLOCK_PATTERN})[\])#]?")


def parse_clock_time(timestamp: str) -> float:
    """Return the seconds of a match of `TIME_PATTERN`. Frames are ignored, since their rate is unknown."""
    parts = re.split("[:;]", re.sub(r",|(?<![eE])-", ".", unicodedata.normalize("NFKC", timestamp)))
    seconds = 0.0
    for part in parts[:3]:
        seconds = seconds * 60 + float(part)
    has_milliseconds = len(parts) == 4 and len(parts[3]) == 3
    return round(seconds + (int(parts[3]) / 1000 if has_milliseconds else 0), 3)


def is_clock_time(cell: str) -> bool:
    return bool(_CLOCK_CELL.fullmatch(cell))


def parse_time_cell(cell: str) -> float | None:
    """Return the seconds of a clock time or a number with a decimal point or comma, otherwise None."""
    cell = unicodedata.normalize("NFKC", cell)
    if match := _CLOCK_CELL.fullmatch(cell):
        return parse_clock_time(match[1])
    if match := _NUMERIC_CELL.fullmatch(_THOUSANDS_SPACE.sub("", cell)):
        value = float(match["number"].replace(",", "."))
        return value / (1000 if match["unit"] == "ms" else 1) if value < _MAX_CELL_VALUE else None
    return None
