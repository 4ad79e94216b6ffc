"""Writes a bundle's zip archive without timestamps, and records the SHA-256 of each member."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Protocol, Self

import pyzipper

from engine.export.spool import EncryptedSpool


class Sink(Protocol):
    def write(self, data: bytes, /) -> int: ...


class HashingWriter:
    """Hashes the written bytes and forwards them to `sink`, if one is given."""

    def __init__(self, sink: Sink | None = None) -> None:
        self._sink, self.hash = sink, hashlib.sha256()

    def write(self, data: bytes) -> int:
        self.hash.update(data)
        return self._sink.write(data) if self._sink else len(data)

    def flush(self) -> None:
        """Do nothing: the sink's owner flushes it."""


class ArchiveWriter:
    def __init__(self, sink: Any, passphrase: str | None = None, *, force_zip64: bool = False) -> None:
        self._zip = pyzipper.AESZipFile(sink, "w")
        self._force_zip64 = force_zip64
        self.hashes: dict[str, str] = {}
        if passphrase:
            self._zip.setpassword(passphrase.encode())
            # AE-1 would store each member's CRC in plaintext.
            self._zip.setencryption(pyzipper.WZ_AES, nbits=256, force_wz_aes_version=2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error:
            # After a failed write, `close` would raise again, also during garbage collection.
            self._zip.fp = None
        self.close()

    def close(self) -> None:
        self._zip.close()

    @contextmanager
    def open_member(self, name: str) -> Iterator[HashingWriter]:
        info = self._zip.zipinfo_cls(name)
        info.compress_type, info.external_attr = pyzipper.ZIP_DEFLATED, 0o100600 << 16
        with self._zip.open(info, "w", force_zip64=self._force_zip64) as stream:
            yield (writer := HashingWriter(stream))
        self.hashes[name] = writer.hash.hexdigest()

    def add_member(self, name: str, *parts: str | bytes | Iterable[bytes]) -> None:
        with self.open_member(name) as member:
            for part in parts:
                content = part.encode() if isinstance(part, str) else part
                for chunk in [content] if isinstance(content, bytes) else content:
                    member.write(chunk)


class SpoolStack(ExitStack):
    """Creates encrypted spools in `directory`, and closes them on exit."""

    def __init__(self, directory: Path) -> None:
        super().__init__()
        self._directory = directory

    def create_spool(self) -> EncryptedSpool:
        self.callback((spool := EncryptedSpool(self._directory)).close)
        return spool
