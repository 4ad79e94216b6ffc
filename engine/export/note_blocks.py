"""Converts a note to the paragraphs of a document."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from engine.core.sanitization import sanitize_text
from engine.notes import Note
from engine.notes.localization import get_note_strings
from engine.notes.rendering import group_statements, join_statements

BlockStyle = Literal["title", "detail", "heading", "statement", "paragraph", "signature"]


class NoteBlock(NamedTuple):
    style: BlockStyle
    text: str
    citation: str = ""


def iter_note_blocks(note: Note, language: str | None) -> Iterator[NoteBlock]:
    """Empty sections are omitted. `language` is the session's."""
    if note.content:
        title, *details = note.content.header
        yield NoteBlock("title", title)
        yield from (NoteBlock("detail", detail) for detail in details)
    if not note.finalised:
        strings = get_note_strings((note.edits and note.edits.template.language) or language)
        yield NoteBlock("signature", strings.unsigned)
    for section in note.list_sections():
        if section.heading and not section.is_empty:
            yield NoteBlock("heading", section.heading)
        for is_paragraph, statements in group_statements(
            section, is_prose=bool(note.content and note.content.model)
        ):
            if is_paragraph:
                yield NoteBlock("paragraph", sanitize_text(join_statements(statements)))
            else:
                yield NoteBlock("statement", sanitize_text(statements[0].text), statements[0].citation)
        yield from _iter_paragraphs(section.text)
    for block in note.list_signed_blocks():
        yield NoteBlock("signature", block.caption)
        yield from _iter_paragraphs(block.text)


def _iter_paragraphs(text: str) -> Iterator[NoteBlock]:
    return (NoteBlock("paragraph", part) for part in re.split(r"\n\s*\n", text.strip()) if part)
