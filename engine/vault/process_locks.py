"""Named file locks that distinguish a running process from a killed one, whose locks the OS releases."""

import contextlib
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import Timeout

from engine.vault.paths import VaultPaths

OPEN_LOCK_PREFIX = "open-"  # each process that has the vault open holds a lock with this prefix


@contextmanager
def hold_lock(paths: VaultPaths, name: str) -> Iterator[None]:
    """Acquire and test these locks under the write lock; otherwise a file may be seen before it is locked."""
    try:
        with paths.create_lock(name):
            yield
    finally:
        _remove_lock_file(paths, name)


def is_lock_held(paths: VaultPaths, name: str) -> bool:
    if not (paths.locks / name).exists():
        return False
    try:
        with paths.create_lock(name).acquire(blocking=False):
            pass
    except Timeout:
        return True
    _remove_lock_file(paths, name)
    return False


def count_held_locks(paths: VaultPaths, prefix: str) -> int:
    """Return the number of held locks whose name starts with `prefix`, and delete stale lock files."""
    return sum(is_lock_held(paths, path.name) for path in list(paths.locks.glob(f"{prefix}*")))


def _remove_lock_file(paths: VaultPaths, name: str) -> None:
    with contextlib.suppress(OSError):  # fails on Windows while another process has the file open
        (paths.locks / name).unlink()
