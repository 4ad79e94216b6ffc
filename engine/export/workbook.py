"""A streaming XLSX writer. openpyxl would write each sheet to an unencrypted temporary file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from string import ascii_uppercase

from engine.export.archive import ArchiveWriter, SpoolStack
from engine.export.markup import XML_DECLARATION, escape_xml
from engine.export.spool import EncryptedSpool
from engine.export.study_data import CellValue

MAX_SHEET_ROWS = 1_048_576
MAX_CELL_CHARS = 32_767  # in UTF-16 code units
OVERFLOW_SHEET = "overflow"
_OVERFLOW_HEADER = ["sheet", "cell", "part", "text"]
_OVERFLOW_MARKER = " […] (cut; see the sheet overflow)"
_OVERFLOW_PART_CHARS = 16_000  # fits a cell even if every character is a surrogate pair
_SCHEMAS_URI = "http://schemas.openxmlformats.org"
_MAIN_XMLNS = f'xmlns="{_SCHEMAS_URI}/spreadsheetml/2006/main"'
_RELATIONSHIPS_URI = f"{_SCHEMAS_URI}/officeDocument/2006/relationships"
_SHEET_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_COLUMN_WIDTHS = {"text": 80, "meaning": 100, "phrase": 32, "client": 20, "session": 20}
_PACKAGE_CONTENT_TYPE = "application/vnd.openxmlformats-package"
_FROZEN_HEADER_VIEW = (
    '<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" state="frozen"/>'
    "</sheetView></sheetViews>"
)
_ESCAPE_SPLIT_POINT = re.compile(r"(?<=_)(?=x[0-9A-Fa-f]{4}_)")


@dataclass
class _Sheet:
    name: str
    spool: EncryptedSpool
    row_count: int = 0

    def append(self, row: Sequence[CellValue]) -> None:
        self.row_count += 1
        cells = (
            _render_cell(f"{_format_column(column)}{self.row_count}", value)
            for column, value in enumerate(row)
            if value is not None
        )
        self.spool.write(f'<row r="{self.row_count}">{"".join(cells)}</row>'.encode())


class WorkbookWriter:
    def __init__(self, headers: dict[str, list[str]], spools: SpoolStack) -> None:
        self._headers, self._spools = headers | {OVERFLOW_SHEET: _OVERFLOW_HEADER}, spools
        self._sheets = {table: [self._create_sheet(table, table)] for table in headers}

    def add_rows(self, table: str, rows: Sequence[Sequence[CellValue]]) -> None:
        sheets = self._sheets[table]
        for row in rows:
            if sheets[-1].row_count == MAX_SHEET_ROWS:
                sheets.append(self._create_sheet(table, f"{table} {len(sheets) + 1}"))
            sheets[-1].append(
                [
                    self._move_overflow(sheets[-1], column, value)
                    if isinstance(value, str) and _exceeds_cell(value)
                    else value
                    for column, value in enumerate(row)
                ]
            )

    def _move_overflow(self, sheet: _Sheet, column: int, text: str) -> str:
        """Write `text` to the overflow sheet in parts, and return its start for the next row of `sheet`."""
        if OVERFLOW_SHEET not in self._sheets:
            self._sheets[OVERFLOW_SHEET] = [self._create_sheet(OVERFLOW_SHEET, OVERFLOW_SHEET)]
        reference = f"{_format_column(column)}{sheet.row_count + 1}"
        parts = [text[i : i + _OVERFLOW_PART_CHARS] for i in range(0, len(text), _OVERFLOW_PART_CHARS)]
        self.add_rows(OVERFLOW_SHEET, [[sheet.name, reference, *pair] for pair in enumerate(parts, 1)])
        return parts[0] + _OVERFLOW_MARKER

    def finish(self, package: ArchiveWriter) -> None:
        sheets = [sheet for group in self._sheets.values() for sheet in group]
        paths = [f"worksheets/sheet{number}.xml" for number in range(1, len(sheets) + 1)]
        types = "".join(
            f'<Override PartName="/xl/{path}" ContentType="{_SHEET_CONTENT_TYPE}.worksheet+xml"/>'
            for path in paths
        )
        package.add_member(
            "[Content_Types].xml",
            f'{XML_DECLARATION}<Types xmlns="{_SCHEMAS_URI}/package/2006/content-types">',
            f'<Default Extension="rels" ContentType="{_PACKAGE_CONTENT_TYPE}.relationships+xml"/>',
            f'<Override PartName="/xl/workbook.xml" ContentType="{_SHEET_CONTENT_TYPE}.sheet.main+xml"/>',
            f"{types}</Types>",
        )
        package.add_member("_rels/.rels", _render_relationships("officeDocument", ["xl/workbook.xml"]))
        package.add_member("xl/_rels/workbook.xml.rels", _render_relationships("worksheet", paths))
        sheet_elements = "".join(
            f'<sheet name="{s.name}" sheetId="{n}" r:id="rId{n}"/>' for n, s in enumerate(sheets, 1)
        )
        package.add_member(
            "xl/workbook.xml",
            f'{XML_DECLARATION}<workbook {_MAIN_XMLNS} xmlns:r="{_RELATIONSHIPS_URI}">',
            "<bookViews><workbookView/></bookViews>",
            f"<sheets>{sheet_elements}</sheets></workbook>",
        )
        for path, sheet in zip(paths, sheets, strict=True):
            package.add_member(f"xl/{path}", sheet.spool.read_chunks(), "</sheetData></worksheet>")

    def _create_sheet(self, table: str, name: str) -> _Sheet:
        widths = (_COLUMN_WIDTHS.get(header, max(12, len(header) + 2)) for header in self._headers[table])
        columns = "".join(
            f'<col min="{n}" max="{n}" width="{w}" customWidth="1"/>' for n, w in enumerate(widths, 1)
        )
        sheet = _Sheet(name, self._spools.create_spool())
        sheet.spool.write(
            f"{XML_DECLARATION}<worksheet {_MAIN_XMLNS}>{_FROZEN_HEADER_VIEW}"
            f"<cols>{columns}</cols><sheetData>".encode()
        )
        sheet.append(self._headers[table])
        return sheet


def _exceeds_cell(text: str) -> bool:
    return len(text) > _OVERFLOW_PART_CHARS and len(text.encode("utf-16-le")) > 2 * MAX_CELL_CHARS


@cache
def _format_column(index: int) -> str:
    """Return the letters of the zero-based column `index`: A to Z, then AA."""
    quotient, remainder = divmod(index, len(ascii_uppercase))
    return (_format_column(quotient - 1) if quotient else "") + ascii_uppercase[remainder]


def _render_relationships(kind: str, targets: Sequence[str]) -> str:
    elements = (
        f'<Relationship Id="rId{n}" Type="{_RELATIONSHIPS_URI}/{kind}" Target="{t}"/>'
        for n, t in enumerate(targets, 1)
    )
    namespace = f"{_SCHEMAS_URI}/package/2006/relationships"
    return f'{XML_DECLARATION}<Relationships xmlns="{namespace}">{"".join(elements)}</Relationships>'


def _render_cell(reference: str, value: str | float) -> str:
    if isinstance(value, bool):
        return f'<c r="{reference}" t="b"><v>{value:d}</v></c>'
    if not isinstance(value, str):
        return f'<c r="{reference}"><v>{value}</v></c>'
    # Excel reads _x0041_ as "A" unless it is split across two runs.
    parts = [f'<t xml:space="preserve">{escape_xml(part)}</t>' for part in _ESCAPE_SPLIT_POINT.split(value)]
    text = parts[0] if len(parts) == 1 else "".join(f"<r>{part}</r>" for part in parts)
    return f'<c r="{reference}" t="inlineStr"><is>{text}</is></c>'
