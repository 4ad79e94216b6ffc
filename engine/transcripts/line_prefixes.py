"""Splits a line into timestamps, a candidate speaker label and text."""

import re
from dataclasses import dataclass
from typing import Literal

from engine.transcripts.markdown import strip_markdown
from engine.transcripts.raw_transcript import Line
from engine.transcripts.timestamps import CLOCK_PATTERN, TIME_PATTERN, parse_clock_time

LabelStyle = Literal["colon", "header", "bracket", "gap", "alone"]

MAX_LABEL_CHARS = 90
_RANGE_SEPARATOR = r"\s?(?:-{1,2}>|[-–—])\s?|\s(?=\d\d:\d\d:\d\d:\d\d)"
_TIME_RANGE = rf"(?P<start>{TIME_PATTERN})s?(?:(?:{_RANGE_SEPARATOR})(?P<end>{TIME_PATTERN})s?)?"
_LEADING_TIMESTAMP = re.compile(
    rf"(?P<open>[\[(<#]\s?)?{_TIME_RANGE}(?:\s?[AP]M)?(?(open)\s?[\])>#]|(?=:?\s|$)):?(?:\s[-–|]\s|\s)?"
)
_INLINE_TIMESTAMP = re.compile(
    rf"#({CLOCK_PATTERN})#|\[({CLOCK_PATTERN})\](?:\s-(?=\s))?|\((?=\d+:\d\d:)({CLOCK_PATTERN})\)"
)
# A display name may start with a phone prefix, an @ or an emoji, and end with bracketed pronouns or status.
_LABEL_START = r"[^\W_]|[+(](?=\d{3}\)|\d+[\d ().-]{6})|[@~]\w|[\u2600-\u27bf\U0001f300-\U0001faff]"
_LABEL = (
    rf"(?P<label>(?:{_LABEL_START})[^:：\t\[\]]{{0,{MAX_LABEL_CHARS}}}?"
    r"(?::in(?=:|\s\d)|\[(?:[^\W\d]+(?:/[^\W\d]+)+|(?i:ext(?:ern(?:al)?)?|guest|gast))\])?)"
)
_LABEL_TIMESTAMP = rf"[\[(]?{_TIME_RANGE}[\])]?"
_LABEL_PATTERNS: tuple[tuple[LabelStyle, re.Pattern[str]], ...] = tuple(
    (style, re.compile(pattern))
    for style, pattern in list[tuple[LabelStyle, str]](
        [
            ("header", rf"\[?{_LABEL}\]?(?:\s[-–|])?\s{_LABEL_TIMESTAMP}:?$"),
            ("colon", rf"{_LABEL}\s?{_LABEL_TIMESTAMP}\s?:\s"),
            ("bracket", rf"\[{_LABEL},?\s{_TIME_RANGE}\]:?\s"),
            ("colon", rf"\[?{_LABEL}\]?\s?[:：](?!//|(?<=\d[:：])\d)\s?"),
            ("header", rf"{_LABEL}(?:\t|\s(?=[\[(])){_LABEL_TIMESTAMP}\s?"),
            ("bracket", rf"[\[(<]{_LABEL}[\])>](?:\s|$)"),
            ("gap", rf"{_LABEL}(?:\t|\s[-–—]\s)"),
            ("alone", rf"{_LABEL}$"),
        ]
    )
)


@dataclass(slots=True)
class LineParse:
    """A candidate parse of a line. It is accepted only if it is consistent with the rest of the file."""

    text: str
    label: str = ""
    style: LabelStyle | None = None
    start: float | None = None
    end: float | None = None
    has_bare_timestamp: bool = False  # no brackets, so ambiguous with "10:30 on Monday"
    is_tight: bool = False  # no space follows the colon, so ambiguous with the lengthened word "bu:t"
    is_regular: bool = False  # nearly all turns of the file start with such a recurring prefix


def parse_line(line: Line) -> tuple[LineParse, LineParse | None]:
    """Return the parse of `line` without a label, and the parse with a label if a pattern matches."""
    if line.speaker is not None:
        return LineParse(line.text), None
    text = line.text if line.is_table_row else strip_markdown(line.text)
    unlabeled = LineParse(text)
    if timestamp := _LEADING_TIMESTAMP.match(text):
        rest = text[timestamp.end() :]
        unlabeled = LineParse(
            rest, "", None, *_parse_time_range(timestamp), has_bare_timestamp=not timestamp["open"]
        )
    for style, pattern in _LABEL_PATTERNS:
        if prefix := pattern.match(unlabeled.text):
            rest = unlabeled.text[prefix.end() :]
            start, end = (
                _parse_time_range(prefix)
                if "start" in pattern.groupindex
                else (unlabeled.start, unlabeled.end)
            )
            if (timestamp := _LEADING_TIMESTAMP.match(rest)) and (
                timestamp["open"] or timestamp.end() == len(rest) or timestamp["start"].count(":") == 2
            ):
                rest, (start, end) = rest[timestamp.end() :], _parse_time_range(timestamp)
            if style == "alone" and start is not None:
                style = "alone" if prefix["label"][-1] in ".?!," else "header"
            is_tight = prefix[0][-1] == ":" and (rest[:1].islower() or rest.startswith(tuple(":.,?'’-")))
            rest = rest.removeprefix(": ")  # a doubled colon
            return unlabeled, LineParse(rest, prefix["label"].strip(), style, start, end, is_tight=is_tight)
    return unlabeled, None


def strip_timestamps(text: str) -> tuple[str, float | None]:
    """Return `text` without inline timestamps, and the seconds of a trailing timestamp, if any."""
    timestamps = list(_INLINE_TIMESTAMP.finditer(text))
    if not timestamps:
        return text, None
    last = timestamps[-1]
    trailing_seconds = None if text[last.end() :].strip() else parse_clock_time(last[1] or last[2] or last[3])
    return _INLINE_TIMESTAMP.sub(" ", text), trailing_seconds


def _parse_time_range(match: re.Match[str]) -> tuple[float, float | None]:
    return parse_clock_time(match["start"]), parse_clock_time(match["end"]) if match["end"] else None
