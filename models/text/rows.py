"""Reads the JSONL rows of any task, for training and evaluation."""

import gzip
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from models.errors import ModelError

NonBlankText = Annotated[str, Meta(pattern=r"\S", max_length=100_000)]
DatasetSplits = tuple[list[Any], list[Any]]  # training rows and dev rows


def read_rows[Row: Struct](path: Path, row_type: type[Row], labels: tuple[str, ...]) -> list[Row]:
    rows = []
    open_file = gzip.open if path.suffix == ".gz" else open
    try:
        with open_file(path, "rt", encoding="utf-8-sig") as lines:
            for line_number, line in enumerate(lines, 1):
                if line.strip():
                    rows.append(parse_row(line, row_type, labels, f"{path.name}, line {line_number}"))
    except (UnicodeError, gzip.BadGzipFile, EOFError):
        raise ModelError("{name} is not JSONL in UTF-8. Save it in that encoding.", name=path.name) from None
    if not rows:
        raise ModelError("{name} holds no rows. Write one JSON object a line.", name=path.name)
    return rows


def parse_row[Row: Struct](line: str, row_type: type[Row], labels: tuple[str, ...], location: str) -> Row:
    try:
        row = msgspec.json.decode(line, type=row_type, strict=False)  # pandas writes an offset as 10.0
    except (msgspec.DecodeError, RecursionError) as error:
        raise ModelError(
            "{location}: {error}. The format is in docs/train.md.", location=location, error=error
        ) from None
    _reject_misspelled_fields(msgspec.json.decode(line), row, location)
    for labeled in getattr(row, "spans", [row]):
        if getattr(labeled, "label", None) not in (None, *labels):
            raise ModelError(
                "{location}: unknown label. Use one of: {names}.", location=location, names=", ".join(labels)
            )
    return row


def _reject_misspelled_fields(raw: Any, decoded: Any, location: str) -> None:
    """Unknown fields are allowed, but one that resembles an absent field would lose a label silently."""
    if isinstance(decoded, list | tuple) and isinstance(raw, list):
        for raw_item, item in zip(raw, decoded, strict=True):
            _reject_misspelled_fields(raw_item, item, location)
    elif isinstance(decoded, Struct) and isinstance(raw, dict):
        attributes = dict(zip(decoded.__struct_encode_fields__, decoded.__struct_fields__, strict=True))
        absent_fields = [name for name in attributes if raw.get(name) is None]
        for name, value in raw.items():
            if name in attributes:
                _reject_misspelled_fields(value, getattr(decoded, attributes[name]), location)
            elif value is not None and (
                matches := get_close_matches(name.casefold(), absent_fields, 1, 0.85)
            ):
                raise ModelError(
                    "{location}: unknown field {name!r}. Rename it to {suggestion!r}.",
                    location=location,
                    name=name,
                    suggestion=matches[0],
                )
