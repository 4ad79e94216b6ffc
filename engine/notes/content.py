"""The stored structure of a note: the clinician's edits, and the content that results from them."""

from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from engine.core.sanitization import sanitize_text
from engine.notes.anchors import Anchor
from engine.notes.statements import StatementKind
from engine.notes.template import Template


class NoteStatement(Struct, frozen=True):
    text: str  # empty if the clinician removed the statement
    kind: StatementKind
    citation: str  # a timestamp or turn number; empty if the cited text was removed
    passages: tuple[Anchor, ...]  # the cited text
    draft_text: str
    sources: tuple[Anchor, ...]  # with `draft_text`, identifies the statement in a later draft

    @property
    def is_edited(self) -> bool:
        return self.text != self.draft_text

    @property
    def key(self) -> tuple[str, tuple[Anchor, ...]]:
        return self.draft_text, self.sources


class NoteSection(Struct, frozen=True):
    id: str
    heading: str
    text: str = ""  # written by the clinician
    statements: tuple[NoteStatement, ...] = ()

    @property
    def included_statements(self) -> list[NoteStatement]:
        return [statement for statement in self.statements if statement.text.strip()]

    @property
    def is_empty(self) -> bool:
        return not (self.text.strip() or self.included_statements)


class NoteContent(Struct, frozen=True):
    template: str
    model: str | None  # the language model that wrote the prose
    header: tuple[str, ...]  # the title line and the lines below it
    sections: tuple[NoteSection, ...]


class NoteEdits(Struct, frozen=True):
    """All input of the clinician. It includes the template, whose file may be changed or deleted later."""

    template: Template
    sections: tuple[NoteSection, ...] = ()  # those with text, without statements
    statements: tuple[NoteStatement, ...] = ()  # the edited and removed ones

    def replace_section_text(self, section: NoteSection, text: str) -> Self:
        others = tuple(other for other in self.sections if other.id != section.id)
        edited = (NoteSection(section.id, section.heading, sanitize_text(text)),) if text.strip() else ()
        return replace(self, sections=tuple(sorted(others + edited, key=lambda each: each.id)))

    def replace_statement_text(self, statement: NoteStatement, text: str) -> Self:
        """An empty `text` removes the statement; its `draft_text` reverts the edit."""
        by_key = {other.key: other for other in self.statements}
        by_key[statement.key] = replace(statement, text=sanitize_text(text).replace("\n", " ").strip())
        return replace(self, statements=tuple(each for each in by_key.values() if each.is_edited))
