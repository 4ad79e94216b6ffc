"""Writes the export tables as CSV, JSON Lines and XLSX."""

import csv
import io
from collections.abc import Callable, Collection, Iterable, Sequence

import msgspec

from engine.core.sanitization import escape_csv_formula
from engine.export.archive import ArchiveWriter, SpoolStack
from engine.export.session_export import SessionExport
from engine.export.study_data import CellValue
from engine.export.table_schema import CODEBOOK, Row, TableSchema
from engine.export.workbook import WorkbookWriter


def encode_csv_header(names: Collection[str]) -> bytes:
    csv.writer(text := io.StringIO()).writerow(map(escape_csv_formula, names))
    header = text.getvalue()
    # An imported heading with a semicolon is quoted like any text, so that no spreadsheet splits it.
    return "\ufeff".encode() + (encode_csv_rows([list(names)]) if ";" in header else header.encode())


def encode_csv_rows(rows: Iterable[Sequence[CellValue]]) -> bytes:
    # Quoting all text prevents a spreadsheet from splitting a cell at a semicolon.
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        writer.writerow(escape_csv_formula(value) if isinstance(value, str) else value for value in row)
    return text.getvalue().encode()


def _encode_jsonl_rows(names: Collection[str], rows: Iterable[Row]) -> bytes:
    return msgspec.json.Encoder().encode_lines(dict(zip(names, row, strict=True)) for row in rows)


_ENCODERS: dict[str, Callable[[Collection[str], Iterable[Row]], bytes]] = {
    "csv": lambda _, rows: encode_csv_rows(rows),
    "jsonl": _encode_jsonl_rows,
}


class TableWriter:
    def __init__(self, schema: TableSchema, formats: Sequence[str], spools: SpoolStack) -> None:
        self._schema = schema
        self._headers = {table: list(types) for table, types in schema.column_types.items()}
        self._spools = {
            (table, format_name): spools.create_spool()
            for table in self._headers
            for format_name in _ENCODERS
            if format_name in formats
        }
        self._workbook = WorkbookWriter(self._headers, spools) if "xlsx" in formats else None
        self._write_rows({CODEBOOK: list(schema.build_codebook())})

    def add_session(self, session_export: SessionExport) -> None:
        self._write_rows(self._schema.build_rows(session_export))

    def finish(self, archive: ArchiveWriter) -> None:
        for (table, format_name), spool in self._spools.items():
            header = encode_csv_header(self._headers[table]) if format_name == "csv" else b""
            archive.add_member(f"tables/{table}.{format_name}", header, spool.read_chunks())
        if self._workbook:
            with archive.open_member("tables/tables.xlsx") as member, ArchiveWriter(member) as package:
                self._workbook.finish(package)

    def _write_rows(self, tables: dict[str, list[Row]]) -> None:
        for (table, format_name), spool in self._spools.items():
            spool.write(_ENCODERS[format_name](self._headers[table], tables.get(table, [])))
        if self._workbook:
            for table, rows in tables.items():
                self._workbook.add_rows(table, rows)
