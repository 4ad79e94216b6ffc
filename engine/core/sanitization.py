"""Removal of terminal control and bidirectional characters from stored and displayed text."""

import re

_LINE_BREAKS = re.compile("\r\n?|[\v\f\x85\u2028\u2029]")
_UNSAFE_CHARACTERS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)


def sanitize_text(text: str) -> str:
    """Return `text` without control and bidi characters. Tabs are kept; all line breaks become LF."""
    return _UNSAFE_CHARACTERS.sub("", _LINE_BREAKS.sub("\n", text))


def collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def sanitize_line(text: str) -> str:
    """Return `text` sanitized, as one line with single spaces."""
    return collapse_whitespace(sanitize_text(text))


def mask_unsafe_characters(text: str) -> str:
    """Replace each control and bidi character with a space, which preserves offsets into `text`."""
    return _UNSAFE_CHARACTERS.sub(" ", text)


def escape_csv_formula(cell: str) -> str:
    """Prefix `cell` with an apostrophe if a spreadsheet could evaluate it as a formula.

    A leading apostrophe is also escaped, so removing one restores the original text.
    """
    return f"'{cell}" if cell.startswith(tuple("=+-@'")) or cell[:1].isspace() else cell
