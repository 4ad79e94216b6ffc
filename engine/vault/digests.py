"""Stores each session's digest in the transaction that changes its transcript."""

from collections.abc import Sequence

from msgspec import Struct

from audit.actions import AuditAction
from engine.core.digest import SessionDigest, build_digest
from engine.vault import text_chunks
from engine.vault.database import Database
from engine.vault.kinds import RecordKind
from engine.vault.records import RecordReader, Transaction
from engine.vault.session_info import require_session


class StoredDigest(Struct, frozen=True):
    last_revision: int
    digest: SessionDigest


def read_digest(reader: RecordReader, session_id: str) -> SessionDigest | None:
    """Return None if the digest is missing or stale: version 0.1.0 writes transcripts without digests."""
    stored = reader.get(session_id, RecordKind.DIGEST, StoredDigest)
    if (
        stored is None
        or stored.last_revision != reader.get_last_part_number(session_id, RecordKind.REVISION)
        or stored.digest.utterance_count != require_session(reader, session_id).utterances
    ):
        return None
    return stored.digest


def write_digest(transaction: Transaction, session_id: str, digest: SessionDigest) -> None:
    """Call this after appending the revision that `digest` includes."""
    last_revision = transaction.get_last_part_number(session_id, RecordKind.REVISION)
    transaction.put(session_id, RecordKind.DIGEST, StoredDigest(last_revision, digest))


def load_digests(database: Database, session_ids: Sequence[str]) -> list[SessionDigest]:
    """Return the digests in the order of `session_ids`. Missing and stale ones are built and stored."""
    with database.read_transaction() as reader:
        digests = {id_: digest for id_ in session_ids if (digest := read_digest(reader, id_))}
    if missing_ids := [id_ for id_ in session_ids if id_ not in digests]:
        with database.write_transaction(AuditAction.SESSION_INDEX, *missing_ids) as transaction:
            for session_id in missing_ids:
                require_session(transaction, session_id)
                digests[session_id] = build_digest(text_chunks.read_utterances(transaction, session_id))
                write_digest(transaction, session_id, digests[session_id])
    return [digests[session_id] for session_id in session_ids]
