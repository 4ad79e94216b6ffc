"""Unencrypted files for the checkpoint and trunk states of a run on public or a lab's own rows."""

import hashlib
import sqlite3
from pathlib import Path

import numpy as np

from models.atomic_files import write_atomically
from models.text.encoder import Window
from models.text.weights import Array


class CheckpointFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def load(self) -> bytes | None:
        return self.path.read_bytes() if self.path.exists() else None

    def save(self, data: bytes) -> None:
        write_atomically(self.path, data)


class DiskStateCache:
    """A SQLite cache of trunk states. The trunk is frozen, so each window is encoded once for all epochs."""

    def __init__(self, path: Path) -> None:
        self.database = sqlite3.connect(path, isolation_level=None, timeout=60)
        self.database.executescript(
            "PRAGMA page_size=16384; PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;"
            "CREATE TABLE IF NOT EXISTS states (key BLOB PRIMARY KEY, value BLOB)"
        )

    def get(self, window: Window) -> Array | None:
        row = self.database.execute(
            "SELECT value FROM states WHERE key = ?", (hash_window(window),)
        ).fetchone()
        return np.frombuffer(row[0], np.float16).reshape(len(window), -1) if row else None

    def __setitem__(self, window: Window, states: Array) -> None:
        self.database.execute("REPLACE INTO states VALUES (?, ?)", (hash_window(window), states.tobytes()))


def hash_window(window: Window) -> bytes:
    return hashlib.sha256(repr(window).encode()).digest()
