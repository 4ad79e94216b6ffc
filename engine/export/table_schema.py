"""The tables of one export: the built-in columns, the study variables, and the codebook of both."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from engine.export.session_export import SessionExport
from engine.export.study_data import CellValue
from engine.export.tables import KEY_COLUMNS, TABLES, Column, SessionRecord, UtteranceRecord
from engine.export.variables import LABEL_VARIABLE, StudyVariables, ValueType, Variable

Row = list[CellValue]
CODEBOOK = "codebook"
TABLE_NAMES = (*(table.name for table in TABLES), CODEBOOK)
_CODEBOOK_COLUMNS = ("table", "column", "type", "meaning", "unit")
_FORMAT_NOTES = {
    "csv": "UTF-8 with a byte order mark. Text that starts with = + - @ ' or white space gets an apostrophe "
    "in front, so that no spreadsheet runs it. Remove one leading apostrophe for the exact text",
    "xlsx": "Text cells hold the exact text. A table of over 1,048,575 rows continues on further sheets. "
    "A text of over 32,767 characters is cut and marked, and stands whole, in parts, on the sheet overflow",
    "jsonl": "The exact text, an object a line, with null for empty values",
}
_TREATMENT_NOTES = {
    "kept": "",
    "coded": ". Pseudonymised: each value has a lasting code",
    "omitted": ". Pseudonymised: dates and free text are left out",
}


class TableSchema:
    def __init__(self, variables: StudyVariables) -> None:
        self._tables = [
            replace(
                table, columns=[*table.columns, *map(_define_column, variables.list_variables(table.name))]
            )
            for table in TABLES
        ]
        self.column_types: dict[str, dict[str, ValueType]] = {
            table.name: {column.name: column.value_type for column in (*KEY_COLUMNS, *table.columns)}
            for table in self._tables
        }
        self.column_types[CODEBOOK] = dict.fromkeys(_CODEBOOK_COLUMNS, "text")

    def build_rows(
        self, session_export: SessionExport, table_names: tuple[str, ...] = TABLE_NAMES
    ) -> dict[str, list[Row]]:
        keys = [column.get_value(session_export) for column in KEY_COLUMNS]
        return {
            table.name: [
                [*keys, *(column.get_value(record) for column in table.columns)]
                for record in table.list_records(session_export)
            ]
            for table in self._tables
            if table.name in table_names
        }

    def build_codebook(self) -> Iterator[Row]:
        for table in self._tables:
            for column in (*KEY_COLUMNS, *table.columns):
                yield [table.name, column.name, column.value_type, column.meaning, column.unit or None]
        for name, note in _FORMAT_NOTES.items():
            yield [name, None, None, note, None]


def _define_column(variable: Variable) -> Column[Any]:
    meaning = (
        "The session's label in its table or manifest"
        if variable.heading == LABEL_VARIABLE
        else "A study variable from the imported table or manifest"
    )
    get_value = _get_session_value if variable.level == "sessions" else _get_utterance_value
    return Column(
        variable.name,
        variable.value_type,
        "" if variable.value_type == "text" else "as imported",
        meaning + _TREATMENT_NOTES[variable.treatment],
        partial(get_value, variable.name),
    )


def _get_session_value(name: str, record: SessionRecord) -> CellValue:
    return record.export.variables.session.get(name)


def _get_utterance_value(name: str, record: UtteranceRecord) -> CellValue:
    values = record.export.variables.utterances
    return values[record.number - 1].get(name) if values else None
