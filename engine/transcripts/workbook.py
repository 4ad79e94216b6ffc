"""Reads XLSX. Each sheet with a transcript table produces one or more sessions."""

import datetime
import io
import warnings
from zipfile import ZipFile

from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.transcripts.archive import MAX_FILE_BYTES
from engine.transcripts.columns import Row, map_columns_by_content, map_columns_by_header
from engine.transcripts.raw_transcript import Line, RawTranscript, check_line_count, format_locations
from engine.transcripts.tables import convert_table, normalize_row

MAX_CELL_COUNT = 20_000_000
_TOO_LARGE_MESSAGE = UserMessage(
    "it has over {max_cell_count:,} cells or {max_file_megabytes} MB of text. Split it into several files.",
    max_cell_count=MAX_CELL_COUNT,
    max_file_megabytes=MAX_FILE_BYTES >> 20,
)


def read_workbook(members: dict[str, bytes]) -> list[RawTranscript]:
    sheets = {number: rows for number, rows in enumerate(read_sheets(members), 1) if any(map(any, rows))}
    for map_columns in (map_columns_by_header, map_columns_by_content):
        mappings = {number: mapping for number, rows in sheets.items() if (mapping := map_columns(rows))}
        transcripts = [
            transcript for n, mapping in mappings.items() for transcript in convert_table(sheets[n], mapping)
        ]
        if transcripts:
            if skipped := [number for number in sheets if number not in mappings]:
                transcripts[0].warnings.append(
                    UserMessage(
                        "No transcript table was found on {locations}.",
                        locations=format_locations(skipped, "sheet"),
                    )
                )
            return transcripts
    if any(sum(map(bool, row)) > 1 for rows in sheets.values() for row in rows):
        raise UserError("no column of speech was found. Name it Text in a heading row, beside Speaker.")
    return [
        RawTranscript([Line("".join(r), n) for n, r in enumerate(rows, 1) if any(r)])
        for rows in sheets.values()
    ]


def read_sheets(members: dict[str, bytes]) -> list[list[Row]]:
    from openpyxl import load_workbook  # slow to import, and rarely needed

    validated_zip = io.BytesIO()  # openpyxl reads only members within the limits
    with ZipFile(validated_zip, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    sheets: list[list[Row]] = []
    row_count = cell_count = char_count = 0
    try:
        with warnings.catch_warnings(action="ignore"):
            for sheet in load_workbook(
                validated_zip, read_only=True, data_only=True, keep_links=False
            ).worksheets:
                sheet.reset_dimensions()  # some programs write incorrect dimensions
                sheets.append([])
                for row in sheet.iter_rows(values_only=True):
                    texts = [_format_cell(value) for value in row]
                    # A few bytes can expand to a million empty cells, or repeat one long text.
                    row_count, cell_count, char_count = (
                        row_count + 1,
                        cell_count + len(texts),
                        char_count + sum(map(len, texts)),
                    )
                    check_line_count(row_count)
                    if cell_count > MAX_CELL_COUNT or char_count > MAX_FILE_BYTES:
                        raise UserError(_TOO_LARGE_MESSAGE)
                    sheets[-1].append(texts)
    except (KeyError, IndexError, TypeError, ValueError, SyntaxError, OSError):
        raise UserError("the workbook is damaged. Open it in a spreadsheet and save it again.") from None
    return [[normalize_row(row) for row in sheet] for sheet in sheets]


def _format_cell(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.year < 1905:  # a time stored on the epoch date
        value = value.time()
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return "" if value is None else str(value)
