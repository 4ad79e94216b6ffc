"""A rolling, encrypted copy of the database, since one corrupt page can make all of it unreadable."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec import Struct

from audit import chain
from audit.actions import AuditAction
from engine.core.atomic_files import (
    compute_file_digest,
    open_private,
    remove_directory,
    remove_file,
    sync_descriptor,
    sync_directory,
)
from engine.core.messages import UserMessage
from engine.core.remedies import Remedy
from engine.vault import rollback_detection
from engine.vault.consistency import find_mismatches
from engine.vault.database import Database
from engine.vault.kinds import RecordKind
from engine.vault.paths import generate_id, remove_database
from engine.vault.records import VAULT_OWNER
from engine.vault.sqlcipher import CorruptFileError, has_corrupt_page, open_connection

SMALL_DATABASE_BYTES = 16 * 2**20  # a smaller database is fast to copy, so any change makes a renewal due
LARGE_DATABASE_INTERVAL_SECONDS = 3600
ERASURE_PENDING_NOTICE = UserMessage(
    "The last erasure is unfinished: the snapshot may still contain the erased records.",
    Remedy.FREE_SPACE_AND_VERIFY,
)


class Snapshot(Struct, frozen=True):
    name: str
    digest: str
    entry: int  # the number of its last audit entry
    time: float


def get_current_snapshot(database: Database) -> Snapshot | None:
    with database.read_transaction() as reader:
        return reader.get(VAULT_OWNER, RecordKind.SNAPSHOT, Snapshot)


def is_intact(database: Database, snapshot: Snapshot) -> bool:
    path = database.paths.get_snapshot_path(snapshot.name)
    return path.is_file() and compute_file_digest(path) == snapshot.digest


def is_renewal_due(database: Database) -> bool:
    snapshot = get_current_snapshot(database)
    if snapshot is None:
        return True
    with database.read_transaction() as reader:
        query = """SELECT 1 FROM audit WHERE number > ? AND instr(body, CAST('"digests":' AS BLOB)) LIMIT 2"""
        # One of these entries logs the snapshot itself.
        has_changed = len(reader.db.execute(query, (snapshot.entry,)).fetchall()) > 1
    is_small = database.paths.records.stat().st_size < SMALL_DATABASE_BYTES
    return has_changed and (is_small or abs(time.time() - snapshot.time) > LARGE_DATABASE_INTERVAL_SECONDS)


def renew_snapshot(database: Database, *, keep_damaged: bool = False) -> Snapshot:
    """Write a new snapshot, keeping the old one until it is verified. Requires the maintenance lock.

    Records without a `snapshot` record have an unfinished erasure, which this completes. That deletes
    damaged/ too, unless `keep_damaged` is set.
    """
    is_erasure_pending = get_current_snapshot(database) is None
    if is_erasure_pending:
        rollback_detection.publish_erasures(database)
        _vacuum_database(database)
    snapshot = _write_verified_copy(database)
    if is_erasure_pending:  # before the commit, so that the next unlock repeats it after a kill
        if not keep_damaged:
            remove_directory(database.paths.damaged)
        _remove_other_snapshots(database, snapshot.name)
    try:
        with database.write_transaction(AuditAction.SNAPSHOT) as transaction:
            transaction.put(VAULT_OWNER, RecordKind.SNAPSHOT, snapshot)
    except BaseException:
        if not is_erasure_pending:  # otherwise it is the only snapshot
            remove_database(database.paths.get_snapshot_path(snapshot.name))
        raise
    _remove_other_snapshots(database, snapshot.name)
    return snapshot


def finish_erasure(database: Database) -> None:
    """Remove the remaining copies of erased records. The next unlock repeats this if it is interrupted."""
    renew_snapshot(database)


def _vacuum_database(database: Database) -> None:
    """Rewrite every page: `secure_delete` misses the copies of rows that b-tree rebalancing leaves."""
    with database.hold_write_lock():
        try:
            with open_connection(database.paths.records, database.key) as db:
                db.execute("VACUUM")
        finally:
            database.purge_deleted_pages()  # frees the write-ahead log's space after a full disk


def _write_verified_copy(database: Database) -> Snapshot:
    name = generate_id()
    path = database.paths.get_snapshot_path(name)
    try:
        with open_private(path, "xb") as file, ThreadPoolExecutor(2) as pool:
            database.copy_to(file)
            synced = pool.submit(sync_descriptor, file.fileno())
            digest = pool.submit(compute_file_digest, path)
            entry_number = _verify_copy(database, path)
            synced.result()
        sync_directory(path.parent)
        return Snapshot(name, digest.result(), entry_number, time.time())
    except BaseException:
        remove_database(path)
        raise


def _remove_other_snapshots(database: Database, retained_name: str) -> None:
    for path in database.paths.snapshots.glob("*.db*"):
        if path.name != f"{retained_name}.db":
            remove_file(path)
    sync_directory(database.paths.snapshots)


def _verify_copy(database: Database, copy_path: Path) -> int:
    """Check the page HMACs and, in parallel, the records against the log. Return the last entry number."""
    with (
        contextlib.suppress(CorruptFileError),
        open_connection(copy_path, database.key) as page_connection,
        open_connection(copy_path, database.key) as record_connection,
        ThreadPoolExecutor(1) as pool,
    ):
        page_check = pool.submit(has_corrupt_page, page_connection)
        if not any(find_mismatches(record_connection)) and not page_check.result():
            return chain.read_head(record_connection).number
    raise CorruptFileError(database.paths.records)
