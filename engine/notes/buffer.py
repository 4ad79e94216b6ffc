"""A note that is open for editing, with its unsaved changes."""

from engine.core.sanitization import sanitize_text
from engine.notes import store
from engine.notes.composition import NoteComposer, load_composer
from engine.notes.content import NoteEdits
from engine.notes.store import Note, NoteSource
from engine.notes.template import Template
from engine.notes.versions import NoteVersion
from engine.vault import Vault
from engine.vault.kinds import DocumentKind


class TextBuffer:
    """A plain-text note. `note` is what the user sees."""

    KIND = DocumentKind.PRIVATE_NOTE

    def __init__(self, vault: Vault, session_id: str) -> None:
        self.vault, self.session_id = vault, session_id
        self.has_conflict = store.has_conflict(vault, session_id, self.KIND)
        self.reload_note()

    @property
    def is_modified(self) -> bool:
        return self.note.source != self._saved_source

    def reload_note(self) -> None:
        """Discard unsaved changes."""
        stored = store.load_note(self.vault, self.session_id, self.KIND) or Note(text="")
        self.note = self._open_note(stored)
        self._base, self._saved_source = stored.source, self.note.source

    def set_source(self, source: NoteSource) -> None:
        assert isinstance(source, str)
        self.note = Note(text=source)

    def save_note(self) -> bool:
        """Return True in a conflict. If another window finalized the note, `note` becomes the signed one."""
        stored, conflict = store.save_note(self.vault, self.session_id, self.KIND, self.note, self._base)
        if stored.finalised:
            self.note = stored
        self._base, self._saved_source = stored.source, self.note.source
        self.has_conflict |= conflict
        return conflict

    def list_versions(self) -> list[NoteVersion]:
        return store.list_versions(self.vault, self.session_id, self.KIND)

    def _open_note(self, stored: Note) -> Note:
        return stored


class NoteBuffer(TextBuffer):
    """The clinical note. Without a stored one, it is the draft for `template`, stored at its first edit."""

    KIND = DocumentKind.NOTE
    composer: NoteComposer

    def __init__(self, vault: Vault, session_id: str, template: Template, *, signals: bool) -> None:
        self._default_template, self._signals = template, signals
        self.composer = load_composer(vault, session_id, signals=signals)
        super().__init__(vault, session_id)

    @property
    def is_stored(self) -> bool:
        return self._base == self._saved_source

    def set_source(self, source: NoteSource) -> None:
        self.note = (
            Note(text=source) if isinstance(source, str) else store.compose_note(self.composer, source)
        )

    def reload_draft(self) -> None:
        """Take in the current review decisions and prose. Unsaved changes are kept."""
        self.composer = load_composer(self.vault, self.session_id, signals=self._signals)
        if not self.note.finalised:
            self.set_source(self.note.source)

    def finalize_note(self, expected_text: str) -> None:
        """Sign the note, which must have no unsaved changes. In a conflict, reload it and raise."""
        try:
            with self.vault.database.hold_write_lock():
                if (stored := store.load_note(self.vault, self.session_id)) is None or stored.is_blank:
                    self.save_note()
                store.finalize_note(
                    self.vault,
                    self.session_id,
                    expected_text=sanitize_text(expected_text),
                    signals=self._signals,
                )
        finally:
            self.reload_draft()
            self.reload_note()

    def add_addendum(self, text: str) -> None:
        self.note = store.add_addendum(self.vault, self.session_id, text)

    def _open_note(self, stored: Note) -> Note:
        if stored.finalised or not (stored.edits or stored.is_blank):
            return stored
        return store.compose_note(self.composer, stored.edits or NoteEdits(self._default_template))
