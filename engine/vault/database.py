"""Transactions on the records: any number of readers, and one writer at a time across all processes."""

import contextlib
import errno
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from audit import chain
from audit.actions import AuditAction
from engine.core.errors import UserError, describe_error
from engine.vault import process_locks, records, search_index
from engine.vault.keys import VAULT_FORMAT_VERSION
from engine.vault.kinds import DocumentAction, RecordKind
from engine.vault.paths import VaultPaths, generate_id
from engine.vault.records import VAULT_OWNER, RecordReader, Transaction
from engine.vault.sqlcipher import (
    BUSY_MESSAGE,
    LOCK_TIMEOUT_SECONDS,
    Connection,
    connect,
    open_connection,
    translate_errors,
)
from engine.vault.trusted_state import TrustedStateStore

COPY_SCRIPT = """
import os, shutil, sys
try:
    shutil.copyfileobj(open(sys.argv[1], "rb"), sys.stdout.buffer)
    sys.stdout.buffer.flush()
except OSError as error:
    os._exit(error.errno)
"""


def create_tables(path: Path, key: bytes) -> None:
    with open_connection(path, key, create=True) as db:
        db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        db.execute("PRAGMA journal_mode = WAL")
        db.executescript(
            f"BEGIN; PRAGMA user_version = {VAULT_FORMAT_VERSION}; "
            f"{chain.SCHEMA}; {records.SCHEMA} {search_index.SCHEMA} COMMIT;"
        )
        db.execute(search_index.FORMAT_UPGRADE_QUERY)


class Database:
    def __init__(
        self, paths: VaultPaths, key: bytes, trusted_state: TrustedStateStore, user: str | None = None
    ) -> None:
        self.paths = paths
        self.key = key
        self.trusted_state = trusted_state
        self.closed = False
        self._idle_connections: list[Connection] = []
        self._thread_lock = threading.RLock()
        self._reader_count = 0
        self._readers_changed = threading.Condition()
        with contextlib.ExitStack() as stack, self.hold_write_lock():
            process_locks.count_held_locks(paths, process_locks.OPEN_LOCK_PREFIX)
            stack.enter_context(
                process_locks.hold_lock(paths, process_locks.OPEN_LOCK_PREFIX + generate_id())
            )
            self._writer = connect(paths.records, key)
            stack.callback(lambda: self._writer.close())  # `switch_key` replaces the connection
            with self.read_transaction() as reader:
                self.user = user or reader.get(VAULT_OWNER, RecordKind.USER, str) or ""
            self._resources = stack.pop_all()

    @contextmanager
    def read_transaction(self, *, cached: bool = True) -> Iterator[RecordReader]:
        """Yield a consistent reader. It neither waits for a writer nor blocks one."""
        with self._readers_changed:
            self._reader_count += 1
        try:
            with self._open_reader(cached) as reader:
                yield reader
        finally:
            with self._readers_changed:
                self._reader_count -= 1
                self._readers_changed.notify_all()

    @contextmanager
    def switch_key(self, key: bytes) -> Iterator[None]:
        """No connection is open during the block, which replaces the file with one encrypted with `key`."""
        with self.hold_write_lock(), self._readers_changed:
            if not self._readers_changed.wait_for(lambda: not self._reader_count, LOCK_TIMEOUT_SECONDS):
                raise UserError(BUSY_MESSAGE)
            self._close_readers()
            self._writer.close()
            with contextlib.ExitStack() as on_error:
                on_error.callback(self.close)
                try:
                    yield
                    self.key, self._writer = key, connect(self.paths.records, key)
                except (UserError, OSError) as error:
                    raise UserError(
                        "{error} The key rotation was interrupted and the vault is closed; no data is lost. "
                        "Unlock it with the new passphrase or, if that is refused, the previous one.",
                        error=describe_error(error),
                    ) from None
                on_error.pop_all()

    @contextmanager
    def _open_reader(self, cached: bool) -> Iterator[RecordReader]:
        self._require_open()
        try:
            db = (self._idle_connections if cached else []).pop()
        except IndexError:
            db = connect(self.paths.records, self.key)
        try:
            with translate_errors(self.paths.records):
                db.execute("BEGIN")
                yield RecordReader(db)
                db.rollback()
        except BaseException:
            db.close()  # SQLCipher rejects every later statement on a connection that read a corrupt page
            raise
        self._idle_connections.append(db)
        if self.closed or not cached:
            self._close_readers()

    @contextmanager
    def hold_write_lock(self) -> Iterator[None]:
        """Hold the reentrant write lock, for operations that change both files and records."""
        with self._thread_lock:
            self._require_open()
            with self.paths.hold_write_lock():
                yield

    @contextmanager
    def hold_maintenance_lock(self, *, wait: bool = True) -> Iterator[None]:
        """Serialize backup, verification, erasure and snapshots. Acquire this before the write lock."""
        with self.paths.create_lock("upkeep").acquire(blocking=wait):
            yield

    @contextmanager
    def try_lock_task(self, task: str) -> Iterator[bool]:
        """Lock `task` for the block and yield True, or yield False if another thread or process holds it."""
        with contextlib.ExitStack() as stack:
            with self.hold_write_lock():
                if is_acquired := not process_locks.count_held_locks(self.paths, f"{task}-"):
                    stack.enter_context(process_locks.hold_lock(self.paths, f"{task}-{generate_id()}"))
            yield is_acquired

    @contextmanager
    def write_transaction(
        self, action: AuditAction | DocumentAction, *ids: str, detail: str = ""
    ) -> Iterator[Transaction]:
        """Yield a transaction that commits atomically with its audit entry. This is the only write path."""
        with self.hold_write_lock(), translate_errors(self.paths.records):
            db = self._writer
            db.execute("BEGIN IMMEDIATE")
            try:
                previous_head = chain.read_head(db)
                transaction = Transaction(db, previous_head.number + 1, ids)
                yield transaction
                subject_ids, digests = (
                    tuple(dict.fromkeys(transaction.ids)),
                    tuple(transaction.digests.items()),
                )
                entry = chain.AuditEntry(
                    transaction.entry_number,
                    chain.get_timestamp(),
                    self.user,
                    action,
                    subject_ids,
                    str(detail),  # the English text of a deferred message
                    digests,
                )
                head = chain.append_entry(db, previous_head, entry)
                db.commit()
            except BaseException:
                db.rollback()
                raise
            with contextlib.suppress(OSError):  # already committed; the stored head may lag behind the log
                self.trusted_state.store_head(head)
                if digests and subject_ids:
                    self.trusted_state.store_change_head(head)

    def log(self, action: AuditAction | DocumentAction, *ids: str, detail: str = "") -> None:
        with self.write_transaction(action, *ids, detail=detail):
            pass

    def purge_deleted_pages(self) -> None:
        """Release free pages and truncate the write-ahead log, both of which retain deleted records."""
        with self.hold_write_lock(), translate_errors(self.paths.records):
            self._writer.executescript("PRAGMA incremental_vacuum")
            self._checkpoint()

    @contextmanager
    def freeze_file(self) -> Iterator[None]:
        """Keep records.db complete and unchanged during the block; writes go to the write-ahead log."""
        with self.read_transaction() as reader:
            with self.hold_write_lock():
                self._checkpoint()
                reader.db.execute("SELECT count(*) FROM sqlite_schema").fetchall()  # blocks checkpoints
            yield

    def copy_to(self, target: BinaryIO) -> None:
        """Copy the encrypted database file to `target`.

        A subprocess reads it: closing a descriptor of the file here would release SQLite's POSIX locks.
        """
        command = [sys.executable, "-I", "-S", "-c", COPY_SCRIPT, str(self.paths.records)]
        with self.freeze_file():
            process = subprocess.run(
                command, stdin=subprocess.DEVNULL, stdout=target, stderr=subprocess.DEVNULL
            )
        if process.returncode:
            error_number = process.returncode if process.returncode > 0 else errno.EINTR
            raise OSError(error_number, os.strerror(error_number), self.paths.records)

    def _checkpoint(self) -> None:
        with self.hold_write_lock(), translate_errors(self.paths.records):
            if self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise UserError(BUSY_MESSAGE)

    def close(self) -> None:
        with self._thread_lock:
            self.closed = True
            self._close_readers()
            self._resources.close()

    def _close_readers(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._idle_connections.pop().close()

    def _require_open(self) -> None:
        if self.closed:
            raise UserError("The vault is closed. Unlock it again.")
