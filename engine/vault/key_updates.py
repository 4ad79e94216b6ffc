"""Updates the key files so that, after an interruption, each matches a logged key file."""

import contextlib

from audit.actions import AuditAction
from engine.core.atomic_files import write_atomically
from engine.core.errors import UserError
from engine.vault.database import Database
from engine.vault.keys import KeyFile, parse_key_file, read_key_file
from engine.vault.kinds import RecordKind
from engine.vault.records import VAULT_OWNER


def load_expected_key_files(database: Database) -> list[KeyFile]:
    """Return the logged key file or, during an update, the old one followed by the new one."""
    with database.read_transaction() as reader:
        files = reader.get(VAULT_OWNER, RecordKind.KEYS, list[bytes]) or []
    return [parse_key_file(data, database.paths.records) for data in files]


def load_logged_key_file(database: Database) -> KeyFile:
    """Return the current key file from the records, because the file on disk may have been tampered with."""
    with database.hold_write_lock():
        finish_pending_update(database)
        return load_expected_key_files(database)[0]


def write_key_files(database: Database, key_file: KeyFile, action: AuditAction) -> None:
    with database.hold_write_lock():
        write_atomically(database.paths.key_file, key_file.encode())
        write_atomically(database.paths.spare_key_file, key_file.encode())
        with database.write_transaction(action) as transaction:
            transaction.put(VAULT_OWNER, RecordKind.KEYS, [key_file.encode()])


def rewrap_master_key(database: Database, master_key: bytes, passphrase: str) -> None:
    """Wrap `master_key` under `passphrase`. Unlike `rotation.rotate_master_key`, this revokes nothing."""
    new_key_file = load_logged_key_file(database).with_passphrase(master_key, passphrase)
    with database.hold_write_lock():
        with database.write_transaction(AuditAction.PASSPHRASE_BEGIN) as transaction:
            transaction.put(
                VAULT_OWNER,
                RecordKind.KEYS,
                [read_key_file(database.paths.key_file).encode(), new_key_file.encode()],
            )
        write_atomically(database.paths.key_file, new_key_file.encode())
        with contextlib.suppress(UserError, OSError):  # already in effect; the next unlock finishes it
            finish_pending_update(database)


def finish_pending_update(database: Database) -> None:
    with database.hold_write_lock():
        expected = load_expected_key_files(database)
        if len(expected) > 1 and (actual := read_key_file(database.paths.key_file)) in expected:
            write_key_files(
                database,
                actual,
                AuditAction.PASSPHRASE_CHANGE if actual == expected[1] else AuditAction.PASSPHRASE_KEEP,
            )
