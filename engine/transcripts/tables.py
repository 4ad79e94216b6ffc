"""Converts table rows to one `RawTranscript` per session."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from engine.core.messages import UserMessage
from engine.core.sanitization import collapse_whitespace
from engine.core.session import LabelField
from engine.transcripts.boilerplate import is_title
from engine.transcripts.columns import ColumnMapping, Row, get_cell, is_in_blocks
from engine.transcripts.label_columns import find_label_columns, parse_label
from engine.transcripts.raw_transcript import (
    Line,
    RawTranscript,
    format_locations,
    normalize_line,
)
from engine.transcripts.speaker_labels import parse_role
from engine.transcripts.table_sessions import NumberedRow, split_sessions
from engine.transcripts.timestamps import CLOCK_PATTERN, is_clock_time, parse_time_cell

_TIME_RANGE = re.compile(rf"[\[(]?({CLOCK_PATTERN})\s?(?:-{{1,2}}>|[-–])\s?({CLOCK_PATTERN})[\])]?")
_MAX_SECONDS_PER_WORD = 20  # a higher value implies another time unit
_NULL_VALUES = {"", "-", "na", "n/a", "nan", "null", "none"}


def normalize_row(cells: Iterable[str]) -> Row:
    return [collapse_whitespace(normalize_line(text)) if text else "" for text in cells]


def convert_table(rows: Sequence[Row], mapping: ColumnMapping) -> list[RawTranscript]:
    header = rows[mapping.first_data_row - 1] if mapping.first_data_row else []
    numbered_rows = [
        (number, row)
        for number, row in enumerate(rows[mapping.first_data_row :], mapping.first_data_row + 1)
        if any(row) and row != header and not all(re.fullmatch(r"[-=:_ ]*", text) for text in row)
    ]
    label_columns = find_label_columns(header, [row for _, row in numbered_rows])
    transcripts = []
    for session_rows, metadata in split_sessions(header, numbered_rows, mapping, label_columns.values()):
        transcripts.append(transcript := _build_transcript(session_rows, mapping, label_columns))
        transcript.table = metadata
    preamble_rows = enumerate(rows[: mapping.first_data_row - mapping.has_header], 1)
    if transcripts and (
        omitted_numbers := [number for number, row in preamble_rows if not all(map(is_title, row))]
    ):
        transcripts[0].warnings.append(
            UserMessage(
                "Text above the table is left out: {locations}.",
                locations=format_locations(omitted_numbers, "row"),
            )
        )
    if transcripts and (omitted_columns := _find_unread_columns(numbered_rows, mapping)):
        transcripts[0].warnings.append(
            UserMessage(
                "Not read as speech, speaker or time: {locations}.",
                locations=format_locations(omitted_columns, "column"),
            )
        )
    return transcripts


def _find_unread_columns(numbered_rows: list[NumberedRow], mapping: ColumnMapping) -> list[int]:
    """Return the numbers of the columns of a headerless table that have letters and are not mapped."""
    if mapping.has_header:
        return []
    columns = {
        column for _, row in numbered_rows for column, cell in enumerate(row) if any(map(str.isalpha, cell))
    }
    return [column + 1 for column in sorted(columns.difference(mapping.columns.values()))]


def _build_transcript(
    numbered_rows: list[NumberedRow], mapping: ColumnMapping, label_columns: dict[LabelField, int]
) -> RawTranscript:
    invalid_label_rows = []
    get_column = mapping.columns.get
    lines, invalid_time_rows, empty_text_rows, has_clock_times = [], [], [], False
    for number, row in numbered_rows:
        timestamps = [get_cell(row, get_column("start")), get_cell(row, get_column("end"))]
        if time_range := _TIME_RANGE.fullmatch(timestamps[0]):
            timestamps = [time_range[1], time_range[2]]
        start, end = times = [parse_time_cell(timestamp) for timestamp in timestamps]
        if any(
            t is None and s.casefold() not in _NULL_VALUES for s, t in zip(timestamps, times, strict=True)
        ):
            invalid_time_rows.append(number)
        has_clock_times = has_clock_times or is_clock_time(timestamps[0])
        role = get_cell(row, get_column("role"))
        speaker = (get_cell(row, get_column("speaker")) or role).rstrip(": ") or None
        speaker_cells: list[tuple[str | None, str]] = [
            (label, get_cell(row, index)) for index, label in mapping.speaker_columns.items()
        ]
        turns = [
            (label, text)
            for label, text in speaker_cells or [(speaker, get_cell(row, get_column("text")))]
            if text
        ]
        cells = {name: get_cell(row, column) for name, column in label_columns.items()}
        labels = tuple((name, value) for name, cell in cells.items() if (value := parse_label(name, cell)))
        if len(labels) < sum(cell.casefold() not in _NULL_VALUES for cell in cells.values()):
            invalid_label_rows.append(number)
        lines += [
            Line(text, number, True, label, parse_role(role), start, end, is_table_row=True, labels=labels)
            for label, text in turns
        ]
        if not turns:
            empty_text_rows.append(number)
    transcript = RawTranscript(_interleave_speakers(lines))
    if invalid_time_rows:
        transcript.warnings.append(
            UserMessage(
                "Times that cannot be read are left out: {locations}.",
                locations=format_locations(invalid_time_rows, "row"),
            )
        )
    if invalid_label_rows:
        transcript.warnings.append(
            UserMessage(
                "An unknown behaviour or talk type is not used: {locations}.",
                locations=format_locations(invalid_label_rows, "row"),
            )
        )
    if empty_text_rows:
        transcript.warnings.append(
            UserMessage(
                "Nothing stands in the column for speech: {locations}.",
                locations=format_locations(empty_text_rows, "row"),
            )
        )
    _correct_time_unit(transcript, mapping.uses_milliseconds and not has_clock_times, has_clock_times)
    return transcript


def _interleave_speakers(lines: list[Line]) -> list[Line]:
    """Sort `lines` by time if they are listed speaker by speaker, as in ELAN's text export."""
    starts = [line.start for line in lines if line.start is not None]
    if len(starts) < len(lines) or not is_in_blocks([line.speaker or "" for line in lines]):
        return lines
    restarts_within_speaker = any(
        later < earlier and lines[index].speaker == lines[index + 1].speaker
        for index, (earlier, later) in enumerate(pairwise(starts))
    )
    return lines if restarts_within_speaker else sorted(lines, key=lambda line: line.start or 0)


def _correct_time_unit(transcript: RawTranscript, uses_milliseconds: bool, has_clock_times: bool) -> None:
    """Rescale times that are in milliseconds, or that a spreadsheet parsed as h:mm instead of m:ss."""
    times = [time for line in transcript.lines for time in (line.start, line.end) if time is not None]
    word_count = sum(len(line.text.split()) for line in transcript.lines)
    seconds_per_word = (max(times) - min(times)) / word_count if times else 0
    if uses_milliseconds or (not has_clock_times and seconds_per_word > _MAX_SECONDS_PER_WORD):
        divisor = 1000
    elif (
        has_clock_times
        and seconds_per_word > _MAX_SECONDS_PER_WORD / 2
        and all(time % 60 == 0 for time in times)
        and len(set(times)) == len(times)
    ):
        divisor = 60
        transcript.warnings.append(
            UserMessage(
                "The times are far too slow for hours and minutes, and are read as minutes and seconds."
            )
        )
    else:
        return
    for line in transcript.lines:
        line.start, line.end = (None if time is None else time / divisor for time in (line.start, line.end))
