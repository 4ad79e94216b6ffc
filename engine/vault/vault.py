"""Creating, unlocking and closing a vault."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import Self

from audit import chain
from audit.actions import AuditAction
from audit.network_guard import get_guard_status
from engine.core.errors import UserError, describe_error
from engine.core.messages import UserMessage
from engine.vault import key_updates, rollback_detection, rotation, snapshot
from engine.vault.audio_files import recover_temporary_files
from engine.vault.audio_store import AudioStore
from engine.vault.clients import ClientStore, normalize_name
from engine.vault.database import Database, create_tables
from engine.vault.documents import DocumentStore
from engine.vault.keys import (
    DEFAULT_KDF,
    KdfParameters,
    KeyFile,
    WrongSecretError,
    create_key_file,
    derive_key,
    generate_recovery_key,
    read_key_file,
)
from engine.vault.kinds import RecordKind
from engine.vault.partial_exports import remove_partial_exports
from engine.vault.paths import VaultPaths, generate_id
from engine.vault.records import VAULT_OWNER
from engine.vault.search import migrate_search_index
from engine.vault.sessions import SessionStore
from engine.vault.staged_files import recover_staged_files
from engine.vault.trusted_state import TrustedStateStore, create_state_directory, record_failed_unlock
from engine.vault.withdrawals import WithdrawalRegister

MAX_PREFILTER_IDS = 16  # each id costs one substring search per audit entry; above this, decoding is cheaper


class Vault:
    """Safe to share between threads. Several processes may have the same vault open."""

    def __init__(self, database: Database, master_key: bytes) -> None:
        self.database = database
        self.directory = database.paths.directory
        self.user = database.user
        self.notices: list[str] = []  # messages to show after unlocking
        self.clients = ClientStore(database)
        self.documents = DocumentStore(database)
        self.audio = AudioStore(database)
        self.sessions = SessionStore(database, self.audio)
        self.master_key = master_key

    @staticmethod
    def exists(directory: Path) -> bool:
        return VaultPaths(directory).vault_exists()

    @classmethod
    def create(
        cls,
        directory: Path,
        user: str,
        passphrase: str,
        *,
        state_directory: Path | None = None,
        kdf: KdfParameters = DEFAULT_KDF,
        recovery_key: str | None = None,
    ) -> tuple[Self, str]:
        """Return the open vault and its recovery key, which is stored nowhere."""
        paths, user = VaultPaths(directory), normalize_name(user)
        recovery_key = recovery_key or generate_recovery_key()
        key_file, master_key = create_key_file(generate_id(), passphrase, recovery_key, kdf)
        with paths.create_atomically():
            create_tables(paths.records, derive_key(master_key, "records"))
            database = open_database(paths, key_file, master_key, state_directory, user)
            with close_on_error(database):
                with database.write_transaction(
                    AuditAction.VAULT_CREATE, key_file.vault, detail=get_guard_status().description
                ) as transaction:
                    # This record is never rewritten: see `derive_stable_key`.
                    transaction.put(VAULT_OWNER, RecordKind.USER, user)
                    WithdrawalRegister().save(transaction)
                key_updates.write_key_files(database, key_file, AuditAction.PASSPHRASE_SET)
                snapshot.renew_snapshot(database)
        return cls(database, master_key), recovery_key

    @classmethod
    def unlock(cls, directory: Path, passphrase: str, *, state_directory: Path | None = None) -> Self:
        return cls._open(
            directory,
            lambda key_file: key_file.unwrap_with_passphrase(passphrase),
            AuditAction.UNLOCK,
            state_directory,
        )

    @classmethod
    def recover(
        cls, directory: Path, recovery_key: str, new_passphrase: str, *, state_directory: Path | None = None
    ) -> Self:
        vault = cls._open(
            directory,
            lambda key_file: key_file.unwrap_with_recovery_key(recovery_key),
            AuditAction.RECOVER,
            state_directory,
        )
        with close_on_error(vault.database):
            vault.reset_passphrase(new_passphrase, recovery_key)
        return vault

    @classmethod
    def _open(
        cls,
        directory: Path,
        unwrap: Callable[[KeyFile], bytes],
        action: AuditAction,
        state_directory: Path | None,
    ) -> Self:
        paths = VaultPaths(directory)
        paths.require_vault()
        key_file = _read_current_key_file(paths)
        # Key derivation is slow, so it runs without the write lock.
        master_key = unwrap_master_key(key_file, unwrap, state_directory)
        with paths.hold_write_lock():
            if _read_current_key_file(paths) != key_file:
                raise UserError("Another window or command changed the keys during this unlock. Try again.")
            vault = cls(open_database(paths, key_file, master_key, state_directory), master_key)
        with close_on_error(vault.database):
            vault.notices = rollback_detection.run_unlock_checks(vault.database) + rotation.get_reminders(
                vault.database
            )
            vault.database.log(action, detail=get_guard_status().description)
            key_updates.finish_pending_update(vault.database)
            vault.notices += vault.clients.synchronize_withdrawals()
            vault.notices += migrate_search_index(vault.database)
            remove_partial_exports(vault.database)
            recover_temporary_files(vault.database)
            vault._maintain_snapshot(renew=False)
            if snapshot.get_current_snapshot(vault.database) is None:
                vault.notices.append(snapshot.ERASURE_PENDING_NOTICE)
        return vault

    def verify_passphrase(self, passphrase: str) -> bool:
        """Return True if `passphrase` is correct, and log either outcome. Used by the idle lock."""
        with contextlib.suppress(UserError), self.database.hold_write_lock():
            pass  # waits for a running rotation, which decides which passphrase is valid
        try:
            read_key_file(self.database.paths.key_file).unwrap_with_passphrase(passphrase)
        except WrongSecretError:
            action = AuditAction.UNLOCK_FAIL
        else:
            action = AuditAction.UNLOCK
        with contextlib.suppress(UserError):  # a full disk must not block access to a running recording
            self.log(action)
        return action == AuditAction.UNLOCK

    def needs_recovery_key_to_rotate(self) -> bool:
        """Return True for a version-1 key file, whose recovery slot is written with the recovery key."""
        return not key_updates.load_logged_key_file(self.database).rotation

    def change_passphrase(
        self,
        new_passphrase: str,
        *,
        recovery_key: str | None = None,
        new_recovery_key: str | None = None,
        confirmed: bool = True,
    ) -> None:
        """Rotate the master key. The recovery key stays valid unless `new_recovery_key` replaces it.

        If `needs_recovery_key_to_rotate`, pass the current `recovery_key` or a `new_recovery_key`.
        Show a new key before this call; with `confirmed=False`, each unlock asks for its confirmation.
        """
        self._rotate_keys(
            new_passphrase, AuditAction.PASSPHRASE_CHANGE, recovery_key, new_recovery_key, confirmed
        )

    def replace_recovery_key(self, passphrase: str, new_recovery_key: str, *, confirmed: bool = True) -> None:
        """Rotate the master key. `passphrase` is the current one, and stays valid."""
        key_updates.load_logged_key_file(self.database).unwrap_with_passphrase(passphrase)
        self._rotate_keys(passphrase, AuditAction.PASSPHRASE_KEEP, None, new_recovery_key, confirmed)

    def reset_passphrase(self, new_passphrase: str, recovery_key: str) -> None:
        """Set `new_passphrase` even if the rotation fails: verification and repair need a passphrase."""
        try:
            self.change_passphrase(new_passphrase, recovery_key=recovery_key)
        except (UserError, OSError) as error:
            if self.database.closed or isinstance(error, WrongSecretError):
                raise
            rotation.defer_rotation(self.database, self.master_key, new_passphrase)
            self.notices.append(
                UserMessage("The key rotation was postponed: {error}", error=describe_error(error))
            )
        self.notices = [notice for notice in self.notices if not isinstance(notice, rotation.Reminder)]
        self.notices += rotation.get_reminders(self.database)

    def _rotate_keys(
        self,
        passphrase: str,
        action: AuditAction,
        recovery_key: str | None,
        new_recovery_key: str | None,
        confirmed: bool,
    ) -> None:
        with rotation.lock_for_rotation(self.database):  # a backup reads `master_key` under this lock
            self.master_key = rotation.rotate_master_key(
                self.database,
                self.master_key,
                passphrase,
                action,
                recovery_key=recovery_key,
                new_recovery_key=new_recovery_key,
                confirmed=confirmed,
            )

    def log(self, action: AuditAction, *ids: str, detail: str = "") -> None:
        """Log a view, export or copy. Entries survive erasure, so pass no names, paths or transcript text."""
        self.database.log(action, *ids, detail=detail)

    def list_audit_entries(
        self,
        *ids: str,
        action: str = "",
        since: date | None = None,
        until: date | None = None,
        limit: int | None = None,
    ) -> list[chain.AuditEntry]:
        """Return the last `limit` entries for any of `ids` whose action contains `action`, oldest first."""
        requested_ids = set(ids)

        def is_match(entry: chain.AuditEntry) -> bool:
            if action not in entry.action or (
                requested_ids and not any(i in requested_ids for i in entry.ids)
            ):
                return False
            day = datetime.fromisoformat(entry.time).astimezone().date()
            return (since or day) <= day <= (until or day)

        substrings = list(requested_ids) if 0 < len(requested_ids) <= MAX_PREFILTER_IDS else [action]
        with self.database.read_transaction() as reader:
            entries = chain.read_entries(reader.db, containing=substrings, newest_first=True)
            with contextlib.closing(entries):
                return list(itertools.islice(filter(is_match, entries), limit))[::-1]

    def get_audit_head(self) -> chain.ChainHead:
        with self.database.read_transaction() as reader:
            return chain.read_head(reader.db)

    def refresh_snapshot(self) -> None:
        """Renew the snapshot if it is due, as `close` does. Call it off the UI thread, while idle."""
        self._maintain_snapshot(renew=True)

    def close(self) -> None:
        if not self.database.closed:
            with contextlib.closing(self.database):
                self.audio.stop_recorders()
                self._maintain_snapshot(renew=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _maintain_snapshot(self, *, renew: bool) -> None:
        # Skipping this loses no data, and `verify_vault` reports a vault that has no snapshot.
        with contextlib.suppress(UserError, OSError), self.database.hold_maintenance_lock(wait=False):
            with self.database.read_transaction() as reader:
                if rollback_detection.list_open_alarms(reader):
                    return  # the snapshot may be newer than these records
            if snapshot.get_current_snapshot(self.database) is None:
                snapshot.finish_erasure(self.database)
            elif renew and snapshot.is_renewal_due(self.database):
                snapshot.renew_snapshot(self.database)


def _read_current_key_file(paths: VaultPaths) -> KeyFile:
    with paths.hold_write_lock():
        recover_staged_files(paths)
        return read_key_file(paths.key_file)


def unwrap_master_key(
    key_file: KeyFile, unwrap: Callable[[KeyFile], bytes], state_directory: Path | None
) -> bytes:
    try:
        return unwrap(key_file)
    except WrongSecretError:
        with contextlib.suppress(OSError):
            record_failed_unlock(create_state_directory(key_file.vault, state_directory))
        raise


def open_database(
    paths: VaultPaths,
    key_file: KeyFile,
    master_key: bytes,
    state_directory: Path | None,
    user: str | None = None,
) -> Database:
    trusted_state = TrustedStateStore(
        create_state_directory(key_file.vault, state_directory),
        paths.directory,
        key_file.get_state_key(master_key),
    )
    return Database(paths, derive_key(master_key, "records"), trusted_state, user)


@contextmanager
def close_on_error(database: Database) -> Iterator[None]:
    try:
        yield
    except BaseException:
        database.close()
        raise
