"""The backup file: the vault's encrypted files in an uncompressed zip, with an authenticated manifest."""

import hashlib
import hmac
import io
import struct
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, BinaryIO

import msgspec
from msgspec import Meta, Struct

from engine.core.errors import UserError
from engine.core.remedies import Remedy
from engine.vault.keys import MAX_KEY_FILE_BYTES, CorruptKeyFileError, KeyFile, derive_key, parse_key_file

BACKUP_FORMAT = "therapy-tui/backup"
BACKUP_FORMAT_VERSION = 1
COPY_CHUNK_BYTES = 2**20
MAX_METADATA_BYTES = 16 * 2**20  # manifest or zip directory; enough for over 100,000 recordings
MemberName = Annotated[str, Meta(pattern=r"\A(keys\.json|records\.db|audio/[0-9a-f]{16}\.db)\Z")]


class BackupManifest(Struct, frozen=True):
    format: str
    version: int
    time: str
    files: dict[MemberName, str]  # name -> SHA-256


class _InvalidArchiveError(Exception):
    pass


class _BoundedReader(io.BufferedReader):
    """Limits the size of each read, which zipfile takes from a header that may be corrupt."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > MAX_METADATA_BYTES:
            raise _InvalidArchiveError
        return super().read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        try:
            return super().seek(offset, whence)
        except (OSError, ValueError, OverflowError):
            raise _InvalidArchiveError from None


class BackupWriter:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.digests: dict[str, str] = {}

    def add_file(self, name: str, source: BinaryIO) -> str:
        with self._archive.open(name, "w", force_zip64=True) as member:
            self.digests[name] = _copy_with_digest(source, member)
        return self.digests[name]

    def write_manifest(self, master_key: bytes, time: str) -> None:
        manifest = msgspec.json.encode(
            BackupManifest(BACKUP_FORMAT, BACKUP_FORMAT_VERSION, time, self.digests)
        )
        self._archive.writestr("manifest.json", manifest)
        self._archive.writestr("manifest.hmac", _compute_hmac(master_key, manifest))


class BackupReader:
    def __init__(self, archive: zipfile.ZipFile, path: Path) -> None:
        self._archive = archive
        self._path = path

    def read_key_file(self) -> KeyFile:
        return parse_key_file(self._read_member("keys.json", MAX_KEY_FILE_BYTES), self._path)

    def read_manifest(self, master_key: bytes) -> BackupManifest:
        data = self._read_member("manifest.json", MAX_METADATA_BYTES)
        if not hmac.compare_digest(_compute_hmac(master_key, data), self._read_member("manifest.hmac", 64)):
            raise _InvalidArchiveError
        return self._parse_manifest(data)

    def read_unauthenticated_digests(self, vault_id: str) -> dict[str, str]:
        """Return the manifest's `files` without the HMAC check, for a caller that knows the digests."""
        if self.read_key_file().vault != vault_id:
            raise _InvalidArchiveError
        return self._parse_manifest(self._read_member("manifest.json", MAX_METADATA_BYTES)).files

    def _parse_manifest(self, data: bytes) -> BackupManifest:
        manifest = msgspec.json.decode(data, type=BackupManifest)
        if (manifest.format, manifest.version) != (BACKUP_FORMAT, BACKUP_FORMAT_VERSION):
            raise UserError(
                "{path} was written by a newer therapy-tui. Update therapy-tui to restore it.",
                path=self._path,
            )
        return manifest

    def extract_file(self, name: str, expected_digest: str, target: IO[bytes] | None) -> None:
        """Verify member `name` against `expected_digest`, and copy it to `target` unless that is None."""
        with self._open_member(name) as member:
            if _copy_with_digest(member, target) != expected_digest:
                raise _InvalidArchiveError

    def _read_member(self, name: str, max_bytes: int) -> bytes:
        with self._open_member(name) as member:
            return member.read(max_bytes)

    def _open_member(self, name: str) -> IO[bytes]:
        try:
            info = self._archive.getinfo(name)
            if info.compress_type != zipfile.ZIP_STORED:  # prevents a decompression bomb
                raise _InvalidArchiveError
            return self._archive.open(info)
        except (KeyError, RuntimeError):
            raise _InvalidArchiveError from None


@contextmanager
def open_backup(path: Path, open_file: Callable[[Path], io.RawIOBase] = io.FileIO) -> Iterator[BackupReader]:
    if not path.is_file():
        raise UserError("{path} is not a file.", Remedy.CHOOSE_BACKUP_FILE, path=path)
    format_errors = (
        _InvalidArchiveError,
        CorruptKeyFileError,
        zipfile.BadZipFile,
        EOFError,
        NotImplementedError,
        UnicodeError,
    )
    try:
        with _BoundedReader(open_file(path)) as file, zipfile.ZipFile(file) as archive:
            yield BackupReader(archive, path)
    except (*format_errors, struct.error, msgspec.DecodeError):
        raise UserError(
            "{path} is damaged, or is not a backup of this vault. Use another copy.", path=path
        ) from None


def _compute_hmac(master_key: bytes, manifest: bytes) -> bytes:
    return hmac.digest(derive_key(master_key, "backup"), manifest, "sha256").hex().encode()


def _copy_with_digest(source: IO[bytes], target: IO[bytes] | None) -> str:
    digest = hashlib.sha256()
    while chunk := source.read(COPY_CHUNK_BYTES):
        digest.update(chunk)
        if target:
            target.write(chunk)
    return digest.hexdigest()
