"""Version history of a note: a chain of reverse deltas in a separate document that is never exported."""

from datetime import datetime

import msgspec
from msgspec import Struct

from engine.core.diffs import Hunk, diff_text, patch_text
from engine.notes.content import NoteEdits
from engine.vault.documents import DocumentVersion


class NoteVersion(Struct, frozen=True):
    text: str
    time: datetime
    user: str
    conflict: bool = False  # a concurrent save displaced this text
    edits: NoteEdits | None = None  # None for plain text


class _VersionDelta(Struct, frozen=True, omit_defaults=True):
    hunk: Hunk[str]
    time: datetime
    user: str
    conflict: bool = False
    detached: bool = False  # never the note's text, so older deltas do not build on it
    edits_hunk: Hunk[str] | None = None  # applies to the JSON of the edits; None for plain text


class _StoredSource(Struct, frozen=True):
    """The base of a delta. `edits` stays encoded, so that a field added to `NoteEdits` shifts no offset."""

    text: str
    edits: msgspec.Raw = msgspec.Raw(b"null")

    @property
    def edits_json(self) -> str:
        return bytes(self.edits).decode()


def encode_version(
    data: bytes, current_data: bytes, time: datetime, user: str, *, conflict: bool, detached: bool = False
) -> bytes:
    """`data` is the encoded note of this version, `current_data` the one that is stored with the result."""
    source, current = (msgspec.json.decode(each, type=_StoredSource) for each in (data, current_data))
    edits_hunk = None if source.edits_json == "null" else diff_text(current.edits_json, source.edits_json)
    hunk = diff_text(current.text, source.text)
    return msgspec.json.encode(_VersionDelta(hunk, time, user, conflict, detached, edits_hunk))


def decode_versions(current: DocumentVersion, deltas: list[bytes]) -> list[NoteVersion]:
    """`deltas` are oldest first. The result is newest first, and begins with `current`."""
    source = msgspec.json.decode(current.data, type=_StoredSource)
    base_text, base_edits = source.text, source.edits_json
    versions = [NoteVersion(base_text, current.time, current.user, edits=_decode_edits(base_edits))]
    for data in reversed(deltas):
        delta = msgspec.json.decode(data, type=_VersionDelta)
        text = patch_text(base_text, delta.hunk)
        edits = patch_text(base_edits, delta.edits_hunk) if delta.edits_hunk else "null"
        versions.append(NoteVersion(text, delta.time, delta.user, delta.conflict, _decode_edits(edits)))
        if not delta.detached:
            base_text, base_edits = text, edits
    return versions


def is_conflict(data: bytes) -> bool:
    return msgspec.json.decode(data, type=_VersionDelta).conflict


def _decode_edits(edits_json: str) -> NoteEdits | None:
    edits: NoteEdits | None = msgspec.json.decode(edits_json, type=NoteEdits | None)
    return edits
