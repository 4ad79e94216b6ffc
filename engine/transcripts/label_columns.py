"""Reads a table's behaviour and talk type columns."""

import re
from collections.abc import Sequence

from engine.core.given_labels import LABEL_VALUES
from engine.core.session import LabelField
from engine.transcripts.columns import Row, get_cell
from engine.transcripts.headings import fold_heading

_HEADINGS: dict[LabelField, re.Pattern[str]] = {
    "behaviour": re.compile(r"(main)?(therapist)?behaviou?r"),
    "talk_type": re.compile(r"(client|patient)?talktype"),
}


def find_label_columns(header: Row, rows: Sequence[Row]) -> dict[LabelField, int]:
    """A column without any known value holds another coding system, and is only a study variable."""
    columns: dict[LabelField, int] = {}
    for name, pattern in _HEADINGS.items():
        for column, heading in enumerate(header):
            if pattern.fullmatch(fold_heading(heading)) and any(
                parse_label(name, get_cell(row, column)) for row in rows
            ):
                columns.setdefault(name, column)
    return columns


def parse_label(name: LabelField, cell: str) -> str | None:
    value = re.sub(r"[\s-]+", "_", cell.casefold()).removesuffix("_talk")
    return value if value in LABEL_VALUES[name] else None
