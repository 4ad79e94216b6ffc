"""Encrypts a bundle while writing it, verifies it by decryption, and then moves it to the output path."""

import hashlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyrage
import pyzipper

from engine.core.atomic_files import open_private, rename_durably, sync_descriptor
from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.core.paths import check_file_name
from engine.core.uncached_files import open_uncached
from engine.export.archive import ArchiveWriter, HashingWriter
from engine.vault.database import Database
from engine.vault.partial_exports import reserve_partial_path

_PASSPHRASE_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"  # no visually ambiguous characters
_VERIFICATION_FAILED_MESSAGE = UserMessage(
    "The export failed verification after writing, so it was discarded. Try another disk."
)
WriteMembers = Callable[[ArchiveWriter], None]


def generate_passphrase() -> str:
    """Return a random 118-bit passphrase. A zip's key derivation is too weak for a user-chosen one."""
    return "-".join("".join(secrets.choice(_PASSPHRASE_ALPHABET) for _ in range(4)) for _ in range(6))


def parse_recipients(keys: Sequence[str]) -> list[Any]:
    try:
        return [_parse_recipient(key.strip()) for key in keys]
    except pyrage.RecipientError:
        raise UserError(
            "Invalid public key. Check that it was copied whole. "
            "It must be an age key (age1...) or an SSH key of type ssh-ed25519 or ssh-rsa."
        ) from None


def _parse_recipient(key: str) -> Any:
    if key.startswith("ssh-"):
        return pyrage.ssh.Recipient.from_str(key)
    match key.lower().rpartition("1")[0]:  # the Bech32 prefix
        case "age":
            return pyrage.x25519.Recipient.from_str(key)
        case "age1tag":
            return pyrage.tag.Recipient.from_str(key)
        case "age1pq" | "age1tagpq":  # age does not combine these with the X25519 verification identity
            raise UserError("Post-quantum age keys are not supported. Ask the recipient for another key.")
    recipient = pyrage.plugin.Recipient.from_str(key)
    try:
        return pyrage.plugin.RecipientPluginV1(recipient.plugin(), [recipient], [], _PluginCallbacks())
    except pyrage.EncryptError:
        raise UserError(
            "This key needs the program {program}, which is not on the PATH. "
            "Install it, or ask the recipient for a key from `age-keygen`.",
            program=f"age-plugin-{recipient.plugin()}",
        ) from None


def check_output_path(output_path: Path, overwrite: bool) -> None:
    check_file_name(output_path)
    if output_path.is_dir() or (output_path.exists() and not output_path.is_file()):
        raise UserError("{name} is not a file. Give the name of a file to write.", name=output_path.name)
    if not output_path.parent.is_dir():
        raise UserError(
            "{name}: its directory does not exist. Create it, or choose another.", name=output_path.name
        )
    if not os.access(output_path.parent, os.W_OK):
        raise UserError("{name}: its directory is not writable. Choose another.", name=output_path.name)
    if os.path.lexists(output_path) and not overwrite:
        raise UserError(
            "{name} already exists. Choose another name, or ask to overwrite it.", name=output_path.name
        )


@contextmanager
def open_atomic_output(database: Database, output_path: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    """Yield an unnamed file. On success, copy it to a tracked path, verify that, and rename it."""
    with tempfile.TemporaryFile(dir=output_path.parent) as temporary_file:
        yield temporary_file
        temporary_file.seek(0)
        with reserve_partial_path(database, output_path.parent) as partial_path:
            with open_private(partial_path, "xb") as file:
                shutil.copyfileobj(temporary_file, written := HashingWriter(file))
                file.flush()
                sync_descriptor(file.fileno())
            with open_uncached(partial_path) as stored_file:
                shutil.copyfileobj(stored_file, stored := HashingWriter())
            if stored.hash.digest() != written.hash.digest():
                raise UserError(_VERIFICATION_FAILED_MESSAGE)
            check_output_path(output_path, overwrite)
            rename_durably(partial_path, output_path)


def write_aes_zip(file: IO[bytes], write_members: WriteMembers, passphrase: str, force_zip64: bool) -> None:
    with ArchiveWriter(file, passphrase, force_zip64=force_zip64) as archive:
        write_members(archive)
    file.flush()
    try:
        with pyzipper.AESZipFile(file) as reader:
            for name, expected in archive.hashes.items():
                with reader.open(name, pwd=passphrase.encode()) as member:
                    if hashlib.file_digest(member, "sha256").hexdigest() != expected:
                        raise UserError(_VERIFICATION_FAILED_MESSAGE)
    except pyzipper.BadZipFile:
        raise UserError(_VERIFICATION_FAILED_MESSAGE) from None


def write_age_zip(
    file: IO[bytes], write_members: WriteMembers, recipients: list[Any], force_zip64: bool
) -> None:
    """Encrypt to `recipients` and to an ephemeral identity, which is used only to verify the file."""
    verification_identity = pyrage.x25519.Identity.generate()
    read_fd, write_fd = os.pipe()
    output = _ErrorCapturingWriter(file)

    def encrypt() -> None:
        with os.fdopen(read_fd, "rb") as plaintext:
            pyrage.encrypt_io(plaintext, output, [*recipients, verification_identity.to_public()])

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(encrypt)
        try:
            with (
                os.fdopen(write_fd, "wb") as pipe,
                ArchiveWriter(written := HashingWriter(pipe), force_zip64=force_zip64) as archive,
            ):
                write_members(archive)
        finally:
            if future.exception():  # the cause of any broken pipe
                raise output.error or UserError("age could not encrypt for that key. Ask for another.")
    file.seek(0)
    try:
        pyrage.decrypt_io(file, decrypted := HashingWriter(), [verification_identity])
    except (pyrage.DecryptError, OSError):
        raise UserError(_VERIFICATION_FAILED_MESSAGE) from None
    if decrypted.hash.digest() != written.hash.digest():
        raise UserError(_VERIFICATION_FAILED_MESSAGE)


class _PluginCallbacks:
    """Declines each prompt of an age plugin: encrypting to a public key needs no PIN or device."""

    def _decline_prompt(self, *_arguments: str | None) -> None:
        return None

    display_message = confirm = request_public_string = request_passphrase = _decline_prompt


class _ErrorCapturingWriter:
    """Records the OSError of a failed write, which pyrage does not propagate."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.error: OSError | None = None

    def write(self, data: bytes) -> int:
        try:
            return self._file.write(data)
        except OSError as error:
            self.error = error
            raise

    def flush(self) -> None:
        """Do nothing: the file's owner flushes it."""
