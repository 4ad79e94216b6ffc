"""Inspects and corrupts a vault's files directly."""

import io
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from engine.vault import CorruptFileError, Vault
from engine.vault.keys import derive_key, read_key_file
from engine.vault.sqlcipher import open_connection
from engine.vault.verification import verify_vault
from tests.support.sample_vault import PASSPHRASE

PAGE_BYTES = 4096


def unlock_vault(directory):
    return Vault.unlock(directory, PASSPHRASE)


def get_verify_report(directory):
    """Return the findings of `verify` as text; empty if the vault is intact."""
    try:
        with unlock_vault(directory) as vault:
            return "\n".join(map(str, verify_vault(vault)))
    except CorruptFileError as error:
        return str(error)


def read_contents(vault):
    sessions = vault.sessions.all()
    return (
        vault.clients.all(),
        sessions,
        [(vault.sessions.load(s.id), vault.documents.get(s.id, "note")) for s in sessions],
        [
            b"".join(block.tobytes() for block in vault.audio.read_blocks(s.id))
            for s in sessions
            if s.has_audio
        ],
    )


def read_files(directory):
    return {path: path.read_bytes() for path in sorted(Path(directory).rglob("*")) if path.is_file()}


def flip_bit(path, bit_index):
    data = bytearray(path.read_bytes())
    data[bit_index // 8 % len(data)] ^= 1 << bit_index % 8
    path.write_bytes(data)


def overwrite_page(path, page_index, source):
    with path.open("r+b") as file:
        file.seek(page_index * PAGE_BYTES)
        file.write(source[page_index * PAGE_BYTES : (page_index + 1) * PAGE_BYTES])


def derive_records_key(directory):
    return derive_key(read_key_file(directory / "keys.json").unwrap_with_passphrase(PASSPHRASE), "records")


def run_sql(directory, script):
    """Run `script` on records.db with the correct key, without writing audit entries."""
    with open_connection(directory / "records.db", derive_records_key(directory)) as db:
        db.executescript(script)


def decrypt_pages(data, key, *, wal=False):
    """Return every page, including the free pages and stale WAL frames that SQL does not expose."""
    first_offset, stride = (32 + 24, PAGE_BYTES + 24) if wal else (0, PAGE_BYTES)
    pages = []
    for start in range(first_offset, len(data) - PAGE_BYTES + 1, stride):
        page = data[start : start + PAGE_BYTES]
        decryptor = Cipher(algorithms.AES(key), modes.CBC(page[-80:-64])).decryptor()
        pages.append(decryptor.update(page[:-80]))
    return pages


def find_markers(directory, markers):
    """Return the `markers` that occur in any decrypted page of records.db, its WAL or its copies."""
    key, pages = derive_records_key(directory), []
    for path in directory.rglob("*.db*"):
        if "audio" not in path.parent.name and not path.name.endswith("-shm"):
            pages += decrypt_pages(path.read_bytes(), key, wal=path.name.endswith("-wal"))
    plaintext = b"".join(pages)
    return {marker for marker in markers if marker in plaintext}


@contextmanager
def restore_files_on_exit(directory):
    """Restore the vault directory and the state directory when the block exits."""
    roots = [directory, Path(os.environ["THERAPY_TUI_STATE"])]
    for root in roots:
        shutil.copytree(root, root.with_suffix(".original"))
    yield
    for root in roots:
        shutil.rmtree(root)
        root.with_suffix(".original").rename(root)


def open_with_flipped_bit(path):
    """Read `path` as a faulty drive returns it, while the page cache holds the correct content."""
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    return io.BytesIO(data)
