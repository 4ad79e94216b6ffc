"""Buffers tables on disk until they are added to the bundle, encrypted and in constant memory."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

CHUNK_BYTES = 1 << 20


class EncryptedSpool:
    """An unnamed temporary file, encrypted with a key that exists only in this object."""

    def __init__(self, directory: Path) -> None:
        self._cipher = Cipher(algorithms.AES(os.urandom(32)), modes.CTR(os.urandom(16)))
        self._encryptor = self._cipher.encryptor()
        self._file = tempfile.TemporaryFile(dir=directory)  # noqa: SIM115

    def write(self, data: bytes) -> int:
        self._file.write(self._encryptor.update(data))
        return len(data)

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()

    def read_chunks(self) -> Iterator[bytes]:
        self._file.seek(0)
        decryptor = self._cipher.decryptor()
        while chunk := self._file.read(CHUNK_BYTES):
            yield decryptor.update(chunk)
