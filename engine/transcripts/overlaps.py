"""Splits overlapping speech, which noScribe and f4 write inline: "so I //S01: Mhm.// left"."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from engine.transcripts.raw_transcript import Line
from engine.transcripts.speaker_labels import normalize_label

_OVERLAP_MARKER = re.compile(r"(?<!:)//\s?(?:([^\W_][\w .]{0,19}):\s)?")


def split_overlaps(lines: list[Line]) -> Iterator[Line]:
    """Yield `lines` split at overlap markers. An overlap may span several lines."""
    speakers = {normalize_label(line.speaker) for line in lines if line.speaker}
    current = interrupted = None
    for line in lines:
        if line.speaker is not None:
            current, interrupted = line.speaker, None
        fragment, position = line, 0
        for marker in _OVERLAP_MARKER.finditer(line.text):
            starts_overlap = marker[1] is not None and (
                normalize_label(marker[1]) in speakers or re.fullmatch(r"S\d\d", marker[1])
            )
            if starts_overlap or (interrupted and not marker[1]):
                if text := line.text[position : marker.start()].strip():
                    yield replace(fragment, text=text)
                current, interrupted = (
                    (marker[1], interrupted or current) if starts_overlap else (interrupted, None)
                )
                fragment, position = replace(line, speaker=current), marker.end()
        rest = line.text[position:]
        yield replace(fragment, text=rest) if rest or not position else Line("", line.number, speaker=current)
