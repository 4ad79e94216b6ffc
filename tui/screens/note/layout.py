"""Lays out a structured note as lines of a fixed width."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from textual.content import Content

from engine.notes.content import NoteSection, NoteStatement
from engine.notes.store import Note, SignedBlock
from localization import _
from tui.widgets.wrapping import sanitize_inline, wrap_text

INDENT_WIDTH = 3  # the cursor, a bullet and a space
MIN_TEXT_WIDTH = 12
RISK_LINE_START = re.compile(r"^[^.“„]+\. |(?<=\S[”“]) ")
QUOTATION = re.compile(r"“[^“”„]*”|„[^“”„]*“")


class OutlineRow(NamedTuple):
    """A cursor position: a statement, or the clinician's text in `section` if `statement` is None."""

    section: NoteSection
    statement: NoteStatement | None = None

    @property
    def key(self) -> object:
        return self.section.id, self.statement and self.statement.key


def list_rows(sections: Sequence[NoteSection], editing_row: OutlineRow | None) -> list[OutlineRow]:
    """A section has a text row if it has text, has no statement, or is being written in."""
    rows = []
    for section in sections:
        rows += [OutlineRow(section, statement) for statement in section.statements]
        text_row = OutlineRow(section)
        if section.text or not section.statements or (editing_row and editing_row.key == text_row.key):
            rows.append(text_row)
    return rows


def render_heading(section: NoteSection) -> Content:
    style = "bold $warning" if any(s.kind == "risk" for s in section.included_statements) else "bold $primary"
    return Content.styled(f" {sanitize_inline(section.heading.upper())}", style)


def measure_citation_width(sections: Sequence[NoteSection]) -> int:
    return max((cell_len(s.citation) + 2 for section in sections for s in section.statements), default=0)


def render_row(row: OutlineRow, width: int, citation_width: int, placeholder: str) -> list[Content]:
    """Return lines that leave one of `width` cells for the cursor."""
    text_width = max(MIN_TEXT_WIDTH, width - INDENT_WIDTH - citation_width)
    statement, bullet = row.statement, Content(" ")
    if statement is None and row.section.text:
        lines = wrap_paragraphs(row.section.text.strip(), text_width)
    elif statement is None:
        lines = wrap_paragraphs(placeholder, text_width, "italic $muted")
    elif not statement.text:
        bullet = Content.styled("✗", "$muted")
        removed = Content(sanitize_inline(statement.draft_text)).truncate(text_width, ellipsis=True)
        lines = [removed.stylize("strike $muted")]
    else:
        bullet = Content.styled("✎", "$accent") if statement.is_edited else Content.styled("•", "$muted")
        lines = list(_wrap_statement(statement, text_width))
    citation = Content.styled((statement.citation if statement else "").rjust(citation_width), "$muted")
    return [
        Content.assemble(
            " " if index else bullet,
            " ",
            line.truncate(text_width, pad=True),
            " " * citation_width if index else citation,
        )
        for index, line in enumerate(lines)
    ]


def render_signed_blocks(blocks: Sequence[SignedBlock], width: int) -> Iterator[Content]:
    for block in blocks:
        yield Content()
        yield from (" " + line for line in wrap_paragraphs(block.caption, width - 1, "bold $success"))
        lines = wrap_paragraphs(block.text, width - INDENT_WIDTH) if block.text else []
        yield from (" " * INDENT_WIDTH + line for line in lines)


def wrap_paragraphs(text: str, width: int, style: str = "") -> list[Content]:
    return [
        Content.styled(paragraph[start:end].rstrip(), style)
        for paragraph in map(sanitize_inline, text.split("\n"))
        for start, end in wrap_text(paragraph, max(MIN_TEXT_WIDTH, width))
    ]


def get_placeholder(section: NoteSection, note: Note) -> str:
    """Every template gives its first section to risk."""
    if note.finalised:
        return "—"
    sections = note.list_sections()
    if section.id == sections[0].id and any(other.statements for other in sections):
        return _("Yours to write. The draft can miss what was said about risk.")
    return _("Yours to write.")


def _wrap_statement(statement: NoteStatement, width: int) -> Iterator[Content]:
    """Color the lead-ins of quotations. In a risk finding, each speaker begins a line."""
    text, is_risk = sanitize_inline(statement.text), statement.kind == "risk"
    content, position = Content(text), 0
    for match in QUOTATION.finditer(text):
        content = content.stylize("$warning" if is_risk else "$secondary", position, match.start())
        position = match.end()
    breaks = [0, *(match.end() for match in RISK_LINE_START.finditer(text) if is_risk)]
    for first, last in zip(breaks, [*breaks[1:], len(text)], strict=True):
        yield from (content[first + start : first + end] for start, end in wrap_text(text[first:last], width))
