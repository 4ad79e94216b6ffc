"""Atomic writes of files with owner-only permissions. A crash leaves the old or the new content."""

import hashlib
import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from models import atomic_files
from models.atomic_files import (
    TEMPORARY_SUFFIX,
    get_temporary_path,
    remove_directory,
    remove_file,
    rename_durably,
    sync_descriptor,
    sync_directory,
)

__all__ = [
    "TEMPORARY_SUFFIX",
    "compute_file_digest",
    "get_temporary_path",
    "open_atomically",
    "open_private",
    "remove_directory",
    "remove_file",
    "rename_durably",
    "sync_descriptor",
    "sync_directory",
    "write_atomically",
]

PRIVATE_PERMISSIONS = 0o600


def open_private(path: Path, mode: str = "wb") -> BinaryIO:
    return open(path, mode, opener=lambda name, flags: os.open(name, flags, PRIVATE_PERMISSIONS))  # type: ignore[return-value]


def open_atomically(path: Path) -> AbstractContextManager[BinaryIO]:
    """Open a private temporary file that replaces `path` if the block succeeds."""
    return atomic_files.open_atomically(path, PRIVATE_PERMISSIONS)


def write_atomically(path: Path, data: bytes) -> None:
    atomic_files.write_atomically(path, data, PRIVATE_PERMISSIONS)


def compute_file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
