"""Finds the client, session and date columns of a table or manifest."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from engine.core.messages import UserMessage
from engine.transcripts.columns import Row, get_cell, get_nonempty_cells
from engine.transcripts.date_cells import is_date_cell
from engine.transcripts.headings import (
    classify_heading,
    fold_heading,
    is_birth_heading,
    is_explicit_variable,
    is_file_heading,
)


@dataclass(frozen=True)
class KeyColumns:
    client: int | None
    sessions: tuple[int, ...]  # together they identify one of the client's sessions
    date: int | None
    other: tuple[int, ...]  # the remaining columns that have values
    date_error: str | None  # a column has dates, but its heading does not say that they are the sessions'

    @property
    def is_empty(self) -> bool:
        return self.client is None and self.date is None and not self.sessions

    def get_label(self, row: Row) -> str:
        """Return the session label of `row`. A number loses its padding, so 01 and 1.0 equal 1."""
        cells = (re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", get_cell(row, column)) for column in self.sessions)
        return " ".join(filter(None, cells))


def find_key_columns(header: Row, rows: Sequence[Row], used_columns: Collection[int]) -> KeyColumns:
    cells = {
        column: values
        for column in range(max(map(len, rows), default=0))
        if column not in used_columns and (values := set(get_nonempty_cells(rows, column)))
    }
    headings = {column: get_cell(header, column) for column in cells}
    kinds = {column: classify_heading(heading) for column, heading in headings.items()}
    dated_columns = [column for column, values in cells.items() if all(map(is_date_cell, values))]
    # Without digits in its values, a column headed Subject may hold topics.
    clients = [
        column
        for column, kind in kinds.items()
        if kind == "client"
        and (fold_heading(headings[column]) != "subject" or re.search(r"\d", "".join(cells[column])))
    ]
    client = min(clients, key=lambda column: _rank_client_heading(headings[column]), default=None)
    sessions = [column for column, kind in kinds.items() if kind == "session"]
    dates = [column for column, kind in kinds.items() if kind == "date"]
    date = next(iter(dates or [column for column in sessions if column in dated_columns]), None)
    # A session may consist of several files, so a file column counts only where it alone separates clients.
    labels = [column for column in sessions if not is_file_heading(headings[column])]
    sessions = [column for column in (labels if labels and clients else sessions) if column != date]
    other = tuple(column for column in cells if column not in (client, date, *sessions))
    possible_dates = [
        column
        for column in other
        if column in dated_columns
        and not is_birth_heading(headings[column])
        and not is_explicit_variable(headings[column])
    ]
    date_error = (
        UserMessage(
            "column {column} holds dates. Name it date if they are the sessions' dates, or put var_ "
            "before its heading.",
            column=possible_dates[0] + 1,
        )
        if date is None and possible_dates
        else None
    )
    return KeyColumns(client, tuple(sessions), date, other, date_error)


def _rank_client_heading(heading: str) -> tuple[bool, bool]:
    """Prefer an individual to a dyad or family, and a code to a name, which two clients may share."""
    name = fold_heading(heading)
    return bool(re.search("dyad|couple|family", name)), "name" in name
