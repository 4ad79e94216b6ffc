"""The intermediate representation between the container readers and the turn parser."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.core.sanitization import sanitize_text
from engine.core.session import LabelField, Role
from engine.transcripts.parsed_session import TableMetadata
from localization import N_, NN_

MAX_LINE_COUNT = 1_000_000
_WIDE_WHITESPACE = re.compile(r"\s{2,}|\t")
_SPACE = re.compile(r"[^\S\t]")
_ANSI_COLOR = re.compile(r"\x1b\[[0-9;]*m")


class Line(Struct, gc=False):
    """A Struct, because the parser copies each line several times, and `dataclasses.replace` is slow."""

    text: str
    number: int  # of the line, paragraph or row in the file, for warnings
    starts_paragraph: bool = True
    speaker: str | None = None  # set by the container; "" if it marks the speaker as unknown
    role: Role | None = None
    start: float | None = None
    end: float | None = None
    is_table_row: bool = False  # a table row is never merged with another line
    labels: tuple[tuple[LabelField, str], ...] = ()  # from a table's label columns

    @property
    def is_speech(self) -> bool:
        """Whether the container's metadata identifies the line as speech, and not as a title or header."""
        return self.is_table_row or self.start is not None or self.end is not None or self.speaker is not None


@dataclass(slots=True)
class RawTranscript:
    lines: list[Line]
    warnings: list[UserMessage] = field(default_factory=list)
    language: str | None = None
    table: TableMetadata = field(default_factory=TableMetadata)


def normalize_line(text: str) -> str:
    """Sanitize `text` and normalize whitespace. A wider gap becomes a tab, since it may delimit a label."""
    if text.isprintable() and "  " not in text:  # no control character, and no whitespace but single spaces
        return unicodedata.normalize("NFC", text).strip()
    text = unicodedata.normalize("NFC", sanitize_text(_ANSI_COLOR.sub("", text))).replace("\u200b", "")
    return _SPACE.sub(" ", _WIDE_WHITESPACE.sub("\t", text.strip()))


def split_lines(text: str, paragraph_number: int | None = None) -> Iterator[Line]:
    """Yield the non-blank lines of `text`. `paragraph_number` overrides their line numbers."""
    raw_lines = text.splitlines()
    check_line_count(len(raw_lines))
    starts_paragraph = True
    for index, raw in enumerate(raw_lines, 1):
        if content := normalize_line(raw):
            yield Line(content, paragraph_number or index, starts_paragraph)
        starts_paragraph = not content


def check_line_count(line_count: int) -> None:
    if line_count > MAX_LINE_COUNT:
        raise UserError(
            "the file has more than {max_line_count:,} lines or rows. Split it into several files.",
            max_line_count=MAX_LINE_COUNT,
        )


def build_client_warnings(client: str, clients: Sequence[str]) -> list[UserMessage]:
    """Return a warning that gives the position of `client` if the file contains several `clients`."""
    number = clients.index(client) + 1
    return (
        [
            UserMessage(
                "This session is of client {number} of {count} in its file. Check whom it is filed under.",
                number=number,
                count=len(clients),
            )
        ]
        if clients[1:]
        else []
    )


def format_locations(numbers: Sequence[int], unit: str = "line") -> str:
    """Format `numbers` as "lines 2, 5". Warnings give locations and never quote text."""
    distinct = list(dict.fromkeys(numbers))
    listed = ", ".join(map(str, distinct[:8]))
    if len(distinct) > 8:
        listed = N_("{numbers} and {count} more", numbers=listed, count=len(distinct) - 8)
    return {
        "column": NN_("column {numbers}", "columns {numbers}", len(distinct), numbers=listed),
        "line": NN_("line {numbers}", "lines {numbers}", len(distinct), numbers=listed),
        "paragraph": NN_("paragraph {numbers}", "paragraphs {numbers}", len(distinct), numbers=listed),
        "row": NN_("row {numbers}", "rows {numbers}", len(distinct), numbers=listed),
        "sheet": NN_("sheet {numbers}", "sheets {numbers}", len(distinct), numbers=listed),
        "tier": NN_("tier {numbers}", "tiers {numbers}", len(distinct), numbers=listed),
    }[unit]
