"""The export tables and the linkage table, as pandas DataFrames. No file is written."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from audit.actions import AuditAction
from engine.core.errors import UserError
from engine.export import ExportOptions, group_by_client
from engine.export.linkage import build_linkage_table
from engine.export.selection import select_sessions
from engine.export.study_export import load_session_exports, load_variables
from engine.export.table_schema import CODEBOOK, TABLE_NAMES, Row, TableSchema
from engine.export.variables import ValueType
from engine.vault import Vault
from engine.worker import Worker

if TYPE_CHECKING:
    import pandas

LINKAGE = "linkage"
_DTYPES: dict[ValueType, str] = {"text": "str", "integer": "Int64", "number": "float64", "boolean": "boolean"}


def read_data_frames(
    vault: Vault,
    names: Sequence[str],
    session_ids: Sequence[str],
    options: ExportOptions,
    on_notice: Callable[[str], None],
) -> "dict[str, pandas.DataFrame]":
    """Return the tables `names` as an export with `options` would write them, and log the view."""
    if not set(names) <= {*TABLE_NAMES, LINKAGE}:
        raise UserError("Invalid table name. Choose from: {names}.", names=", ".join((*TABLE_NAMES, LINKAGE)))
    selection = select_sessions(vault, session_ids, options)
    clients = group_by_client(vault, selection.session_ids)
    rows: dict[str, list[Row]] = {name: [] for name in names}
    session_tables = tuple(name for name in names if name not in (CODEBOOK, LINKAGE))
    with Worker() as worker:  # starts on first use
        variables = load_variables(vault, clients, options, worker.find_names)
        for notice in filter(None, [selection.notice, *variables.describe_treatments()]):
            on_notice(notice)
        for client_id, infos in clients.items():
            vault.log(AuditAction.VIEW, client_id, *(info.id for info in infos), detail=", ".join(rows))
        schema = TableSchema(variables)
        exports = load_session_exports(vault, clients, options, variables, worker.find_names)
        for _, session_export in exports if session_tables else ():
            for name, session_rows in schema.build_rows(session_export, session_tables).items():
                rows[name] += session_rows
    column_types = dict(schema.column_types)
    if CODEBOOK in rows:
        rows[CODEBOOK] += schema.build_codebook()
    if LINKAGE in rows:
        header, rows[LINKAGE] = build_linkage_table(vault, clients)
        column_types[LINKAGE] = dict.fromkeys(header, "text")
    return {name: _build_data_frame(rows.pop(name), column_types[name]) for name in list(rows)}


def _build_data_frame(rows: list[Row], column_types: dict[str, ValueType]) -> "pandas.DataFrame":
    import pandas

    frame = pandas.DataFrame(rows, columns=list(column_types), dtype=object)
    frame = frame.astype({name: _DTYPES[value_type] for name, value_type in column_types.items()})
    if "date" in column_types:
        frame["date"] = frame["date"].astype("datetime64[s]")
    return frame
