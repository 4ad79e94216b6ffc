"""Chooses between `keys.json` and its spare copy for a repair."""

import contextlib
from pathlib import Path

from engine.core.errors import UserError
from engine.vault.keys import CorruptKeyFileError, KeyFile, WrongSecretError, read_key_file
from engine.vault.paths import VaultPaths
from engine.vault.staged_files import recover_staged_files
from engine.vault.vault import unwrap_master_key


def open_newest_key_file(
    paths: VaultPaths, passphrase: str, state_directory: Path | None
) -> tuple[KeyFile, bytes]:
    """Return the key file and the master key.

    An earlier generation is never used: the repair could not read the newer files, and would replace them.
    """
    key_files = []
    with paths.hold_write_lock():
        recover_staged_files(paths)
        for path in (paths.key_file, paths.spare_key_file):
            with contextlib.suppress(CorruptKeyFileError):
                key_files.append(read_key_file(path))
    last_error = UserError(
        "Both key files in {directory} are missing or damaged. Restore a backup.", directory=paths.directory
    )
    for key_file in key_files:
        if any(
            other.vault == key_file.vault and other.get_generation() > key_file.get_generation()
            for other in key_files
        ):
            continue
        try:
            return key_file, unwrap_master_key(
                key_file, lambda candidate: candidate.unwrap_with_passphrase(passphrase), state_directory
            )
        except WrongSecretError as error:
            last_error = error
    raise last_error
