"""A stored note's state and its text by section, for features that read a note. They log no view."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct, json

from engine.notes.content import NoteSection
from engine.notes.rendering import render_section
from engine.notes.store import Addendum, Note, Signature, load_current_note, load_note
from engine.vault import SessionInfo, Vault
from engine.vault.document_types import define_json_document
from engine.vault.kinds import DocumentKind

NoteState = Literal["none", "draft", "signed"]


class SectionTexts(NamedTuple):
    state: NoteState
    texts: dict[str, str]  # by section id, such as "assessment" or "plan"; empty sections are omitted


class _NoteText(Struct):
    text: str


_text_decoder = json.Decoder(_NoteText)  # skips the edits, which cost far more to decode


class _WrittenSections(Struct):
    sections: tuple[NoteSection, ...] = ()


class SavedNote(Struct):
    """The fields of a stored `Note` that views across sessions need. Decoding skips the costly others."""

    text: str
    finalised: Signature | None = None
    addenda: tuple[Addendum, ...] = ()
    edits: _WrittenSections | None = None

    @property
    def state(self) -> NoteState:
        return "signed" if self.finalised else "draft"

    @property
    def text_with_addenda(self) -> str:
        return "\n".join([self.text, *(addendum.text for addendum in self.addenda)])


_SAVED_NOTE_DOCUMENT = define_json_document(DocumentKind.NOTE, SavedNote)


def load_saved_notes(vault: Vault, sessions: Sequence[SessionInfo]) -> list[tuple[SessionInfo, SavedNote]]:
    """Return the notes as last saved, in the order of `sessions`. Blank ones are omitted."""
    stored = vault.documents.load_many([info.id for info in sessions], _SAVED_NOTE_DOCUMENT)
    return [(info, note) for info in sessions if (note := stored.get(info.id)) and note.text.strip()]


def get_note_state(vault: Vault, session_id: str) -> NoteState:
    """Does not load the transcript. A draft that was never edited is not stored: its state is "none"."""
    return classify_note(load_note(vault, session_id))


def load_note_states(vault: Vault) -> dict[str, NoteState]:
    """Return the state by session id, for the sessions with a stored note.

    Signed notes are not decoded: only a signature or an addendum adds a second document part.
    """
    kind = DocumentKind.NOTE.record_kind
    states: dict[str, NoteState] = {}
    with vault.database.read_transaction() as reader:
        query = "SELECT owner, count(*), min(part) FROM records WHERE kind = ? GROUP BY owner"
        for session_id, part_count, part in reader.db.execute(query, (kind,)).fetchall():
            if part_count > 1:
                states[session_id] = "signed"
            else:
                text = _text_decoder.decode(reader.get_part(session_id, kind, part) or b"").text
                states[session_id] = classify_note(Note(text=text))
    return states


def load_section_texts(vault: Vault, session_id: str, *, signals: bool | None = None) -> SectionTexts:
    """A plain-text note is split at its headings; the id of the text before the first one is ""."""
    note = load_current_note(vault, session_id, signals=signals)
    texts: dict[str, str] = {}
    for section in note.list_sections() if note else ():
        if text := render_section(section, citations=False):
            texts[section.id] = f"{texts.get(section.id, '')}\n{text}".strip()
    return SectionTexts(classify_note(note), texts)


def classify_note(note: Note | None) -> NoteState:
    return "none" if note is None or note.is_blank else "signed" if note.finalised else "draft"
