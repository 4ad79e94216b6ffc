"""Parses a codebook: a CSV or XLSX table with a row for each code."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from string import ascii_lowercase

from engine.coding.codebook import Code, Codebook, CodingUnit, Scheme
from engine.core.errors import UserError
from engine.core.session import Role
from engine.transcripts.columns import Row, get_cell
from engine.transcripts.headings import fold_heading
from engine.transcripts.loader import read_tables
from engine.transcripts.speaker_labels import parse_role
from localization import N_

MAX_NAME_CHARS = 60
MAX_CODE_COUNT = 500
KEYS = (*"1234567890", *ascii_lowercase)
_HEADINGS = {
    "code": "code kode codename",
    "scheme": "scheme group schema gruppe category kategorie",
    "unit": "unit einheit",
    "role": "role rolle speaker sprecher",
    "key": "key shortcut taste",
    "definition": "definition description beschreibung",
}
_FIELD_BY_HEADING = {heading: name for name, headings in _HEADINGS.items() for heading in headings.split()}
_UNITS: dict[str, CodingUnit] = {
    **dict.fromkeys(("utterance", "turn", "äusserung", "aeusserung"), "utterance"),
    **dict.fromkeys(("span", "passage", "textstelle"), "span"),
}
_ANY_ROLE = ("", "any", "all", "both", "alle", "beide")


@dataclass(frozen=True)
class _CodeRow:
    number: int
    scheme: str
    unit: CodingUnit
    role: Role | None
    code: Code

    def shares_role_with(self, other: "_CodeRow") -> bool:
        return None in (self.role, other.role) or self.role == other.role


def read_codebook(path: Path) -> Codebook:
    """Raise UserError with the file name, row number and cause of the first fault."""
    (number, header), *body = _read_numbered_rows(path)
    rows: list[_CodeRow] = []
    try:
        columns = _map_columns(header)
        for number, row in body:
            if any(row[len(header) :]):
                raise UserError(
                    "It has more cells than the heading. Put text with a comma in quotation marks."
                )
            cells = {name: get_cell(row, columns.get(name)) for name in _HEADINGS}
            rows.append(_parse_row(number, cells, rows, has_scheme_column="scheme" in columns))
            _check_conflicts(rows[-1], rows[:-1])
        if not rows:
            raise UserError("No code follows the heading. Add a row for each code.")
    except UserError as error:
        raise UserError(
            "{file}, row {row}: {cause}", file=path.name, row=str(number), cause=error.message
        ) from None
    codes_by_scheme: dict[tuple[str, CodingUnit, Role | None], list[Code]] = defaultdict(list)
    for code_row in _assign_keys(rows):
        codes_by_scheme[code_row.scheme, code_row.unit, code_row.role].append(code_row.code)
    return Codebook(tuple(Scheme(*attributes, tuple(codes)) for attributes, codes in codes_by_scheme.items()))


def _read_numbered_rows(path: Path) -> list[tuple[int, Row]]:
    """Return the header, which may follow title rows, and the non-empty rows below it."""
    tables = (rows for rows in read_tables(path) if any(map(_is_header, rows)))
    if not (rows := next(tables, None)):
        raise UserError("{file} has no heading row with the column code. Add one.", file=path.name)
    if path.suffix.lower() == ".xlsx" and next(tables, None):
        raise UserError("{file} has codes on several sheets. Put them on one.", file=path.name)
    header_number, header = next(pair for pair in enumerate(rows, 1) if _is_header(pair[1]))
    body = enumerate(rows[header_number:], header_number + 1)
    return [(header_number, header), *((number, row) for number, row in body if any(row) and row != header)]


def _is_header(row: Row) -> bool:
    return any(_FIELD_BY_HEADING.get(fold_heading(cell)) == "code" for cell in row)


def _map_columns(header: Row) -> dict[str, int]:
    """Other columns, such as examples, are ignored unless their heading resembles that of an absent one."""
    columns: dict[str, int] = {}
    for column, heading in enumerate(header):
        if (name := _FIELD_BY_HEADING.get(fold_heading(heading))) and columns.setdefault(
            name, column
        ) != column:
            raise UserError("Two columns give the {name}. Rename or delete one.", name=name)
    absent_headings = [heading for heading, name in _FIELD_BY_HEADING.items() if name not in columns]
    for heading in header:
        if matches := get_close_matches(fold_heading(heading), absent_headings, 1, 0.75):
            raise UserError(
                "The heading “{heading}” is unknown. Rename it to {name}, or to something clearly different.",
                heading=heading,
                name=_FIELD_BY_HEADING[matches[0]],
            )
    return columns


def _parse_row(
    number: int, cells: dict[str, str], previous_rows: Sequence[_CodeRow], *, has_scheme_column: bool
) -> _CodeRow:
    """An empty scheme continues the one above, as in merged cells, and so do its unit and role."""
    if not cells["code"]:
        raise UserError("The code is missing. Fill it in, or delete the row.")
    if max(len(cells["code"]), len(cells["scheme"])) > MAX_NAME_CHARS:
        raise UserError("A name has more than {count} characters. Shorten it.", count=str(MAX_NAME_CHARS))
    if len(previous_rows) == MAX_CODE_COUNT:
        raise UserError("A codebook can have {count} codes. Remove some.", count=str(MAX_CODE_COUNT))
    if (key := cells["key"].lower().removesuffix(".0")) not in ("", *KEYS):  # pandas writes 1.0
        raise UserError("The key must be one digit or one letter from a to z, or be empty.")
    if not (unit := _UNITS.get(cells["unit"].casefold() or "utterance")):
        raise UserError("The unit must be utterance or span.")
    role = parse_role(cells["role"])
    if role is None and cells["role"].casefold() not in _ANY_ROLE:
        raise UserError("The role must be therapist, patient, other or any.")
    scheme = cells["scheme"]
    if not has_scheme_column:
        scheme = " ".join(filter(None, [role, "spans" if unit == "span" else "codes"]))
    elif not scheme and not previous_rows:
        raise UserError("The scheme is missing. Fill it in, or delete its column.")
    scheme = scheme or previous_rows[-1].scheme
    if first := next((row for row in previous_rows if _fold_name(row.scheme) == _fold_name(scheme)), None):
        scheme, unit, role = (
            first.scheme,
            unit if cells["unit"] else first.unit,
            role if cells["role"] else first.role,
        )
    return _CodeRow(number, scheme, unit, role, Code(cells["code"], key, cells["definition"]))


def _fold_name(name: str) -> str:
    """Other punctuation is significant, as in the codes R+ and R-."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _check_conflicts(row: _CodeRow, previous_rows: Sequence[_CodeRow]) -> None:
    for other in previous_rows:
        if other.scheme == row.scheme and (other.unit, other.role) != (row.unit, row.role):
            message = N_("Its unit or role differs from row {row} of the same scheme. Use two schemes.")
        elif other.scheme == row.scheme and _fold_name(other.code.name) == _fold_name(row.code.name):
            message = N_("It repeats the code of row {row}. Rename or delete one.")
        elif row.code.key and other.code.key == row.code.key and row.shares_role_with(other):
            message = N_("Its key is taken by row {row}. Choose another, or leave it empty.")
        else:
            continue
        raise UserError(message, row=str(other.number))


def _assign_keys(rows: list[_CodeRow]) -> Iterator[_CodeRow]:
    keyed_rows = [row for row in rows if row.code.key]
    for row in rows:
        if not row.code.key:
            used_keys = {other.code.key for other in keyed_rows if row.shares_role_with(other)}
            key = next((key for key in KEYS if key not in used_keys), "")
            keyed_rows.append(row := replace(row, code=Code(row.code.name, key, row.code.definition)))
        yield row
