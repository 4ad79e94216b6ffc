"""Parses lines whose times and speaker are separated only by spaces, as pyannote scripts print them."""

import re

from msgspec.structs import replace

from engine.transcripts.conservation import ParseLog
from engine.transcripts.raw_transcript import Line
from engine.transcripts.speaker_labels import is_numbered_speaker, is_standalone_name, is_unknown_label
from engine.transcripts.timestamps import CLOCK_PATTERN, parse_clock_time

_TIME = rf"{CLOCK_PATTERN}|\d{{1,6}}\.\d{{1,20}}"
_NUMBERED_SPEAKER = r"(?i:speaker)[ _]\d+"
_PREFIX = re.compile(
    rf"(?:(?P<speaker>{_NUMBERED_SPEAKER})\s)?[\[(]?(?P<start>{_TIME})s?(?:\s?(?:-{{0,2}}>|[-–])\s?|\s)"
    rf"(?P<end>{_TIME})s?[\])]?:?(?:\s|$)"
)
_FIRST_WORD = re.compile(rf"({_NUMBERED_SPEAKER}|\w+)(?:\s(?![-–(\[])|$)")
_MIN_TIMED_RATIO = 0.7
_MAX_NAME_COUNT = 6


def parse_timed_lines(lines: list[Line], log: ParseLog) -> list[Line]:
    """Move the prefix of "0.50 4.20 SPEAKER_00 Hello." to the line's fields if most `lines` have one."""
    prefixes = {
        i: m for i, line in enumerate(lines) if not line.is_speech and (m := _PREFIX.match(line.text))
    }
    if len(prefixes) < len(lines) * _MIN_TIMED_RATIO:
        return lines
    labels = _find_labels({index: lines[index].text[prefix.end() :] for index, prefix in prefixes.items()})
    parsed = list(lines)
    for index, prefix in prefixes.items():
        line, label = lines[index], None if prefix["speaker"] else labels.get(index)
        text_start = prefix.end() + len(label or "")
        log.omit_text(line.number, line.text[:text_start])
        parsed[index] = replace(
            line,
            text=line.text[text_start:].lstrip(),
            speaker=prefix["speaker"] or label,
            start=parse_clock_time(prefix["start"]),
            end=parse_clock_time(prefix["end"]),
        )
    return parsed


def _find_labels(texts: dict[int, str]) -> dict[int, str]:
    """Return the first words of `texts` that are speaker labels without a colon, by line index."""
    words = {index: match[1] for index, text in texts.items() if (match := _FIRST_WORD.match(text))}
    names = set(words.values())
    if any(map(is_numbered_speaker, names)):
        return {
            index: word
            for index, word in words.items()
            if is_numbered_speaker(word) or is_unknown_label(word)
        }
    has_colon_labels = sum(":" in text[:40] for text in texts.values()) > len(texts) / 2
    has_recurring_names = len(words) == len(texts) and 1 < len(names) <= min(_MAX_NAME_COUNT, len(words) / 3)
    return (
        words if has_recurring_names and not has_colon_labels and all(map(is_standalone_name, names)) else {}
    )
