"""A session as read from a file, with what the file says about its client, date and study variables."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from engine.core.session import Session


@dataclass(frozen=True)
class TableMetadata:
    """The values of one session in the columns that are not part of its transcript."""

    first_row: int = 0  # 0 if the source is not a table
    client: str = ""
    label: str = ""  # from the session columns
    date: datetime.date | None = None
    date_error: str | None = None  # raised on import only, since an analysis needs no date
    variables: Mapping[str, str] = field(default_factory=dict)
    row_variable_names: Sequence[str] = ()  # of the columns that vary within a session
    row_values: Sequence[tuple[str, Sequence[str]]] = ()  # each row's speech, and a value for each name
    warnings: Sequence[str] = ()  # about the variables; shown on import only


@dataclass(frozen=True)
class ParsedSession:
    session: Session
    date: datetime.date | None = None  # from a bundle, as are `notes`, `audio_member` and `plans_json`
    notes: Mapping[str, str] = field(default_factory=dict)  # by document kind
    audio_member: str | None = None  # the argument for `read_audio`
    table: TableMetadata = field(default_factory=TableMetadata)
    plans_json: str | None = None  # the client's diagnosis and goals
    completed_homework: Sequence[str] = ()  # from a bundle
