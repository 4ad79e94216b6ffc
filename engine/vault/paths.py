"""The paths of a vault's files and locks, and the atomic creation of its directory."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from platformdirs import user_data_path, user_state_path

from engine.core.atomic_files import remove_file, sync_directory, write_atomically
from engine.core.errors import UserError
from engine.core.remedies import Remedy
from engine.vault.sqlcipher import BUSY_MESSAGE, LOCK_TIMEOUT_SECONDS


def get_default_vault_directory() -> Path:
    override = os.environ.get("THERAPY_TUI_VAULT")
    return Path(override) if override else user_data_path("therapy-tui", appauthor=False) / "vault"


def get_default_state_directory() -> Path:
    override = os.environ.get("THERAPY_TUI_STATE")
    return Path(override) if override else user_state_path("therapy-tui", appauthor=False) / "heads"


def generate_id() -> str:
    return secrets.token_hex(8)


class VaultPaths:
    def __init__(self, directory: Path) -> None:
        self.directory = Path(directory).expanduser().resolve()
        self.key_file = self.directory / "keys.json"
        self.records = self.directory / "records.db"
        self.audio = self.directory / "audio"
        self.snapshots = self.directory / "snapshot"
        self.spare_key_file = self.snapshots / "keys.json"
        self.damaged = self.directory / "damaged"
        self.rotation = self.directory / "rotation"
        self.locks = self.directory / "locks"
        self._creation_marker = self.directory / "creation-unfinished"
        self.write_lock = self.create_lock("write")

    def vault_exists(self) -> bool:
        """Return True if any vault file exists, so that a vault with a missing file is never overwritten."""
        paths = (self.key_file, self.records, self.spare_key_file, self.rotation)
        return any(path.exists() for path in paths) and not self._creation_marker.exists()

    def require_vault(self) -> None:
        if not self.vault_exists():
            raise UserError(
                "There is no vault in {directory}.", Remedy.CREATE_VAULT, directory=self.directory
            )
        self.create_directories()  # some copy tools omit empty directories

    @contextmanager
    def create_atomically(self) -> Iterator[None]:
        """Mark the vault as existing only if the block succeeds. Files of a failed attempt are deleted."""
        self.require_no_vault()
        self.create_directories()
        with self.write_lock:
            self.require_no_vault()
            write_atomically(self._creation_marker, b"")
            self._remove_vault_files()
            if {*self.directory.iterdir()} == {self.audio, self.snapshots, self.locks, self._creation_marker}:
                self.directory.chmod(0o700)  # a directory that contains other files keeps its mode
            try:
                yield
            except BaseException:
                self._remove_vault_files()
                remove_file(self._creation_marker)
                raise
            remove_file(self._creation_marker)
            sync_directory(self.directory)

    def create_lock(self, name: str) -> BaseFileLock:
        """Return an inter-process lock, which the OS releases when the owning process exits."""
        return FileLock(self.locks / name, mode=0o600, thread_local=False)

    @contextmanager
    def hold_write_lock(self) -> Iterator[None]:
        try:
            self.write_lock.acquire(LOCK_TIMEOUT_SECONDS, poll_interval=0.002)
        except Timeout:
            raise UserError(BUSY_MESSAGE) from None
        try:
            yield
        finally:
            self.write_lock.release()

    def get_audio_path(self, name: str) -> Path:
        return self.audio / f"{name}.db"

    def get_snapshot_path(self, name: str) -> Path:
        return self.snapshots / f"{name}.db"

    def require_no_vault(self) -> None:
        if self.vault_exists():
            raise UserError(
                "{directory} already holds a vault.", Remedy.MOVE_EXISTING_VAULT, directory=self.directory
            )
        data_directories = (self.audio, self.snapshots, self.damaged)
        if not self._creation_marker.exists() and any(
            any(directory.glob("*")) for directory in data_directories
        ):
            raise UserError(
                "{directory} holds other files.", Remedy.CHOOSE_EMPTY_DIRECTORY, directory=self.directory
            )

    def create_directories(self) -> None:
        for directory in (self.directory, self.audio, self.snapshots, self.locks):
            directory.mkdir(0o700, parents=True, exist_ok=True)

    def _remove_vault_files(self) -> None:
        remove_file(self.key_file)
        remove_database(self.records)
        for path in [*self.audio.iterdir(), *self.snapshots.iterdir()]:
            remove_file(path)


def list_database_files(path: Path) -> list[Path]:
    return [path.with_name(path.name + suffix) for suffix in ("-journal", "-wal", "-shm", "")]


def remove_database(path: Path) -> None:
    for file in list_database_files(path):
        remove_file(file)
