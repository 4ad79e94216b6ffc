"""Compares the records with the audit log. Only this check detects a page replayed from an older copy."""

from collections.abc import Iterator

from msgspec import Struct

from audit import chain
from engine.vault.records import compute_record_digest
from engine.vault.sqlcipher import Connection
from localization import N_

RECORD_QUERY = """SELECT entry, owner, kind, part, salt, CASE entry WHEN ? THEN CAST(data AS BLOB) END
            FROM records WHERE number = ?"""


class RecordMismatch(Struct, frozen=True):
    """A record that does not match its last audit entry."""

    problem: str
    ids: tuple[str, ...]


def find_mismatches(db: Connection) -> Iterator[chain.ChainBreak | RecordMismatch]:
    """Yield chain breaks and record mismatches in one pass over the log, reading each record's data once."""
    missing_records: dict[int, tuple[str, ...]] = {}  # removed when the deleting entry is reached
    logged_count = max_record_number = 0
    for entry in chain.verify_entries(db):
        if isinstance(entry, chain.ChainBreak):
            yield entry
            continue
        for number, digest in entry.digests:
            max_record_number = max(max_record_number, number)
            row = db.execute(RECORD_QUERY, (entry.number, number)).fetchone()
            if row is None and digest is None:
                missing_records.pop(number, None)
            elif row is None:
                missing_records[number] = entry.ids
            elif row[0] < entry.number:
                yield RecordMismatch(N_("is older than the audit log says"), entry.ids)
            elif row[0] == entry.number:
                logged_count += 1
                if digest != compute_record_digest(*row[1:]):
                    yield RecordMismatch(N_("differs from what the audit log says"), entry.ids)
    for ids in missing_records.values():
        yield RecordMismatch(N_("is missing"), ids)
    if db.execute("SELECT seq FROM sqlite_sequence").fetchone() != (max_record_number,):
        yield RecordMismatch(N_("is older than the audit log says"), ())
    if logged_count != db.execute("SELECT count(*) FROM records").fetchone()[0]:
        yield RecordMismatch(N_("was written without a log entry"), ())
