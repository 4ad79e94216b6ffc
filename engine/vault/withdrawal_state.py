"""The copy of the active withdrawals in the state directory, which a restore or repair does not replace."""

import msgspec
from cryptography.fernet import InvalidToken
from filelock import BaseFileLock, FileLock

from engine.core.atomic_files import write_atomically
from engine.vault.database import Database
from engine.vault.state_encryption import create_state_cipher
from engine.vault.withdrawals import Withdrawal


class WithdrawalStateFile:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._path = database.trusted_state.directory / "withdrawals"

    def create_lock(self) -> BaseFileLock:
        """Copies of a vault in different directories share this file, but not their write lock."""
        return FileLock(self._path.with_suffix(".lock"), mode=0o600)

    def read_withdrawals(self) -> set[Withdrawal] | None:
        """Return None if the file fails authentication."""
        if not self._path.exists():
            return set()
        with self._database.read_transaction() as reader:
            cipher = create_state_cipher(reader)
        try:
            return msgspec.json.decode(cipher.decrypt(self._path.read_bytes()), type=set[Withdrawal])
        except InvalidToken:
            return None

    def write_withdrawals(self, withdrawals: set[Withdrawal]) -> None:
        with self._database.read_transaction() as reader:
            cipher = create_state_cipher(reader)
        write_atomically(self._path, cipher.encrypt(msgspec.json.encode(withdrawals)))
