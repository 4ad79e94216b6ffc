"""Creates and restores single-file backups of a vault."""

import io
import zipfile
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from msgspec import Struct

from audit import chain
from audit.actions import AuditAction
from engine.core.atomic_files import open_atomically, sync_descriptor
from engine.core.errors import UserError
from engine.core.messages import RecordId, UserMessage
from engine.core.paths import check_file_name, is_inside_directory
from engine.core.remedies import Remedy
from engine.core.uncached_files import open_uncached
from engine.maintenance import erasure
from engine.vault import key_updates, rollback_detection, snapshot, tombstones
from engine.vault.audio_files import finalize_track_file
from engine.vault.backup_archive import BackupWriter, open_backup
from engine.vault.keys import KeyFile
from engine.vault.kinds import RecordKind
from engine.vault.paths import VaultPaths, generate_id
from engine.vault.records import VAULT_OWNER, RecordReader
from engine.vault.search import migrate_search_index
from engine.vault.session_info import SessionInfo
from engine.vault.sqlcipher import open_connection
from engine.vault.track import AudioTrack
from engine.vault.vault import Vault, close_on_error, open_database, unwrap_master_key

BACKUP_SUFFIX = ".therapy-backup"
MAX_BACKUP_AGE = timedelta(days=7)
# A restore on another computer undoes these, and it brings a revoked secret back into force.
REVOKING_ACTIONS = (
    AuditAction.AUDIO_ERASE,
    AuditAction.SESSION_ERASE,
    AuditAction.CLIENT_ERASE,
    AuditAction.CONSENT_REVOKE,
    AuditAction.KEYS_ROTATE,
)


class BackupResult(Struct, frozen=True):
    path: Path
    warnings: list[str]  # one for each recording that is missing from the backup


def create_backup(vault: Vault, path: Path) -> BackupResult:
    """Write a backup to `path`, which is a new file or an existing directory.

    The temporary file is renamed to its final name only after it has been read back and verified.
    """
    database, path = vault.database, _resolve_output_path(vault, Path(path).expanduser())
    with database.read_transaction() as reader:
        if rollback_detection.list_open_alarms(reader):
            raise UserError("This may not be the newest copy of the vault.", Remedy.VERIFY_FIRST)
    vault.audio.recover_recordings()
    rollback_detection.publish_erasures(database)
    tombstones.waive_tombstones(database)
    with database.hold_maintenance_lock():
        current_snapshot = snapshot.renew_snapshot(database)
        with open_connection(database.paths.get_snapshot_path(current_snapshot.name), database.key) as db:
            tracks = list(RecordReader(db).iter_all(RecordKind.TRACK, AudioTrack))
        if any(track.digest is None for track in tracks):
            raise UserError("A recording is running. Stop it, then make the backup.")
        with open_atomically(path) as file:
            with zipfile.ZipFile(file, "w") as archive:
                warnings = _write_members(BackupWriter(archive), vault, current_snapshot, tracks)
            file.flush()
            sync_descriptor(file.fileno())
            _verify_written_backup(Path(file.name), vault.master_key)
    with database.write_transaction(AuditAction.BACKUP) as transaction:
        transaction.put(VAULT_OWNER, RecordKind.BACKUP, datetime.now(UTC))
    return BackupResult(path, warnings)


def get_last_backup_time(vault: Vault) -> datetime | None:
    with vault.database.read_transaction() as reader:
        return reader.get(VAULT_OWNER, RecordKind.BACKUP, datetime)


def is_backup_overdue(vault: Vault) -> bool:
    """Return True if the vault has sessions and no backup newer than `MAX_BACKUP_AGE`."""
    last_backup_time = get_last_backup_time(vault)
    with vault.database.read_transaction() as reader:
        return any(reader.iter_all(RecordKind.SESSION, SessionInfo)) and (
            last_backup_time is None or datetime.now(UTC) - last_backup_time > MAX_BACKUP_AGE
        )


def has_revocation_since_backup(vault: Vault) -> bool:
    """Return True if the vault has a backup, and logged one of `REVOKING_ACTIONS` after it."""
    if get_last_backup_time(vault) is None:
        return False
    actions = (*REVOKING_ACTIONS, AuditAction.BACKUP, AuditAction.VAULT_RESTORE)
    with vault.database.read_transaction() as reader:
        substrings = [f'"action":"{action}"' for action in actions]
        with closing(chain.read_entries(reader.db, containing=substrings, newest_first=True)) as entries:
            return next((entry.action for entry in entries), None) in REVOKING_ACTIONS


def restore_backup(
    path: Path,
    directory: Path,
    passphrase: str,
    *,
    recovery_key: str | None = None,
    keep_erased: bool = False,
    state_directory: Path | None = None,
) -> Vault:
    """Restore the backup at `path` into `directory` and return the open vault.

    `passphrase` is the one that was valid when the backup was made. With `recovery_key`, it is the new one.
    Later erasures are reapplied unless `keep_erased` is set.
    """

    def unwrap_with_secret(keys: KeyFile) -> bytes:
        return (
            keys.unwrap_with_recovery_key(recovery_key)
            if recovery_key
            else keys.unwrap_with_passphrase(passphrase)
        )

    paths = VaultPaths(directory)
    paths.require_no_vault()
    with open_backup(Path(path).expanduser()) as archive:
        keys = archive.read_key_file()
        master_key = unwrap_master_key(keys, unwrap_with_secret, state_directory)
        manifest = archive.read_manifest(master_key)
        with paths.create_atomically():
            for name, digest in manifest.files.items():
                with open_atomically(paths.directory / name) as file:
                    archive.extract_file(name, digest, file)
            vault = Vault(open_database(paths, keys, master_key, state_directory), master_key)
            with close_on_error(vault.database):
                vault.notices = rollback_detection.check_backup_age(vault.database, manifest.time)
                backup_time = datetime.fromisoformat(manifest.time)
                with vault.database.write_transaction(
                    AuditAction.VAULT_RESTORE, detail=f"backup of {manifest.time}"
                ) as transaction:
                    transaction.put(VAULT_OWNER, RecordKind.BACKUP, backup_time)
                backup_source = tombstones.read_location_id(vault.database), backup_time
                tombstones.update_location(vault.database, is_restore=True)
                key_updates.write_key_files(vault.database, keys, AuditAction.PASSPHRASE_SET)
                rollback_detection.publish_erasures(vault.database)
                vault.notices += vault.clients.synchronize_withdrawals()
                if not keep_erased:
                    vault.notices += erasure.reapply_erasures(vault, backup_source)
                tombstones.waive_tombstones(vault.database)
                vault.notices += migrate_search_index(vault.database)
                snapshot.renew_snapshot(vault.database)
    if recovery_key:
        with close_on_error(vault.database):
            vault.reset_passphrase(passphrase, recovery_key)
    return vault


def _resolve_output_path(vault: Vault, path: Path) -> Path:
    if path.is_dir():
        path /= f"{date.today()}-{generate_id()[:4]}{BACKUP_SUFFIX}"
    check_file_name(path)
    if path.exists():
        raise UserError(
            "{path} already exists. Choose another file name, or give only the directory.", path=path
        )
    if not path.parent.is_dir():
        raise UserError(
            "Directory {parent} does not exist. Connect the drive, or choose another path.",
            parent=path.parent,
        )
    if is_inside_directory(path, vault.directory):
        raise UserError(
            "{path} is inside the vault directory and would be lost with it. Choose another drive.", path=path
        )
    return path


def _write_members(
    archive: BackupWriter, vault: Vault, current_snapshot: snapshot.Snapshot, tracks: list[AudioTrack]
) -> list[str]:
    """Write the key file, snapshot, audio files and manifest. Return a warning for each unusable track."""
    database = vault.database
    warnings: list[str] = []
    archive.add_file("keys.json", io.BytesIO(key_updates.load_logged_key_file(database).encode()))
    with database.paths.get_snapshot_path(current_snapshot.name).open("rb") as file:
        if archive.add_file("records.db", file) != current_snapshot.digest:
            raise UserError("The snapshot of records.db does not match its digest. Check the vault's disk.")
    for track in tracks:
        try:
            with finalize_track_file(database, track).open("rb") as file:
                is_intact = archive.add_file(f"audio/{track.name}.db", file) == track.digest
        except FileNotFoundError:
            is_intact = False
        if not is_intact:
            warnings.append(
                UserMessage(
                    "The backup lacks the audio of session {id}: "
                    "audio/{name}.db is missing or damaged in the vault.",
                    id=RecordId(track.session_id),
                    name=track.name,
                )
            )
    archive.write_manifest(vault.master_key, chain.get_timestamp())
    return warnings


def _verify_written_backup(path: Path, master_key: bytes) -> None:
    try:
        with open_backup(path, open_uncached) as archive:
            for name, digest in archive.read_manifest(master_key).files.items():
                archive.extract_file(name, digest, None)
    except UserError:
        raise UserError(
            "The backup failed verification after writing, so it was discarded. "
            "The drive may be faulty: use another."
        ) from None
