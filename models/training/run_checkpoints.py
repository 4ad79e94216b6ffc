"""Binds a checkpoint to its run, so that only the same rows and configuration resume from it."""

import hashlib
from pathlib import Path

import msgspec

from models import hub
from models.training.loop import CheckpointStore

FINGERPRINT_VERSION = 1


def compute_fingerprint(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode((FINGERPRINT_VERSION, parts))).hexdigest()


def stat_base_files(base: str) -> list[tuple[str, int, int]]:
    """Return the name, size and mtime of the base model's files, to detect replaced weights."""
    files: set[Path] = {
        file for pattern in hub.BASE_MODEL_FILES for file in hub.get_entry_path(base).glob(pattern)
    }
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(files)]


class RunCheckpointStore:
    """A checkpoint store that ignores corrupt checkpoints and those of other runs."""

    def __init__(self, checkpoints: CheckpointStore, run_id: str) -> None:
        self.checkpoints, self.run_id = checkpoints, run_id

    def load(self) -> bytes | None:
        saved = self.checkpoints.load() or b""
        checksum, data = saved[:32], saved[32:]
        return data if checksum == self._compute_checksum(data) else None

    def save(self, data: bytes) -> None:
        self.checkpoints.save(self._compute_checksum(data) + data)

    def _compute_checksum(self, data: bytes) -> bytes:
        checksum = hashlib.sha256(self.run_id.encode())
        checksum.update(data)
        return checksum.digest()
