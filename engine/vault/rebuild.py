"""Rebuilds the database from damaged copies, taking each entry and record from one that matches the log."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from audit import chain
from engine.vault import search_index, text_chunks
from engine.vault.database import create_tables
from engine.vault.kinds import RecordKind
from engine.vault.paths import remove_database
from engine.vault.records import compute_record_digest
from engine.vault.sqlcipher import Connection, CorruptFileError, connect, open_connection, translate_errors


class RecoverySource:
    """A copy of the database in which any page may be unreadable."""

    def __init__(self, path: Path, key: bytes) -> None:
        self._path = path
        self._key = key
        self._db: Connection | None = None

    def fetch_row(self, query: str, *parameters: object) -> Any:
        try:
            self._db = self._db or connect(self._path, self._key)
            with translate_errors(self._path):
                return self._db.execute(query, parameters).fetchone()
        except CorruptFileError:
            self.close()  # a connection is unusable after it has read a corrupt page
            return None

    def read_head(self) -> chain.ChainHead:
        return chain.ChainHead(
            *self.fetch_row("SELECT number, hash FROM audit ORDER BY number DESC LIMIT 1") or ()
        )

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None


def rebuild_database(target: Path, key: bytes, sources: Sequence[RecoverySource]) -> chain.ChainHead | None:
    """Return the head of the new database, or None if a logged record is missing from all `sources`."""
    remove_database(target)
    create_tables(target, key)
    with open_connection(target, key) as db:
        db.execute("BEGIN")
        expected = _copy_log(db, sources)
        if not expected or not all(_copy_record(db, sources, n, *expected[n]) for n in sorted(expected)):
            return None
        db.execute("UPDATE sqlite_sequence SET seq = ?", (max(expected),))
        db.commit()
        return chain.read_head(db)


def _copy_log(db: Connection, sources: Sequence[RecoverySource]) -> dict[int, tuple[int, str | None]]:
    """Copy the audit log. Return the last entry number and logged digest for each record number."""
    expected: dict[int, tuple[int, str | None]] = {}
    head = chain.ChainHead()
    while entry := _read_next_entry(sources, head):
        head = chain.append_entry(db, head, entry)
        expected.update({number: (entry.number, digest) for number, digest in entry.digests})
    return expected


def _read_next_entry(sources: Sequence[RecoverySource], head: chain.ChainHead) -> chain.AuditEntry | None:
    for source in sources:
        row = source.fetch_row("SELECT CAST(body AS BLOB), hash FROM audit WHERE number = ?", head.number + 1)
        if row and chain.compute_entry_hash(head.hash, row[0]) == row[1]:
            with contextlib.suppress(msgspec.DecodeError):
                return msgspec.json.decode(row[0], type=chain.AuditEntry)
    return None


def _copy_record(
    db: Connection, sources: Sequence[RecoverySource], number: int, entry_number: int, digest: str | None
) -> bool:
    if digest is None:
        return True
    for source in sources:
        row = source.fetch_row(
            "SELECT owner, kind, part, salt, CAST(data AS BLOB) FROM records WHERE number = ?", number
        )
        if row and compute_record_digest(*row) == digest:
            columns = "number, entry, owner, kind, part, salt, data"
            db.execute(
                f"INSERT INTO records ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", (number, entry_number, *row)
            )
            if row[1] == RecordKind.TEXT_CHUNK:
                search_index.add_rows(db, number, enumerate(text_chunks.decode_chunk(row[4])))
            return True
    return False
