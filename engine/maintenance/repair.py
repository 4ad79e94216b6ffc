"""Repairs a vault from its spare key file, its snapshot and, for audio, a backup."""

import contextlib
import shutil
from contextlib import ExitStack, closing
from pathlib import Path

from audit import chain
from audit.actions import AuditAction
from engine.core.atomic_files import get_temporary_path, open_atomically, remove_file, rename_durably
from engine.core.errors import UserError
from engine.core.messages import RecordId, Timestamp, UserMessage
from engine.maintenance import erasure
from engine.vault import key_updates, process_locks, rollback_detection, snapshot
from engine.vault.audio_files import find_orphaned_files, load_tracks_by_name, recover_temporary_files
from engine.vault.backup_archive import open_backup
from engine.vault.key_selection import open_newest_key_file
from engine.vault.keys import CorruptKeyFileError, KeyFile, derive_key, read_key_file
from engine.vault.paths import VaultPaths, generate_id, list_database_files, remove_database
from engine.vault.rebuild import RecoverySource, rebuild_database
from engine.vault.sqlcipher import CorruptFileError
from engine.vault.trusted_state import StateAuthenticationError
from engine.vault.vault import Vault, close_on_error, open_database
from engine.vault.verification import is_audio_intact, is_database_intact


def repair_vault(
    directory: Path, passphrase: str, *, backup_path: Path | None = None, state_directory: Path | None = None
) -> Vault:
    """Repair and return the open vault, whose `notices` list the repairs. Unusable files go to damaged/."""
    paths = VaultPaths(directory)
    paths.require_vault()
    keys, master_key = open_newest_key_file(paths, passphrase, state_directory)
    with paths.write_lock:
        if process_locks.count_held_locks(paths, process_locks.OPEN_LOCK_PREFIX):
            raise UserError("The vault is open in another window or command. Close that, then repair.")
    records_key = derive_key(master_key, "records")
    snapshot_head = max(
        (_read_audit_head(path, records_key) for path in paths.snapshots.glob("*.db")),
        key=_get_entry_count,
        default=None,
    )
    is_intact = False
    with (
        contextlib.suppress(CorruptFileError),
        closing(open_database(paths, keys, master_key, state_directory)) as database,
    ):
        with database.read_transaction() as reader:
            is_behind_snapshot = (
                snapshot_head is not None
                and snapshot_head.number > 0
                and not chain.contains_head(reader.db, snapshot_head)
            )
        is_intact = not is_behind_snapshot and is_database_intact(database)

    quarantine_directory = paths.damaged / generate_id()
    if not is_intact:
        _rebuild_records(paths, records_key, quarantine_directory)
    vault = Vault(open_database(paths, keys, master_key, state_directory), master_key)
    with close_on_error(vault.database):
        is_lossless, vault.notices = (
            (True, rollback_detection.run_unlock_checks(vault.database))
            if is_intact
            else _log_rebuild(vault, quarantine_directory)
        )
        vault.notices += vault.clients.synchronize_withdrawals()
        with vault.database.hold_maintenance_lock():
            snapshot.renew_snapshot(vault.database, keep_damaged=not is_lossless)
        if is_lossless:  # renewing the snapshot verified the rebuilt file, so the original is not needed
            shutil.rmtree(quarantine_directory, ignore_errors=True)
        vault.notices += _repair_key_files(vault, keys, passphrase)
        vault.notices += _repair_audio(vault, backup_path, quarantine_directory)
    return vault


def _get_entry_count(head: chain.ChainHead) -> int:
    return head.number


def _read_audit_head(path: Path, records_key: bytes) -> chain.ChainHead:
    with closing(RecoverySource(path, records_key)) as source:
        return source.read_head()


def _rebuild_records(paths: VaultPaths, records_key: bytes, quarantine_directory: Path) -> None:
    """Rebuild the newest state that the audit log authenticates; fall back to each snapshot on its own."""
    temporary_path = get_temporary_path(paths.records)
    try:
        with paths.write_lock:
            with ExitStack() as stack:
                snapshots = [
                    stack.enter_context(closing(RecoverySource(p, records_key)))
                    for p in paths.snapshots.glob("*.db")
                ]
                snapshots.sort(key=lambda source: -source.read_head().number)
                damaged_source = stack.enter_context(closing(RecoverySource(paths.records, records_key)))
                attempts = [[*snapshots, damaged_source], *([source] for source in snapshots)]
                if not any(rebuild_database(temporary_path, records_key, sources) for sources in attempts):
                    raise UserError(
                        "Neither {records} nor its snapshot can be read. Nothing was changed. Move the "
                        "vault directory elsewhere and restore a backup.",
                        records=paths.records,
                    )
            for path in filter(Path.exists, list_database_files(paths.records)):
                shutil.copy(path, _create_private_directory(quarantine_directory))
            for journal in list_database_files(paths.records)[:-1]:
                remove_file(journal)
            rename_durably(temporary_path, paths.records)
    finally:
        remove_database(temporary_path)


def _log_rebuild(vault: Vault, quarantine_directory: Path) -> tuple[bool, list[str]]:
    """Log the rebuild. Return whether it was lossless, and the notices."""
    database = vault.database
    try:
        heads = database.trusted_state.read_heads()
    except StateAuthenticationError:
        heads = []
    with database.read_transaction() as reader:
        is_lossless = any(chain.contains_head(reader.db, head) for head in heads)
        last_entry = next(chain.read_entries(reader.db, newest_first=True))
    database.log(
        AuditAction.VAULT_REPAIR,
        detail="nothing lost" if is_lossless else f"back to entry {last_entry.number}",
    )
    if is_lossless:
        return True, [UserMessage("records.db was rebuilt. Nothing was lost.")]
    erasure_notices = erasure.reapply_erasures(vault)
    notice = UserMessage(
        "records.db was rebuilt as it stood at {time}. Any later work is lost from it.",
        time=Timestamp(last_entry.time),
    )
    if quarantine_directory.exists():
        notice = UserMessage(
            "{notice} What could not be used is kept in {directory} until the next erasure.",
            notice=notice,
            directory=quarantine_directory,
        )
    return False, [notice, *erasure_notices]


def _repair_key_files(vault: Vault, unlocking_keys: KeyFile, passphrase: str) -> list[str]:
    database, paths = vault.database, vault.database.paths
    expected_key_files = key_updates.load_expected_key_files(database)
    with contextlib.suppress(CorruptKeyFileError):
        if [read_key_file(paths.key_file)] == [read_key_file(paths.spare_key_file)] == expected_key_files:
            return []
    # Restoring the logged key file unchanged could reactivate a forgotten passphrase.
    keys = (
        unlocking_keys
        if unlocking_keys in expected_key_files
        else expected_key_files[0].with_passphrase(vault.master_key, passphrase)
    )
    key_updates.write_key_files(database, keys, AuditAction.PASSPHRASE_REPAIR)
    return [UserMessage("The key files were written again. The passphrase is the one that you just gave.")]


def _repair_audio(vault: Vault, backup_path: Path | None, quarantine_directory: Path) -> list[str]:
    database = vault.database
    notices: list[str] = []
    recover_temporary_files(database)
    for path in find_orphaned_files(database):
        rename_durably(path, _create_private_directory(quarantine_directory) / path.name)
        notices.append(
            UserMessage(
                "audio/{name} belongs to no session and was moved to {quarantine_directory}.",
                name=path.name,
                quarantine_directory=quarantine_directory,
            )
        )
    if backup_path is None:
        return notices
    with open_backup(backup_path) as archive:
        # The backup may predate a key rotation. `track.digest` authenticates each file that is extracted.
        digests = archive.read_unauthenticated_digests(key_updates.load_expected_key_files(database)[0].vault)
        for track in load_tracks_by_name(database).values():
            member = f"audio/{track.name}.db"
            if track.digest and digests.get(member) == track.digest and not is_audio_intact(database, track):
                with (
                    database.hold_write_lock(),
                    open_atomically(database.paths.get_audio_path(track.name)) as file,
                ):
                    archive.extract_file(member, track.digest, file)
                database.log(AuditAction.AUDIO_REPAIR, track.session_id)
                notices.append(
                    UserMessage(
                        "The audio of session {id} was fetched from the backup.",
                        id=RecordId(track.session_id),
                    )
                )
    return notices


def _create_private_directory(directory: Path) -> Path:
    directory.parent.mkdir(0o700, exist_ok=True)
    directory.mkdir(0o700, exist_ok=True)
    return directory
