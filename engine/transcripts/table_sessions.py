"""Groups the rows of a table into sessions by its key columns, and collects each session's metadata."""

import datetime
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.transcripts.columns import ColumnMapping, Row, get_cell, get_nonempty_cells
from engine.transcripts.date_cells import DateColumn, is_date_cell, strip_weekday_and_time
from engine.transcripts.headings import (
    fold_heading,
    is_explicit_variable,
    is_possible_key_heading,
    name_variables,
)
from engine.transcripts.key_columns import KeyColumns, find_key_columns
from engine.transcripts.parsed_session import TableMetadata

NumberedRow = tuple[int, Row]
_IDENTIFIER = re.compile(r"[^\W\d_]{1,4}[-_ ]?\d+")
_SUBDIVISION_HEADING = re.compile(
    "turn|utterance|segment|line|zeile|paragraph|absatz|section|abschnitt|topic|thema|phase|page|seite"
    "|sentence|chunk|channel|speaker|sprecher|talktype|behaviou?r"
)
_STAFF_HEADING = re.compile("therap|counsel|clinician|behandler|berater|rater|coder|site")


@dataclass(slots=True)
class _SessionRows:
    client: str
    label: str
    numbered_rows: list[NumberedRow] = field(default_factory=list)
    date: datetime.date | str = ""  # the cell's text if it cannot be parsed
    date_error: str | None = None

    @property
    def rows(self) -> list[Row]:
        return [row for _, row in self.numbered_rows]


def split_sessions(
    header: Row, numbered_rows: Sequence[NumberedRow], mapping: ColumnMapping, row_columns: Collection[int]
) -> Iterator[tuple[list[NumberedRow], TableMetadata]]:
    """Yield each session's rows and metadata. Raise UserError if the sessions cannot be told apart.

    `row_columns` are variables of each row, even if only a session's first row has a value.
    """
    rows = [row for _, row in numbered_rows]
    used_columns = {*mapping.columns.values(), *mapping.speaker_columns, *mapping.speaker_id_columns}
    start_column = mapping.columns.get("start")
    if start_column is not None and all(map(is_date_cell, get_nonempty_cells(rows, start_column))):
        used_columns.remove(start_column)  # timestamps with dates, which may span several sessions
        header = ["date" if column == start_column else heading for column, heading in enumerate(header)]
    keys = find_key_columns(header, rows, used_columns)
    sessions = _group_rows(numbered_rows, keys)
    for column in keys.other:
        _reject_possible_key(get_cell(header, column), column, sessions, keys)
    names = name_variables(header, keys.other) if mapping.has_variables or not keys.is_empty else {}
    exceptions = {c: [s for s in sessions if not _is_constant(s.rows, c)] for c in names}
    varying_columns = [column for column in names if exceptions[column] or column in row_columns]
    warnings: dict[int, list[UserMessage]] = defaultdict(list)  # by the session's first row
    for column in filter(exceptions.get, varying_columns):
        filled_count = sum(bool(get_cell(session.numbered_rows[-1][1], column)) for session in sessions)
        if len(exceptions[column]) < filled_count / 2:  # probably a typing error in a session variable
            warnings[exceptions[column][0].numbered_rows[0][0]].append(
                UserMessage(
                    "Column {column} varies within this session, unlike in most others, and so is exported "
                    "with the utterances instead of the sessions.",
                    column=column + 1,
                )
            )
        elif _may_be_key(get_cell(header, column)):
            session_rows = exceptions[column][0].numbered_rows
            if row_number := _find_second_block(session_rows, column):
                warnings[session_rows[0][0]].append(
                    UserMessage(
                        "Column {column} changes in row {row}, within this session. If it separates clients "
                        "or sessions, name it client or session and import the table again.",
                        column=column + 1,
                        row=row_number,
                    )
                )
    for session in sessions:
        first_number, first_row = session.numbered_rows[0]
        row_values = [
            (" ".join(mapping.get_texts(row)), [get_cell(row, column) for column in varying_columns])
            for row in (session.rows if varying_columns else ())
        ]
        metadata = TableMetadata(
            first_row=first_number,
            client=session.client,
            label=session.label,
            date=None if isinstance(session.date, str) else session.date,
            date_error=session.date_error or keys.date_error,
            variables={name: get_cell(first_row, c) for c, name in names.items() if c not in varying_columns},
            row_variable_names=[names[column] for column in varying_columns],
            row_values=row_values,
            warnings=warnings[first_number],
        )
        yield session.numbered_rows, metadata


def _group_rows(numbered_rows: Sequence[NumberedRow], keys: KeyColumns) -> list[_SessionRows]:
    """An empty key cell inherits the value above it, as in merged cells. A date never crosses sessions."""
    dates = _parse_dates({get_cell(row, keys.date) for _, row in numbered_rows})
    sessions: dict[tuple[str, str, datetime.date | str], _SessionRows] = {}
    client = label = ""
    date: datetime.date | str = ""
    for number, row in numbered_rows:
        previous = client.casefold(), label.casefold()
        client, label = get_cell(row, keys.client) or client, keys.get_label(row) or label
        if keys.client is not None and not client:
            raise UserError(
                "row {number} has no client in column {column}. Fill it in.",
                number=number,
                column=keys.client + 1,
            )
        identity = client.casefold(), label.casefold()
        row_date, date_error = dates[get_cell(row, keys.date)]
        date = row_date or (date if identity == previous else "")
        session = sessions.setdefault((*identity, "" if label else date), _SessionRows(client, label))
        if date and session.date and date != session.date:
            raise UserError(
                "row {number} has another date than row {first_row} of the same session. Correct the "
                "date or the session, or add a client column.",
                number=number,
                first_row=session.numbered_rows[0][0],
            )
        session.date = session.date or date
        if date_error and not session.date_error:
            session.date_error = UserMessage("row {number}: {error}", number=number, error=date_error)
        session.numbered_rows.append((number, row))
    return list(sessions.values())


def _parse_dates(cells: set[str]) -> dict[str, tuple[datetime.date | str, str | None]]:
    """Map each cell to its date and error. An invalid date keeps its text, which still separates sessions."""
    column = DateColumn(cells)
    dates: dict[str, tuple[datetime.date | str, str | None]] = {"": ("", None)}
    for cell in cells - {""}:
        try:
            dates[cell] = column.parse_cell(cell), None
        except UserError as error:
            dates[cell] = strip_weekday_and_time(cell) if is_date_cell(cell) else "", error.message
    return dates


def _is_constant(rows: Sequence[Row], column: int) -> bool:
    """Return True if all rows have one value, or if only the first row has one."""
    values = {_fold_value(cell) for cell in {get_cell(row, column) for row in rows[1:]}}
    return values <= {""} or values == {_fold_value(get_cell(rows[0], column))}


def _fold_value(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).casefold().removesuffix(".")


def _may_be_key(heading: str) -> bool:
    return not (is_explicit_variable(heading) or _SUBDIVISION_HEADING.search(fold_heading(heading)))


def _reject_possible_key(heading: str, column: int, sessions: list[_SessionRows], keys: KeyColumns) -> None:
    """Raise UserError if the unrecognized `column` appears to separate clients or sessions."""
    if not _may_be_key(heading):
        return
    name = fold_heading(heading)
    values = {value for session in sessions for value in get_nonempty_cells(session.rows, column)}
    has_identifiers = all(map(_IDENTIFIER.fullmatch, values))
    if not (has_identifiers or is_possible_key_heading(heading) or all(map(is_date_cell, values))):
        return
    row_numbers = [number for s in sessions if (number := _find_second_block(s.numbered_rows, column))]
    may_be_client = has_identifiers or name in ("id", "name", "subject")
    if keys.client is None and may_be_client and not _STAFF_HEADING.search(name):
        first_values = {get_cell(s.rows[0], column): s.numbered_rows[0][0] for s in reversed(sessions)}
        if all(_is_constant(session.rows, column) for session in sessions):
            row_numbers += sorted(first_values.values())[1:]
    if row_numbers:
        raise UserError(
            "column {column} changes in row {row}, and may separate clients or sessions. Name it "
            "client, session or date, or put var_ before its heading to keep it as a variable.",
            column=column + 1,
            row=row_numbers[0],
        )


def _find_second_block(numbered_rows: Sequence[NumberedRow], column: int) -> int | None:
    """Return the row at which `column` first changes, if each of its values spans one block of rows."""
    filled_rows = [(number, value) for number, row in numbered_rows if (value := get_cell(row, column))]
    blocks = [next(block) for _, block in groupby(filled_rows, key=lambda pair: pair[1])]
    has_blocks = (
        1 < len(blocks) == len({value for _, value in blocks}) <= len(numbered_rows) / 2
        and blocks[0][0] == numbered_rows[0][0]
    )
    return blocks[1][0] if has_blocks else None
