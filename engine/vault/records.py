"""The `records` table. It stores all data, so that one code path writes, digests and erases it."""

import hashlib
import secrets
import sys
from collections.abc import Iterator

import msgspec

from audit import chain
from engine.core.messages import decode_message, encode_message
from engine.vault.kinds import AnyRecordKind, RecordKind
from engine.vault.sqlcipher import Connection

VAULT_OWNER = ""  # the owner of records that belong to no client or session

SCHEMA = """
CREATE TABLE records (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    owner TEXT NOT NULL,
    kind TEXT NOT NULL,
    part INTEGER NOT NULL,
    entry INTEGER NOT NULL,
    salt BLOB NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (kind, owner, part)
);
CREATE INDEX by_owner ON records (owner);
CREATE INDEX by_name ON records (CAST(data AS TEXT) ->> 'match') WHERE kind = 'client';
CREATE INDEX by_client ON records (CAST(data AS TEXT) ->> 'client_id') WHERE kind = 'session';
CREATE INDEX by_fingerprint ON records (CAST(data AS TEXT) ->> 'fingerprint') WHERE kind = 'session';
"""
INDEXES = {"match": "by_name", "client_id": "by_client", "fingerprint": "by_fingerprint"}


def compute_record_digest(owner: str, kind: str, part: int, salt: bytes, data: bytes) -> str:
    """Return the salted SHA-256. The salt is erased with the record, so the logged digest reveals nothing."""
    digest = hashlib.sha256(salt + f"{owner}\n{kind}\n{part}\n".encode())
    digest.update(data)
    return digest.hexdigest()


class RecordReader:
    """Reads records within one transaction."""

    def __init__(self, db: Connection) -> None:
        self.db = db

    def get[T](self, owner: str, kind: RecordKind, value_type: type[T]) -> T | None:
        data = self.get_part(owner, kind, 0)
        return None if data is None else msgspec.json.decode(data, type=value_type, dec_hook=decode_message)

    def get_part(self, owner: str, kind: AnyRecordKind, part: int) -> bytes | None:
        query = "SELECT data FROM records WHERE kind = ? AND owner = ? AND part = ?"
        row = self.db.execute(query, (kind, owner, part)).fetchone()
        return row[0] if row else None

    def get_last_part_number(self, owner: str, kind: AnyRecordKind) -> int:
        """Return the highest part number, or -1 if there is no part."""
        query = "SELECT part FROM records WHERE kind = ? AND owner = ? ORDER BY part DESC LIMIT 1"
        row = self.db.execute(query, (kind, owner)).fetchone()
        return int(row[0]) if row else -1

    def iter_parts(self, owner: str, kind: AnyRecordKind) -> Iterator[tuple[bytes, chain.AuditEntry]]:
        """Yield each part in order, with the audit entry that wrote it."""
        query = """SELECT data, body FROM records JOIN audit ON audit.number = entry
                   WHERE kind = ? AND owner = ? ORDER BY part"""
        for data, body in self.db.execute(query, (kind, owner)):
            yield data, msgspec.json.decode(body, type=chain.AuditEntry)

    def iter_all[T](self, kind: RecordKind, value_type: type[T]) -> Iterator[T]:
        decoder = msgspec.json.Decoder(value_type, dec_hook=decode_message)
        for (data,) in self.db.execute("SELECT data FROM records WHERE kind = ?", (kind,)):
            yield decoder.decode(data)

    def find_by_field[T](self, kind: RecordKind, value_type: type[T], field: str, value: str) -> list[T]:
        query = f"""SELECT data FROM records INDEXED BY {INDEXES[field]}
                    WHERE kind = '{kind}' AND CAST(data AS TEXT) ->> '{field}' = ? ORDER BY number"""
        return [
            msgspec.json.decode(data, type=value_type, dec_hook=decode_message)
            for (data,) in self.db.execute(query, (value,))
        ]

    def list_kinds(self, owner: str) -> list[AnyRecordKind]:
        """Return the stored strings, which may include kinds that this version does not define."""
        return [
            row[0] for row in self.db.execute("SELECT DISTINCT kind FROM records WHERE owner = ?", (owner,))
        ]


class Transaction(RecordReader):
    """Writes records and collects their digests for the audit entry that is committed with them."""

    def __init__(self, db: Connection, entry_number: int, ids: tuple[str, ...]) -> None:
        super().__init__(db)
        self.entry_number = entry_number
        self.ids = list(ids)
        self.digests: dict[int, str | None] = {}

    def put(self, owner: str, kind: RecordKind, value: object) -> None:
        self.put_part(owner, kind, 0, msgspec.json.encode(value, enc_hook=encode_message))

    def append(self, owner: str, kind: AnyRecordKind, data: bytes) -> int:
        return self.put_part(owner, kind, self.get_last_part_number(owner, kind) + 1, data)

    def put_part(self, owner: str, kind: AnyRecordKind, part: int, data: bytes) -> int:
        """Insert or replace a part. Return its record number, which a replacement preserves."""
        salt = secrets.token_bytes(16)
        values = (self.entry_number, salt, data, kind, owner, part)
        update = "UPDATE records SET entry = ?, salt = ?, data = ? WHERE kind = ? AND owner = ? AND part = ?"
        insert = "INSERT INTO records (entry, salt, data, kind, owner, part) VALUES (?, ?, ?, ?, ?, ?)"
        replaced = self.db.execute(update + " RETURNING number", values).fetchall()
        number: int = replaced[0][0] if replaced else self.db.execute(insert, values).lastrowid
        self.digests[number] = compute_record_digest(owner, kind, part, salt, data)
        return number

    def delete(self, owner: str, kind: AnyRecordKind, part: int | None = None) -> None:
        query = "DELETE FROM records WHERE kind = ? AND owner = ? AND part BETWEEN ? AND ? RETURNING number"
        part_range = (0, sys.maxsize) if part is None else (part, part)
        for (number,) in self.db.execute(query, (kind, owner, *part_range)).fetchall():
            self.digests[number] = None
