"""Reads CSV, TSV, and the pipe tables of Markdown and RTF."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from engine.core.errors import UserError
from engine.transcripts.archive import MAX_FILE_BYTES
from engine.transcripts.columns import (
    ColumnMapping,
    Row,
    get_nonempty_cells,
    map_columns_by_content,
    map_columns_by_header,
)
from engine.transcripts.raw_transcript import RawTranscript, check_line_count
from engine.transcripts.speaker_labels import is_conventional_label
from engine.transcripts.tables import convert_table, normalize_row

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = "\t;,|"
_SAMPLE_CHARS = 1 << 16
csv.field_size_limit(MAX_FILE_BYTES)


def read_delimited(text: str, has_table_suffix: bool) -> list[RawTranscript] | None:
    """Return the transcripts in `text`, or None if it is not a table."""
    sample = text[:_SAMPLE_CHARS].rpartition("\n")[0] if len(text) > _SAMPLE_CHARS else text
    samples = {
        delimiter: [normalize_row(row) for row in islice(_create_reader(sample, delimiter), 200)]
        for delimiter in _DELIMITERS
        if delimiter in sample or delimiter == _DELIMITERS[0]  # a single column has no delimiter
    }
    mappings = [
        (delimiter, mapping)
        for delimiter, rows in samples.items()
        if (mapping := map_columns_by_header(rows)) and (has_table_suffix or _is_rectangular(rows, mapping))
    ] or [
        (delimiter, mapping)
        for delimiter, rows in samples.items()
        if (mapping := _map_headerless_columns(rows))
        and _is_rectangular(rows, mapping, 0.9 if has_table_suffix or delimiter in ",;" else 1)
        and (has_table_suffix or not _is_prose(sample, delimiter, rows, mapping))
    ]
    if mappings:
        delimiter, mapping = max(
            mappings, key=lambda pair: len(pair[1].columns) + len(pair[1].speaker_columns)
        )
        return convert_table(_parse_rows(text, delimiter, mapping), mapping)
    if has_table_suffix and not re.search(r"^\"?[^\W\d][\w .]{0,30}: ", sample, re.M):
        raise UserError("no column of speech was found. Name it Text in a heading row, beside Speaker.")
    return None


def parse_tables(text: str) -> Iterator[list[Row]]:
    """Yield the rows of `text` for each candidate delimiter, beginning with the one that splits most rows."""

    def count_split_rows(delimiter: str) -> int:
        return sum(len(row) > 1 for row in islice(_create_reader(text, delimiter), 200))

    delimiters = sorted(filter(count_split_rows, _DELIMITERS), key=count_split_rows, reverse=True)
    for delimiter in delimiters or _DELIMITERS[0]:  # a single column has no delimiter
        yield [normalize_row(row) for row in _split_rows(text, delimiter)]


def _create_reader(text: str, delimiter: str, *, strict: bool = False) -> "Reader":
    return csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=strict
    )


def _map_headerless_columns(rows: list[Row]) -> ColumnMapping | None:
    if mapping := map_columns_by_content(rows):  # most words may stand behind an unquoted delimiter
        mapping.columns["text"] = min(mapping.columns["text"], _count_columns(rows, mapping) - 1)
    return mapping


def _count_columns(rows: list[Row], mapping: ColumnMapping) -> int:
    """Return the width of the header or, without one, of the shortest row that has speech."""
    if mapping.has_header:
        return len(rows[mapping.first_data_row - 1])
    last_column = max(column for kind, column in mapping.columns.items() if kind != "text")
    min_width = last_column + 1 + (mapping.columns["text"] > last_column)
    widths = (len(row) for row in rows[mapping.first_data_row :] if len(row) >= min_width)
    return min(widths, default=min_width)


def _is_rectangular(rows: list[Row], mapping: ColumnMapping, min_complete_ratio: float = 0.6) -> bool:
    body = [row for row in rows[mapping.first_data_row :] if any(row)]
    last_column = max([*mapping.columns.values(), *mapping.speaker_columns])
    is_complete = sum(len(row) > last_column for row in body) >= len(body) * min_complete_ratio
    return last_column > 0 and is_complete and mapping.first_data_row <= max(6, len(body))


def _is_prose(sample: str, delimiter: str, rows: list[Row], mapping: ColumnMapping) -> bool:
    """Return True if `delimiter` is punctuation, a decimal comma or the gap after a label in plain text."""
    columns, body = mapping.columns, rows[mapping.first_data_row :]
    if delimiter == "|":
        return False
    labels = get_nonempty_cells(body, columns.get("speaker", -1))
    if delimiter == "\t":  # in plain text, a turn may span several lines
        return "end" not in columns and (columns["text"] < 2 or len(labels) < sum(map(any, body)))
    if "speaker" not in columns:  # "00:00:04,200 T: Hello"
        texts = get_nonempty_cells(body, columns["text"])
        return sum(text[0].isdigit() for text in texts) > len(texts) / 2
    if any(":" in label.rstrip(":") for label in labels):  # "T: Well, yes"
        return True
    is_vocative = delimiter == "," and not re.search(r",[^\s\d]", sample)  # "Anna, I think so"
    return is_vocative and "start" not in columns and not all(map(is_conventional_label, labels))


def _split_rows(text: str, delimiter: str) -> list[Row]:
    check_line_count(text.count("\n"))
    reader = _create_reader(text, delimiter, strict=True)
    try:
        return list(reader)
    except csv.Error:
        if delimiter in ",;":
            raise UserError(
                "a quotation mark is not closed or doubled by line {line_num}. Correct it, or save the "
                "table again from a spreadsheet.",
                line_num=reader.line_num,
            ) from None
        # Whisper's TSV and pipe tables use no quoting, so a quotation mark is literal text.
        return [line.removesuffix("\r").split(delimiter) for line in text.split("\n")]


def _parse_rows(text: str, delimiter: str, mapping: ColumnMapping) -> list[Row]:
    rows = _split_rows(text, delimiter)
    column_count = _count_columns(rows, mapping)
    for number, row in enumerate(rows[mapping.first_data_row :], mapping.first_data_row + 1):
        if any(extra.strip() for extra in row[column_count:]):
            if mapping.columns.get("text") != column_count - 1:
                raise UserError(
                    "row {number} has more cells than the heading. Put its speech in quotation marks.",
                    number=number,
                )
            row[column_count - 1 :] = [_join_overflow_cells(row[column_count - 1 :], delimiter)]
    return [normalize_row(row) for row in rows]


def _join_overflow_cells(cells: list[str], delimiter: str) -> str:
    """Join the cells that an unquoted `delimiter` inside the text produced."""
    joined = ("\t" if delimiter == "\t" else f"{delimiter} ").join(cells).rstrip(f"{delimiter} ")
    return re.sub(r"(?<=\d,) (?=\d)", "", joined)
