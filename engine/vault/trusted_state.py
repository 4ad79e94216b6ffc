"""Authenticated state that is stored outside the vault, so that a rollback can be detected."""

import hashlib
import hmac
from pathlib import Path

import msgspec
from msgspec import Struct

from audit.chain import ChainHead, get_timestamp
from engine.core.atomic_files import open_private, write_atomically
from engine.vault.paths import get_default_state_directory

STATE_FORMAT_VERSION = 1
MAX_STATE_FILE_BYTES = 16 * 2**20


class StateAuthenticationError(Exception):
    """A file in the state directory fails HMAC verification."""


class Tombstone(Struct, frozen=True):
    """The ids that one erasure removed, and the vault locations that it applies to."""

    ids: frozenset[str]
    location_ids: frozenset[str]  # of the vault copies whose log contains it
    previous_ids: frozenset[str]  # the locations that the erasing copy had before it was moved


class _SignedEnvelope(Struct, frozen=True):
    version: int
    content: msgspec.Raw
    hmac: str


def create_state_directory(vault_id: str, state_root: Path | None) -> Path:
    directory = Path(state_root or get_default_state_directory()) / vault_id
    directory.mkdir(0o700, parents=True, exist_ok=True)
    return directory


def get_location_id(vault_directory: Path) -> str:
    return hashlib.sha256(bytes(vault_directory)).hexdigest()[:16]


def record_failed_unlock(directory: Path) -> None:
    """Append a timestamp, which the next unlock logs: without a key the audit log cannot be written."""
    with open_private(directory / "failed-unlocks", "ab") as file:
        file.write(f"{get_timestamp()}\n".encode())


class TrustedStateStore:
    def __init__(self, directory: Path, vault_directory: Path, key: bytes) -> None:
        self._key = key
        self.directory = directory
        self.failed_unlocks_path = directory / "failed-unlocks"
        self._erased_path = directory / "erased.json"
        # One head per location, so that a test restore elsewhere raises no alarm for the original.
        self._location_id = get_location_id(vault_directory)
        self._head_path = directory / f"head-{self._location_id}.json"
        self._tombstones_path = directory / "tombstones.json"

    def read_heads(self) -> list[ChainHead]:
        """Return this location's head or, if it has none, all heads. The log must extend one of them."""
        paths = [self._head_path] if self._head_path.exists() else self.directory.glob("head-*.json")
        return [self._read_verified(path, ChainHead) for path in paths]

    def store_head(self, head: ChainHead) -> None:
        self._write_head(self._head_path, head)

    def store_change_head(self, head: ChainHead) -> None:
        """`head` is the last log entry that changed a client or a session."""
        self._write_head(self.directory / f"change-{self._location_id}.json", head)

    def read_change_heads(self) -> dict[str, ChainHead]:
        """Return the change heads by location id; a location without one has its log head as upper bound."""
        paths = [*self.directory.glob("head-*.json"), *self.directory.glob("change-*.json")]
        return {path.stem.partition("-")[2]: self._read_verified(path, ChainHead) for path in paths}

    def read_tombstones(self) -> dict[str, Tombstone]:
        return (
            self._read_verified(self._tombstones_path, dict[str, Tombstone])
            if self._tombstones_path.exists()
            else {}
        )

    def write_tombstones(self, tombstones: dict[str, Tombstone]) -> None:
        content = msgspec.json.encode(tombstones, order="deterministic")
        write_atomically(self._tombstones_path, self._encode_signed(self._tombstones_path, content))

    def get_erased_mtime(self) -> float:
        """Return the POSIX time of the last write to erased.json, or 0 if the file does not exist."""
        return self._erased_path.stat().st_mtime if self._erased_path.exists() else 0

    def _write_head(self, path: Path, head: ChainHead) -> None:
        """Write without fsync, since this runs after every commit. A head may be stale, but never torn."""
        data = self._encode_signed(path, msgspec.json.encode(head))
        if path.exists() and path.stat().st_size == len(data):
            with path.open("r+b", buffering=0) as file:
                file.write(data)  # smaller than a sector, so the write is atomic
        else:
            write_atomically(path, data)

    def read_erased_ids(self) -> set[str]:
        """Return the ids in erased.json, which releases without tombstones wrote."""
        return self._read_verified(self._erased_path, set[str]) if self._erased_path.exists() else set()

    def write_erased_ids(self, ids: set[str]) -> None:
        write_atomically(
            self._erased_path, self._encode_signed(self._erased_path, msgspec.json.encode(sorted(ids)))
        )

    def _read_verified[T](self, path: Path, value_type: type[T]) -> T:
        with path.open("rb") as file:
            data = file.read(MAX_STATE_FILE_BYTES)
        try:
            content = bytes(msgspec.json.decode(data, type=_SignedEnvelope).content)
            if hmac.compare_digest(self._encode_signed(path, content), data):
                return msgspec.json.decode(content, type=value_type)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            pass
        raise StateAuthenticationError

    def _encode_signed(self, path: Path, content: bytes) -> bytes:
        tag = hmac.digest(self._key, f"{STATE_FORMAT_VERSION} {path.name}\n".encode() + content, "sha256")
        return msgspec.json.encode(_SignedEnvelope(STATE_FORMAT_VERSION, msgspec.Raw(content), tag.hex()))
