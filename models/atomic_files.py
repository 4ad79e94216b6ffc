"""Atomic, durable file operations: after a crash, a path holds its old content or its new content."""

import errno
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

TEMPORARY_SUFFIX = ".draft"  # suffix of a temporary file
DEFAULT_PERMISSIONS = 0o666  # as in open(), before the umask
# ERROR_ACCESS_DENIED (replacing an open file, or renaming its directory), ERROR_SHARING_VIOLATION,
# ERROR_LOCK_VIOLATION and ERROR_DIR_NOT_EMPTY (a deleted file is still open).
IN_USE_WINDOWS_ERRORS = (5, 32, 33, 145)
IN_USE_TIMEOUT_SECONDS = 5.0
IN_USE_POLL_SECONDS = 0.02


def get_temporary_path(path: Path) -> Path:
    return path.with_name(path.name + TEMPORARY_SUFFIX)


@contextmanager
def open_atomically(path: Path, permissions: int = DEFAULT_PERMISSIONS) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block succeeds."""
    temporary_path = get_temporary_path(path)
    try:
        with open(
            temporary_path, "w+b", opener=lambda name, flags: os.open(name, flags, permissions)
        ) as file:
            yield file
            file.flush()
            sync_descriptor(file.fileno())
        rename_durably(temporary_path, path)
    finally:
        remove_file(temporary_path)


def write_atomically(path: Path, data: bytes, permissions: int = DEFAULT_PERMISSIONS) -> None:
    with open_atomically(path, permissions) as file:
        file.write(data)


def commit_file(source: Path, target: Path) -> None:
    """Flush the file `source` to disk, then rename it to `target`."""
    sync_file(source)
    rename_durably(source, target)


def commit_directory(source: Path, target: Path) -> None:
    """Flush the directory tree `source` to disk, then rename it to `target`, which must not exist."""
    for directory, _, filenames in source.walk():
        for filename in filenames:
            sync_file(directory / filename)
        sync_directory(directory)
    rename_durably(source, target)


def sync_descriptor(descriptor: int) -> None:
    """Flush to the storage medium. On macOS, fsync alone leaves the data in the drive's volatile cache."""
    if sys.platform == "darwin":
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):  # as on a network share
                raise
    os.fsync(descriptor)


def sync_file(path: Path) -> None:
    with path.open("r+b") as file:  # fsync needs write access on Windows
        sync_descriptor(file.fileno())


def rename_durably(source: Path, target: Path) -> None:
    _retry_while_in_use(lambda: source.replace(target))
    sync_directory(target.parent)


def sync_directory(directory: Path) -> None:
    if sys.platform != "win32":  # Windows cannot open a directory, and NTFS journals renames
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            sync_descriptor(descriptor)
        finally:
            os.close(descriptor)


def remove_file(path: Path) -> None:
    """Delete `path` if it exists."""
    _retry_while_in_use(lambda: path.unlink(missing_ok=True))


def remove_directory(directory: Path) -> None:
    """Delete `directory` with its contents if it exists."""
    if directory.exists():
        _retry_while_in_use(lambda: shutil.rmtree(directory))


def is_in_use_error(error: BaseException) -> bool:
    """Return True for the errors that Windows gives while another process has the file open."""
    return getattr(error, "winerror", None) in IN_USE_WINDOWS_ERRORS


def _retry_while_in_use(operation: Callable[[], object]) -> None:
    """Virus scanners, indexers and sync clients briefly open each file that was written."""
    deadline = time.monotonic() + IN_USE_TIMEOUT_SECONDS
    while True:
        try:
            operation()
            return
        except OSError as error:
            if not is_in_use_error(error) or time.monotonic() > deadline:
                raise
        time.sleep(IN_USE_POLL_SECONDS)
