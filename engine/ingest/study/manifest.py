"""Parses a manifest: a table with a file name, a client, and optionally a date, session and variables."""

import datetime
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from engine.core.errors import UserError
from engine.transcripts.columns import Row, get_cell, get_nonempty_cells
from engine.transcripts.date_cells import DateColumn
from engine.transcripts.headings import classify_heading, fold_heading, name_variables
from engine.transcripts.key_columns import find_key_columns
from engine.transcripts.loader import read_tables
from engine.vault.clients import normalize_name

MAX_TITLE_ROWS = 50
_FILE_HEADING = re.compile(
    r"(audio|video|recording|aufnahme|trans[ck]ript|source)?(file|datei)?(name|path|pfad)?(?<!^name)"
)


class ManifestRow(NamedTuple):
    row_number: int
    file: str
    client: str
    date: datetime.date | None
    label: str
    variables: dict[str, str]


def normalize_file_name(name: str) -> str:
    """Normalize what differs between operating systems: case, Unicode form and path separator."""
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/").removeprefix("./")


def read_manifest(path: Path) -> list[ManifestRow]:
    for rows in read_tables(path):
        for header_number, header in enumerate(rows[:MAX_TITLE_ROWS], 1):
            names = list(map(fold_heading, header))
            file_columns = [c for c, name in enumerate(names) if name and _FILE_HEADING.fullmatch(name)]
            if file_columns and "client" in map(classify_heading, header):
                file_column = min(file_columns, key=lambda c: not re.search("file|datei|path|pfad", names[c]))
                return list(_parse_rows(rows, header_number, file_column, path.name))
    raise UserError(
        "{name} has no heading row with the columns file and client (and date). Add one.", name=path.name
    )


def _parse_rows(rows: list[Row], header_number: int, file_column: int, name: str) -> Iterator[ManifestRow]:
    header = rows[header_number - 1]
    numbered_rows = {
        number: row
        for number, row in enumerate(rows[header_number:], header_number + 1)
        if any(row) and row != header
    }
    body = [row[: len(header)] for row in numbered_rows.values()]
    keys = find_key_columns(header, body, [file_column])
    if keys.date_error:
        raise UserError(
            "{name}, row {header_number}: {date_error}",
            name=name,
            header_number=header_number,
            date_error=keys.date_error,
        )
    dates = DateColumn(() if keys.date is None else get_nonempty_cells(body, keys.date))
    variable_names = name_variables(header, keys.other)
    for number, row in numbered_rows.items():
        file, client, date = (get_cell(row, column) for column in (file_column, keys.client, keys.date))
        try:
            if not (file and client):
                raise UserError("The file or the client is missing. Fill it in, or delete the row.")
            if any(row[len(header) :]):
                raise UserError(
                    "It has more cells than the heading. Put values with a comma in quotation marks."
                )
            yield ManifestRow(
                number,
                file,
                normalize_name(client),
                dates.parse_cell(date) if date else None,
                keys.get_label(row),
                {variable: get_cell(row, column) for column, variable in variable_names.items()},
            )
        except UserError as error:
            raise UserError(
                "{name}, row {number}: {message}", name=name, number=number, message=error.message
            ) from None
