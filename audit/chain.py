"""The audit log: a hash chain in which each entry's SHA-256 covers the previous entry's hash."""

import hashlib
from collections.abc import Generator, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, Protocol

import msgspec
from msgspec import Struct

SCHEMA = "CREATE TABLE audit (number INTEGER PRIMARY KEY, body BLOB NOT NULL, hash TEXT NOT NULL)"


class Connection(Protocol):
    def execute(self, sql: str, parameters: Sequence[Any] = ..., /) -> Any: ...


class ChainHead(Struct, frozen=True):
    """The number and hash of a log's last entry. A stored head shows whether a later log extends that log."""

    number: int = 0
    hash: str = "0" * 64


class AuditEntry(Struct, frozen=True, omit_defaults=True):
    """One logged action with its user and time. Contains no client names, paths or transcript text."""

    number: int
    time: str  # ISO 8601, UTC
    user: str
    action: str
    ids: tuple[str, ...] = ()
    detail: str = ""
    digests: tuple[tuple[int, str | None], ...] = ()  # record number -> salted digest; None: deleted
    hash: str = ""


class ChainBreak(Struct, frozen=True):
    """The entry at `number` is missing, or does not match the hash chain."""

    number: int


_decoder = msgspec.json.Decoder(AuditEntry)


def get_timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def compute_entry_hash(previous_hash: str, body: bytes) -> str:
    return hashlib.sha256(previous_hash.encode() + body).hexdigest()


def encode_entry_body(entry: AuditEntry) -> bytes:
    """Return the bytes that the hash of `entry` covers."""
    return msgspec.json.encode(msgspec.structs.replace(entry, hash=""))


def read_head(db: Connection) -> ChainHead:
    return ChainHead(
        *db.execute("SELECT number, hash FROM audit ORDER BY number DESC LIMIT 1").fetchone() or ()
    )


def contains_head(db: Connection, head: ChainHead) -> bool:
    row = db.execute("SELECT hash FROM audit WHERE number = ?", (head.number,)).fetchone()
    return row is not None and row[0] == head.hash


def append_entry(db: Connection, previous_head: ChainHead, entry: AuditEntry) -> ChainHead:
    """Append `entry` and return the new head. Call this in the transaction that the entry records."""
    body = encode_entry_body(entry)
    new_head = ChainHead(entry.number, compute_entry_hash(previous_head.hash, body))
    db.execute("INSERT INTO audit VALUES (?, ?, ?)", (new_head.number, body, new_head.hash))
    return new_head


def read_entries(
    db: Connection, *, containing: Sequence[str] = (), newest_first: bool = False
) -> Generator[AuditEntry, None, None]:
    """Yield the entries whose body has a substring in `containing`, or all entries if it is empty."""
    condition = " OR ".join(["instr(body, ?)"] * len(containing)) or "TRUE"
    rows = db.execute(
        f"SELECT body, hash FROM audit WHERE {condition} ORDER BY number {'DESC' if newest_first else ''}",
        [substring.encode() for substring in containing],
    )
    for body, digest in rows:
        yield msgspec.structs.replace(_decoder.decode(body), hash=digest)


def verify_entries(db: Connection) -> Iterator[AuditEntry | ChainBreak]:
    """Yield each entry that is correctly chained to its predecessor, and a ChainBreak for each other one."""
    previous_head = ChainHead()
    for number, body, digest in db.execute(
        "SELECT number, CAST(body AS BLOB), CAST(hash AS TEXT) FROM audit ORDER BY number"
    ):
        try:
            entry = _decoder.decode(body)
        except (msgspec.DecodeError, UnicodeError):
            entry = None
        if (
            entry
            and entry.number == number == previous_head.number + 1
            and compute_entry_hash(previous_head.hash, body) == digest
        ):
            yield entry
        else:
            yield ChainBreak(previous_head.number + 1)
        previous_head = ChainHead(number, digest)
