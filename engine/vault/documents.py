"""Small named blobs that belong to a client, a session or the vault, and are erased with their owner."""

import datetime
from collections.abc import Callable, Iterable, Mapping

import msgspec
from msgspec import Struct

from engine.core.errors import UserError
from engine.vault.database import Database
from engine.vault.document_types import CONCEPT_EDITS_DOCUMENT, VOCABULARY_DOCUMENT, DocumentType
from engine.vault.kinds import AUDIO_DERIVED_KINDS, DOCUMENT_PREFIX, AnyRecordKind, DocumentKind, RecordKind
from engine.vault.records import VAULT_OWNER, RecordReader, Transaction
from engine.vault.session_info import SessionInfo

MAX_DOCUMENT_BYTES = 900 * 10**6  # SQLite's limit is 10**9


class DocumentVersion(Struct, frozen=True):
    data: bytes
    time: datetime.datetime
    user: str


class DocumentStore:
    """Methods that take a `DocumentType` work on values; those that take a `DocumentKind`, on bytes."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def load[T](self, owner: str | None, document: DocumentType[T]) -> T | None:
        """Return the newest version, decoded."""
        data = self.get(owner, document.kind)
        return document.decode(data) if data else None

    def load_many[T](self, owners: Iterable[str], document: DocumentType[T]) -> dict[str, T]:
        """Return the newest version of each of `owners` that has one, decoded, from one transaction."""
        kind = document.kind.record_kind
        with self._database.read_transaction() as reader:
            data_by_owner = {owner: _read_latest_version(reader, owner, kind) for owner in owners}
        return {owner: document.decode(data) for owner, data in data_by_owner.items() if data}

    def load_all[T](self, owner: str | None, document: DocumentType[T]) -> list[T]:
        """Return every version, decoded, oldest first."""
        return [document.decode(version.data) for version in self.list_versions(owner, document.kind)]

    def save[T](
        self,
        owner: str | None,
        document: DocumentType[T],
        value: T,
        *,
        keep_history: bool = False,
        append: Mapping[DocumentKind, bytes] | None = None,
    ) -> None:
        """Encode `value` and `put` it."""
        self.put(owner, document.kind, document.encode(value), keep_history=keep_history, append=append)

    def modify[T](
        self,
        owner: str | None,
        document: DocumentType[T],
        transform: Callable[[T | None], T],
        *,
        keep_history: bool = False,
    ) -> T:
        """Apply `transform` to the decoded value with the guarantees of `update`; return the stored value."""

        def transform_data(data: bytes | None) -> bytes:
            return document.encode(transform(document.decode(data) if data else None))

        return document.decode(self.update(owner, document.kind, transform_data, keep_history=keep_history))

    def get(self, owner: str | None, kind: DocumentKind) -> bytes | None:
        """Return the newest version, or None."""
        with self._database.read_transaction() as reader:
            return _read_latest_version(reader, owner or VAULT_OWNER, DocumentKind(kind).record_kind)

    def put(
        self,
        owner: str | None,
        kind: DocumentKind,
        data: bytes,
        *,
        keep_history: bool = False,
        append: Mapping[DocumentKind, bytes] | None = None,
    ) -> None:
        """`append` maps other kinds of the same owner to versions that are added in the same transaction."""
        if len(data) > MAX_DOCUMENT_BYTES:
            raise UserError(
                "The {kind} document exceeds the vault's limit of {max_document_megabytes} MB.",
                kind=kind,
                max_document_megabytes=MAX_DOCUMENT_BYTES // 10**6,
            )
        with self._database.write_transaction(
            DocumentKind(kind).save_action, *filter(None, [owner])
        ) as transaction:
            if owner:
                _require_owner(transaction, owner, kind)
            if not keep_history:
                transaction.delete(owner or VAULT_OWNER, DocumentKind(kind).record_kind)
            for added_kind, added_data in {kind: data, **(append or {})}.items():
                transaction.append(owner or VAULT_OWNER, DocumentKind(added_kind).record_kind, added_data)

    def update[T: bytes | None](
        self,
        owner: str | None,
        kind: DocumentKind,
        transform: Callable[[bytes | None], T],
        *,
        keep_history: bool = False,
    ) -> T:
        """Atomic read-modify-write across threads and processes. Returns the result of `transform`.

        `transform` receives the newest version, or None, and runs under the write lock. Nothing is written
        or logged if it raises, returns None or returns its argument.
        """
        with self._database.hold_write_lock():
            current = self.get(owner, kind)
            updated = transform(current)
            if updated is not None and updated != current:
                self.put(owner, kind, updated, keep_history=keep_history)
            return updated

    def append(self, owner: str | None, kind: DocumentKind, data: bytes) -> None:
        self.put(owner, kind, data, keep_history=True)

    def list_versions(self, owner: str | None, kind: DocumentKind) -> list[DocumentVersion]:
        """Return every version, oldest first."""
        with self._database.read_transaction() as reader:
            return [
                DocumentVersion(data, datetime.datetime.fromisoformat(entry.time), entry.user)
                for data, entry in reader.iter_parts(owner or VAULT_OWNER, DocumentKind(kind).record_kind)
            ]

    def delete(self, owner: str | None, kind: DocumentKind) -> None:
        with self._database.read_transaction() as reader:
            if reader.get_last_part_number(owner or VAULT_OWNER, DocumentKind(kind).record_kind) < 0:
                return
        with self._database.write_transaction(
            DocumentKind(kind).delete_action, *filter(None, [owner])
        ) as transaction:
            transaction.delete(owner or VAULT_OWNER, DocumentKind(kind).record_kind)


def merge_documents(transaction: Transaction, source_id: str, target_id: str) -> None:
    """Combine the vocabularies, concept edits and added pseudonym terms. Otherwise keep the target's."""
    for kind in [kind for kind in transaction.list_kinds(source_id) if kind.startswith(DOCUMENT_PREFIX)]:
        source_data, target_data = (
            _read_latest_version(transaction, source_id, kind) or b"",
            _read_latest_version(transaction, target_id, kind),
        )
        if target_data is None:
            transaction.append(target_id, kind, source_data)
        elif kind == DocumentKind.VOCABULARY.record_kind:
            terms = [term for data in (target_data, source_data) for term in VOCABULARY_DOCUMENT.decode(data)]
            transaction.append(target_id, kind, VOCABULARY_DOCUMENT.encode(list(dict.fromkeys(terms))))
        elif kind == DocumentKind.CONCEPTS.record_kind:
            target_edits, source_edits = map(CONCEPT_EDITS_DOCUMENT.decode, (target_data, source_data))
            transaction.append(
                target_id, kind, CONCEPT_EDITS_DOCUMENT.encode(target_edits.combine(source_edits))
            )
        elif kind == DocumentKind.PSEUDONYMS.record_kind:
            pseudonym_map = msgspec.json.decode(target_data)
            pseudonym_map["added"] += msgspec.json.decode(source_data)["added"]
            transaction.append(target_id, kind, msgspec.json.encode(pseudonym_map))
        transaction.delete(source_id, kind)


def _read_latest_version(reader: RecordReader, owner: str, kind: AnyRecordKind) -> bytes | None:
    return reader.get_part(owner, kind, reader.get_last_part_number(owner, kind))


def _require_owner(reader: RecordReader, owner: str, kind: DocumentKind) -> None:
    """Raise if `owner` was erased, so that a job that is still running cannot write its results back."""
    session = reader.get(owner, RecordKind.SESSION, SessionInfo)
    if session is None and reader.get_part(owner, RecordKind.CLIENT, 0) is None:
        raise UserError("That session or client is no longer in the vault, so nothing was saved.")
    if (
        kind in AUDIO_DERIVED_KINDS
        and session
        and not session.has_audio
        and reader.get_part(owner, RecordKind.ERASED_AUDIO, 0)
    ):
        raise UserError("This session's audio was erased, so nothing about its voices was saved.")
