"""Storage of notes. A draft is mutable; a finalized note is append-only, through addenda."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace

from engine.core.errors import UserError
from engine.core.sanitization import sanitize_text
from engine.core.settings import load_settings
from engine.notes.composition import NoteComposer, load_composer
from engine.notes.content import NoteContent, NoteEdits, NoteSection
from engine.notes.localization import get_note_strings
from engine.notes.rendering import parse_sections, render_content
from engine.notes.versions import NoteVersion, decode_versions, encode_version, is_conflict
from engine.vault import Vault
from engine.vault.document_types import define_json_document
from engine.vault.documents import DocumentVersion
from engine.vault.kinds import DocumentKind
from localization import NN_, format_datetime, use_language

MAX_NOTE_CHARS = 1_000_000

type NoteSource = NoteEdits | str  # what the clinician changes


class Signature(Struct, frozen=True):
    user: str
    time: datetime

    def format_line(self, template: str, language: str) -> str:
        with use_language(language):
            return template.format(user=self.user, time=format_datetime(self.time))


class Addendum(Struct, frozen=True):
    text: str
    signature: Signature


class SignedBlock(NamedTuple):
    caption: str  # names the signer and the time
    text: str = ""


class Note(Struct, frozen=True, kw_only=True):
    """A note is plain `text`, or has `edits`. Then `text` is their rendering at the last save."""

    version: int = 1
    text: str
    language: str | None = None
    finalised: Signature | None = None
    addenda: tuple[Addendum, ...] = ()
    edits: NoteEdits | None = None
    content: NoteContent | None = None  # stored only with the signature; see `load_current_note`

    @property
    def source(self) -> NoteSource:
        return self.edits or self.text

    @property
    def is_blank(self) -> bool:
        return not self.text.strip()

    def list_sections(self) -> list[NoteSection]:
        return list(self.content.sections) if self.content else parse_sections(self.text)

    @property
    def full_text(self) -> str:
        blocks = [f"{block.caption}\n{block.text}".rstrip() for block in self.list_signed_blocks()]
        return "\n\n".join([self.text.rstrip(), *blocks]) if blocks else self.text

    def list_signed_blocks(self) -> list[SignedBlock]:
        """Return the signature and the addenda."""
        if not self.finalised:
            return []
        strings = get_note_strings(self.language)
        return [
            SignedBlock(self.finalised.format_line(strings.finalized, strings.language)),
            *(
                SignedBlock(addendum.signature.format_line(strings.addendum, strings.language), addendum.text)
                for addendum in self.addenda
            ),
        ]


HISTORY_KINDS = {
    DocumentKind.NOTE: DocumentKind.NOTE_HISTORY,
    DocumentKind.PRIVATE_NOTE: DocumentKind.PRIVATE_NOTE_HISTORY,
}
NOTE_DOCUMENTS = {kind: define_json_document(kind, Note) for kind in HISTORY_KINDS}


class SaveResult(NamedTuple):
    note: Note  # as stored after the call
    conflict: bool  # the stored source differed from `base`; `list_versions` has both


class NoteConflictError(UserError):
    """The stored text is not the one that the caller expected."""


def load_note(vault: Vault, session_id: str, kind: DocumentKind = DocumentKind.NOTE) -> Note | None:
    return vault.documents.load(session_id, NOTE_DOCUMENTS[kind])


def load_notes(
    vault: Vault, session_ids: Iterable[str], kind: DocumentKind = DocumentKind.NOTE
) -> dict[str, Note]:
    """Return the notes as last saved, in the order of `session_ids`. Blank ones are omitted."""
    notes = vault.documents.load_many(session_ids, NOTE_DOCUMENTS[kind])
    return {session_id: note for session_id, note in notes.items() if not note.is_blank}


def compose_note(composer: NoteComposer, edits: NoteEdits) -> Note:
    content = composer.compose_content(edits)
    return Note(text=sanitize_text(render_content(content)), edits=edits, content=content)


def load_current_note(vault: Vault, session_id: str, *, signals: bool | None = None) -> Note | None:
    """Return the note, or None if it is blank. An unsigned note includes the latest review decisions.

    `signals` defaults to the saved setting.
    """
    note = load_note(vault, session_id)
    if note and note.edits and not note.finalised:
        signals = load_settings().signals if signals is None else signals
        return compose_note(load_composer(vault, session_id, signals=signals), note.edits)
    return note if note and not note.is_blank else None


def load_note_text(vault: Vault, session_id: str) -> str | None:
    """Return the current note with its signature and addenda, or None if it is blank."""
    note = load_current_note(vault, session_id)
    return note.full_text if note else None


def load_private_note_text(vault: Vault, session_id: str) -> str | None:
    note = load_note(vault, session_id, DocumentKind.PRIVATE_NOTE)
    return note.text if note and note.text.strip() else None


def is_finalized(vault: Vault, session_id: str) -> bool:
    note = load_note(vault, session_id)
    return bool(note and note.finalised)


def list_versions(vault: Vault, session_id: str, kind: DocumentKind = DocumentKind.NOTE) -> list[NoteVersion]:
    """Return all saved texts without signatures and addenda: the current one, then newest first."""
    with vault.database.hold_write_lock():
        if (current := _load_current_version(vault, session_id, kind)) is None:
            return []
        deltas = [version.data for version in vault.documents.list_versions(session_id, HISTORY_KINDS[kind])]
    return decode_versions(current, deltas)


def list_note_records(vault: Vault, session_id: str) -> list[dict[str, object]]:
    """Return the note as saved, signed and amended, for export. `edits` would reveal removed statements."""
    current, records = load_current_note(vault, session_id), []
    for part in vault.documents.list_versions(session_id, DocumentKind.NOTE):
        fields = asdict(NOTE_DOCUMENTS[DocumentKind.NOTE].decode(part.data))
        del fields["edits"], fields["content"]
        records.append(
            {"time": part.time, "user": part.user, "note": fields | {"text": current.text if current else ""}}
        )
    return records


def has_conflict(vault: Vault, session_id: str, kind: DocumentKind = DocumentKind.NOTE) -> bool:
    """Return True if the most recent save conflicted with another."""
    newest = vault.documents.get(session_id, HISTORY_KINDS[kind])
    return newest is not None and is_conflict(newest)


def save_draft(
    vault: Vault, session_id: str, draft: Note | str, *, base: NoteSource | None = None
) -> SaveResult:
    """`draft` is plain text or a result of `compose_note`; `base` is the source that it was edited from.

    A `base` of None skips conflict detection. In a conflict, `draft` replaces an unsigned note. If the note
    was finalized, `draft` is stored only as a version.
    """
    note = Note(text=draft) if isinstance(draft, str) else draft
    return save_note(vault, session_id, DocumentKind.NOTE, note, base)


def save_private_note(vault: Vault, session_id: str, text: str, *, base: str | None = None) -> SaveResult:
    """See `save_draft` for `base`."""
    return save_note(vault, session_id, DocumentKind.PRIVATE_NOTE, Note(text=text), base)


def finalize_note(
    vault: Vault, session_id: str, *, expected_text: str | None = None, signals: bool = True
) -> Note:
    """Sign the note and freeze its content. Raise NoteConflictError if `expected_text` is not its text.

    Raise UserError if a risk finding is unread, unless `signals` is False, which hides all findings.
    """
    with vault.database.hold_write_lock():
        note = load_current_note(vault, session_id, signals=signals)
        if note and expected_text not in (None, note.text):
            raise NoteConflictError("This note has changed since you read it. Read it, then finalise it.")
        if note is None or (note.content and all(section.is_empty for section in note.content.sections)):
            raise UserError("The note is empty. Write it first.")
        if note.finalised:
            raise NoteConflictError("This note is already finalised. Add an addendum instead.")
        info = vault.sessions.get_info(session_id)
        if signals and info.open_risk_findings:
            raise UserError(
                "This session has {findings}. Open its review, confirm or dismiss each finding, then "
                "finalise the note.",
                findings=NN_(
                    "{count:,} unread risk finding", "{count:,} unread risk findings", info.open_risk_findings
                ),
            )
        saved = save_draft(vault, session_id, note).note
        signed = replace(
            saved,
            language=(note.edits and note.edits.template.language) or info.language,
            finalised=_create_signature(vault),
            content=note.content and _drop_removed_statements(note.content),
        )
        return _update_note(vault, session_id, lambda _: signed)


def add_addendum(vault: Vault, session_id: str, text: str) -> Note:
    def append_addendum(note: Note | None) -> Note:
        if note is None or not note.finalised:
            raise UserError("This note is still a draft. Edit it instead.")
        if not (stripped := _validate_text(text).strip()):
            raise UserError("The addendum is empty. Write it first.")
        return replace(note, addenda=(*note.addenda, Addendum(stripped, _create_signature(vault))))

    return _update_note(vault, session_id, append_addendum)


def _drop_removed_statements(content: NoteContent) -> NoteContent:
    sections = (replace(s, statements=tuple(s.included_statements)) for s in content.sections)
    return replace(content, sections=tuple(sections))


def _update_note(vault: Vault, session_id: str, transform: Callable[[Note | None], Note]) -> Note:
    """`transform` must not change `Note.text` or `Note.edits`, on which the version deltas are based."""
    return vault.documents.modify(session_id, NOTE_DOCUMENTS[DocumentKind.NOTE], transform, keep_history=True)


def save_note(
    vault: Vault, session_id: str, kind: DocumentKind, draft: Note, base: NoteSource | None
) -> SaveResult:
    """See `save_draft`."""
    note, history_kind = Note(text=_validate_text(draft.text), edits=draft.edits), HISTORY_KINDS[kind]
    data = NOTE_DOCUMENTS[kind].encode(note)
    with vault.database.hold_write_lock():
        stored, previous = load_note(vault, session_id, kind), _load_current_version(vault, session_id, kind)
        conflict, history = False, {}
        if stored and previous:
            if stored.finalised and base is None:
                raise UserError("This note is finalised. Add an addendum instead.")
            if stored.source == note.source and (stored.finalised or stored.text == note.text):
                return SaveResult(stored, conflict=False)
            if stored.finalised:
                time = _create_signature(vault).time
                delta = encode_version(data, previous.data, time, vault.user, conflict=True, detached=True)
                vault.documents.append(session_id, history_kind, delta)
                return SaveResult(stored, conflict=True)
            conflict = base is not None and stored.source not in (base, note.source)
            history[history_kind] = encode_version(
                previous.data, data, previous.time, previous.user, conflict=conflict
            )
        vault.documents.put(session_id, kind, data, append=history)
        return SaveResult(note, conflict)


def _load_current_version(vault: Vault, session_id: str, kind: DocumentKind) -> DocumentVersion | None:
    """Read the first document part: later parts only add the signature and addenda to the same text."""
    return next(iter(vault.documents.list_versions(session_id, kind)), None)


def _create_signature(vault: Vault) -> Signature:
    return Signature(vault.user, datetime.now().astimezone().replace(microsecond=0))


def _validate_text(text: str) -> str:
    if len(text) > MAX_NOTE_CHARS:
        raise UserError(
            "A note can hold {max_note_chars:,} characters. Shorten it, and it will be saved.",
            max_note_chars=MAX_NOTE_CHARS,
        )
    return sanitize_text(text)
