"""Reads text copied from Teams' transcript pane, which includes the times spelled out for screen readers."""

import re

from msgspec.structs import replace

from engine.transcripts.conservation import ParseLog
from engine.transcripts.raw_transcript import Line
from engine.transcripts.speaker_labels import is_display_name
from engine.transcripts.timestamps import CLOCK_PATTERN, is_clock_time

_HOURS = r"(?P<hours>\d{1,2})\s(?:h[eo][ru]\w{0,3}|Stunden?|Std\.)"
_MINUTES = r"(?P<minutes>\d{1,3})\smin(?:ut[aeio][ns]?|\.)"
_SECONDS = r"(?P<seconds>\d{1,2})\sse[ckg](?:[ou]nd[aeio]?[ns]?|\.)"
_DURATION = rf"(?=\d+\s[a-z])(?:{_HOURS},?\s?)?(?:{_MINUTES},?\s?)?(?:{_SECONDS}\s?)?"
_TIME_LINE = re.compile(rf"{_DURATION}{CLOCK_PATTERN}", re.I)
_ENTRY_HEADER = re.compile(rf"(?P<name>.{{1,90}}?)\s{_DURATION}(?:{CLOCK_PATTERN})?", re.I)
_AVATAR_INITIALS = re.compile(r"[A-ZÄÖÜ]{1,3}")


def parse_meeting_pane(lines: list[Line], log: ParseLog) -> list[Line]:
    """Replace each header of the pane with an empty line that has its speaker and start time."""
    if any(line.is_speech for line in lines) or not any(
        re.search(r"\d\s(se[ckg]|min)", line.text[-30:], re.I) for line in lines
    ):
        return lines
    lines = _join_time_lines(lines)
    time_lines = {i: m for i, line in enumerate(lines) if i and (m := _TIME_LINE.fullmatch(line.text))}
    headers = {i: m for i, line in enumerate(lines) if (m := _ENTRY_HEADER.fullmatch(line.text))}
    # Speech may end in "10 minutes" as well, so a name needs a time line or a more exact time once.
    exact_names = [m["name"] for m in headers.values() if m["minutes"] and m["seconds"]]
    names = {lines[index - 1].text for index in time_lines}
    if len(exact_names) > len(lines) / 10:
        names.update(filter(is_display_name, exact_names))
    entries = {index: (m["name"], m) for index, m in headers.items() if m["name"] in names}
    for index, match in time_lines.items():
        entries[index - 1] = entries[index] = lines[index - 1].text, match
    for index, (name, match) in list(entries.items()):
        for neighbor in (index - 1, index + 1):
            if 0 <= neighbor < len(lines) and _is_avatar(lines[neighbor].text, name, neighbor < index):
                entries.setdefault(neighbor, (name, match))
    parsed = list(lines)
    for index, (name, match) in entries.items():
        seconds = sum(int(match[u] or 0) * 60**n for n, u in enumerate(("seconds", "minutes", "hours")))
        log.omit_lines([lines[index]])
        parsed[index] = replace(lines[index], text="", speaker=name, start=float(seconds))
    return parsed


def _join_time_lines(lines: list[Line]) -> list[Line]:
    """Join each spelled-out time with the clock time, which some browsers put on the next line."""
    joined: list[Line] = []
    for line in lines:
        text = f"{joined[-1].text} {line.text}" if joined and is_clock_time(line.text) else ""
        if _TIME_LINE.fullmatch(text):
            joined[-1] = replace(joined[-1], text=text)
        else:
            joined.append(line)
    return joined


def _is_avatar(text: str, name: str, precedes_header: bool) -> bool:
    """Return True if `text` consists of initials of `name`. Below a header, a single letter is speech."""
    initials = {word[0].upper() for word in name.split()}
    return (
        bool(_AVATAR_INITIALS.fullmatch(text))
        and set(text) <= initials
        and (precedes_header or len(text) > 1)
    )
