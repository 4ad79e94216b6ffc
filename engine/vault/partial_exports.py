"""Tracks the temporary file of each export, so that one left by a killed process is deleted later."""

import contextlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cryptography.fernet import InvalidToken
from filelock import FileLock, Timeout

from engine.core.atomic_files import write_atomically
from engine.vault.database import Database
from engine.vault.paths import generate_id
from engine.vault.state_encryption import create_state_cipher

PARTIAL_PATTERN = ".export-*.partial"
MAX_POINTER_AGE_SECONDS = 30 * 86400  # for an output directory that is absent, such as an unmounted drive


@contextmanager
def reserve_partial_path(database: Database, output_directory: Path) -> Iterator[Path]:
    """Yield an unused path in `output_directory`. Its file is deleted on exit, or by a later cleanup."""
    path = output_directory.resolve() / PARTIAL_PATTERN.replace("*", generate_id())
    pointer_path = database.trusted_state.directory / f"{path.name}.pointer"
    with database.read_transaction() as reader:
        # Encrypted because `path` may contain a client's name.
        pointer = create_state_cipher(reader).encrypt(os.fsencode(path))
    with _hold_lock(database, path.name):
        try:
            write_atomically(pointer_path, pointer)
            yield path
        finally:
            path.unlink(missing_ok=True)
            pointer_path.unlink(missing_ok=True)


def remove_partial_exports(database: Database, output_directory: Path | None = None) -> None:
    """Delete this vault's abandoned temporary files, and those of any vault in `output_directory`."""
    for pointer_path in list(database.trusted_state.directory.glob(f"{PARTIAL_PATTERN}.pointer")):
        with contextlib.suppress(Timeout, OSError), _hold_lock(database, pointer_path.stem):
            _remove_referenced_file(database, pointer_path)
    for path in list(output_directory.glob(PARTIAL_PATTERN)) if output_directory else ():
        with contextlib.suppress(Timeout, OSError), _hold_lock(database, path.name):
            path.unlink()


def _remove_referenced_file(database: Database, pointer_path: Path) -> None:
    with database.read_transaction() as reader:
        cipher = create_state_cipher(reader)
    with contextlib.suppress(InvalidToken):
        path = Path(os.fsdecode(cipher.decrypt(pointer_path.read_bytes())))
        if path.exists():
            path.unlink()
        elif (
            not path.parent.is_dir() and time.time() - pointer_path.stat().st_mtime < MAX_POINTER_AGE_SECONDS
        ):
            return
    pointer_path.unlink()


@contextmanager
def _hold_lock(database: Database, partial_name: str) -> Iterator[None]:
    """Raise Timeout if the export that owns `partial_name` is running. All vaults share these locks."""
    lock_path = database.trusted_state.directory.parent / f"{partial_name}.lock"
    lock = FileLock(lock_path, mode=0o600)
    lock.acquire(blocking=False)
    try:
        yield
    finally:
        lock.release()
        with contextlib.suppress(OSError):  # fails on Windows while another process has the file open
            lock_path.unlink()
