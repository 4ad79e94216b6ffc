"""A session's homework, which is read from its note, and the record of which items are done."""

import re
from typing import NamedTuple

from engine.notes import Note
from engine.notes.localization import ENGLISH, GERMAN
from engine.vault import SessionInfo, Vault
from engine.vault.document_types import COMPLETED_HOMEWORK_DOCUMENT

_PREFIXES = "|".join(re.escape(strings.homework_prefix.strip()) for strings in (ENGLISH, GERMAN))
_LINE_PATTERN = re.compile(rf"(?mi)^[ -]*(?:{_PREFIXES})(.*)\n?")


class HomeworkItem(NamedTuple):
    session: SessionInfo
    text: str  # identifies the item within its session
    is_signed: bool
    is_done: bool


def list_homework(vault: Vault, session: SessionInfo, note: Note) -> list[HomeworkItem]:
    """Return the agreements in `note.content`, then the lines that the clinician marked as homework."""
    sections = note.content.sections if note.content else ()
    texts = [s.text for section in sections for s in section.included_statements if s.kind == "agreement"]
    texts += (text.strip() for text in _LINE_PATTERN.findall(note.full_text))
    completed = vault.documents.load(session.id, COMPLETED_HOMEWORK_DOCUMENT) or []
    return [
        HomeworkItem(session, text, bool(note.finalised), text in completed)
        for text in dict.fromkeys(texts)
        if text
    ]


def remove_homework_lines(text: str) -> str:
    return _LINE_PATTERN.sub("", text)


def set_homework_done(vault: Vault, item: HomeworkItem, is_done: bool) -> None:
    def update_texts(completed: list[str] | None) -> list[str]:
        return [text for text in completed or () if text != item.text] + [item.text] * is_done

    vault.documents.modify(item.session.id, COMPLETED_HOMEWORK_DOCUMENT, update_texts)
