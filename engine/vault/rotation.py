"""Rotates the master key: re-encrypts the database, so that a previous secret opens no later write."""

import contextlib
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager

from audit import chain
from audit.actions import AuditAction
from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.core.remedies import Remedy
from engine.vault import key_updates, process_locks, rollback_detection, snapshot
from engine.vault.audio_files import load_tracks_by_name
from engine.vault.database import Database
from engine.vault.keys import derive_key
from engine.vault.kinds import RecordKind
from engine.vault.paths import VaultPaths
from engine.vault.records import VAULT_OWNER
from engine.vault.sqlcipher import CorruptFileError, copy_pages, open_connection
from engine.vault.staged_files import commit_staged_files, create_staging_directory
from engine.vault.trusted_state import TrustedStateStore


class Reminder(UserMessage):
    """A notice that every unlock repeats until the user has acted on it."""


# While a record of one of these kinds exists, every unlock shows its reminder.
REMINDERS = {
    RecordKind.ROTATION_PENDING: Reminder(
        "The passphrase was reset without rotating the master key, "
        "so the previous passphrase is not revoked. Change the passphrase again to revoke it."
    ),
    RecordKind.RECOVERY_KEY_UNCONFIRMED: Reminder(
        "The recovery key was replaced, and the new one has not been confirmed.", Remedy.CONFIRM_RECOVERY_KEY
    ),
}
RESTORED_SECRETS_NOTICE = UserMessage(
    "If you revoked a passphrase or recovery key after this backup was made, revoke it again in this copy."
)


def get_reminders(database: Database) -> list[str]:
    with database.read_transaction() as reader:
        return [reminder for kind, reminder in REMINDERS.items() if reader.get(VAULT_OWNER, kind, bool)]


def confirm_recovery_key(database: Database, recovery_key: str) -> None:
    """Raise WrongSecretError unless `recovery_key` is the current one."""
    key_updates.load_logged_key_file(database).unwrap_with_recovery_key(recovery_key)
    _log_confirmation(database)


def defer_rotation(database: Database, master_key: bytes, passphrase: str) -> None:
    """Wrap the current `master_key` under `passphrase`, and set the reminder that a rotation is pending."""
    with database.write_transaction(AuditAction.KEYS_POSTPONE) as transaction:
        transaction.put(VAULT_OWNER, RecordKind.ROTATION_PENDING, True)
    key_updates.rewrap_master_key(database, master_key, passphrase)


def require_rotation_possible(database: Database) -> None:
    paths = database.paths
    with database.hold_write_lock():
        if process_locks.count_held_locks(paths, process_locks.OPEN_LOCK_PREFIX) > 1:
            raise UserError("The vault is open in another window or command. Close that, then try again.")
        # The audio key of a running recording is in the old database, and would decrypt its remainder.
        tracks = load_tracks_by_name(database).values()
        if any(track.digest is None and process_locks.is_lock_held(paths, track.name) for track in tracks):
            raise UserError("A recording is running. Stop it, then try again.")
        with database.read_transaction() as reader:
            # The snapshot, which a rotation replaces, may be newer.
            if rollback_detection.list_open_alarms(reader):
                raise UserError("This may not be the newest copy of the vault.", Remedy.VERIFY_FIRST)


@contextmanager
def lock_for_rotation(database: Database) -> Iterator[None]:
    with database.hold_maintenance_lock(), database.hold_write_lock():
        require_rotation_possible(database)
        yield


def rotate_master_key(
    database: Database,
    master_key: bytes,
    passphrase: str,
    action: AuditAction,
    *,
    recovery_key: str | None,
    new_recovery_key: str | None,
    confirmed: bool,
) -> bytes:
    """Return the new master key. Requires `lock_for_rotation`. See `Vault.change_passphrase`."""
    key_file, new_master_key = key_updates.load_logged_key_file(database), secrets.token_bytes(32)
    if recovery_key is not None:
        key_file.unwrap_with_recovery_key(recovery_key)
    new_key_file = key_file.rotate_master_key(
        master_key, new_master_key, passphrase, new_recovery_key or recovery_key
    )
    if snapshot.get_current_snapshot(database) is None:  # a new snapshot would mark this erasure as done
        snapshot.finish_erasure(database)

    with create_staging_directory(database.paths) as staging:
        try:
            with closing(_copy_database(database, staging, derive_key(new_master_key, "records"))) as staged:
                key_updates.write_key_files(staged, new_key_file, action)
                if new_recovery_key:
                    with staged.write_transaction(AuditAction.RECOVERY_KEY_REPLACE) as transaction:
                        transaction.put(VAULT_OWNER, RecordKind.RECOVERY_KEY_UNCONFIRMED, not confirmed)
                elif recovery_key:
                    _log_confirmation(staged)
                with staged.write_transaction(
                    AuditAction.KEYS_ROTATE, detail=f"generation {new_key_file.get_generation()}"
                ) as transaction:
                    transaction.delete(VAULT_OWNER, RecordKind.ROTATION_PENDING)
                snapshot.renew_snapshot(staged)  # also verifies every page and record of the copy
                staged.purge_deleted_pages()  # closing would not report a failed checkpoint
        except CorruptFileError:
            raise CorruptFileError(database.paths.records) from None
        with database.switch_key(staged.key):
            commit_staged_files(database.paths)
    # The rotation is committed, and the stored head may lag behind the log.
    with contextlib.suppress(UserError, OSError), database.read_transaction() as reader:
        database.trusted_state.store_head(chain.read_head(reader.db))
    return new_master_key


def _copy_database(database: Database, staging: VaultPaths, key: bytes) -> Database:
    with (
        open_connection(staging.records, key, create=True) as target,
        database.read_transaction(cached=False) as reader,
    ):
        copy_pages(reader.db, target)
    # A temporary state store: the real one must not record a head that may never be committed.
    return Database(staging, key, TrustedStateStore(staging.directory, staging.directory, key))


def _log_confirmation(database: Database) -> None:
    with database.write_transaction(AuditAction.RECOVERY_KEY_CHECK) as transaction:
        transaction.delete(VAULT_OWNER, RecordKind.RECOVERY_KEY_UNCONFIRMED)
