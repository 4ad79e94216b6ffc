"""Detects at unlock whether the vault was rolled back, by comparing it with the trusted state."""

import re
from contextlib import closing

from audit import chain
from audit.actions import AuditAction
from engine.core.messages import Timestamp, UserMessage
from engine.core.remedies import Remedy
from engine.vault import tombstones
from engine.vault.database import Database
from engine.vault.kinds import RecordKind
from engine.vault.rebuild import RecoverySource
from engine.vault.records import VAULT_OWNER, RecordReader
from engine.vault.trusted_state import MAX_STATE_FILE_BYTES, StateAuthenticationError, get_location_id
from localization import N_

ALARM_MESSAGES: dict[str, str] = {
    AuditAction.ALARM_ROLLBACK: N_(
        "The vault is older than this computer last saw it, or its audit log was cut or rewritten."
    ),
    AuditAction.ALARM_STATE: N_("What this computer remembers about the vault was changed or damaged."),
}
UNKNOWN_VAULT_NOTICE = N_(
    "This computer has not opened this vault before, so it cannot tell whether it is the newest copy."
)


def run_unlock_checks(database: Database) -> list[str]:
    """Return notices. An alarm is recorded before the head advances, and persists until acknowledged."""
    with database.hold_write_lock():
        notices = _check_head(database)
        publish_erasures(database)
        notices += _log_failed_unlocks(database)
    with database.read_transaction() as reader:
        return notices + [
            UserMessage(ALARM_MESSAGES[entry.action], Remedy.VERIFY) for entry in list_open_alarms(reader)
        ]


def list_open_alarms(reader: RecordReader) -> list[chain.AuditEntry]:
    return [entry for _, entry in reader.iter_parts(VAULT_OWNER, RecordKind.ALARM)]


def acknowledge_alarms(database: Database) -> None:
    publish_erasures(database)
    tombstones.waive_tombstones(database)
    with database.write_transaction(AuditAction.ALARM_ACKNOWLEDGE) as transaction:
        transaction.delete(VAULT_OWNER, RecordKind.ALARM)


def publish_erasures(database: Database) -> None:
    """Publish this copy's tombstones. A state file that fails authentication is reset, with an alarm."""
    with database.hold_write_lock():
        try:
            database.trusted_state.read_erased_ids()
        except StateAuthenticationError:
            record_alarm(database, AuditAction.ALARM_STATE, N_("the list of erased sessions"))
            database.trusted_state.write_erased_ids(set())
        try:
            tombstones.publish_tombstones(database)
        except StateAuthenticationError:
            record_alarm(database, AuditAction.ALARM_STATE, N_("the list of erased sessions"))
            database.trusted_state.write_tombstones({})
            tombstones.publish_tombstones(database)


def check_backup_age(database: Database, backup_time: str) -> list[str]:
    """Return a notice if the restored log lacks changes in the trusted state. Call before the first write."""
    try:
        change_heads = database.trusted_state.read_change_heads()
    except StateAuthenticationError:
        return [
            UserMessage(
                "{alarm} It cannot tell whether the backup of {time} is the newest.",
                alarm=ALARM_MESSAGES[AuditAction.ALARM_STATE],
                time=Timestamp(backup_time),
            )
        ]
    location_id = get_location_id(database.paths.directory)
    with database.read_transaction() as reader:
        restored_head = chain.read_head(reader.db)
        missing_numbers = [
            head.number
            for head_location_id, head in change_heads.items()
            if not chain.contains_head(reader.db, head)
            and (head_location_id == location_id or head.number > restored_head.number)
        ]
    database.trusted_state.store_change_head(restored_head)
    if not missing_numbers:
        return []
    return [
        UserMessage(
            "This backup of {time} is older than the vault that this computer last saw: it ends at log "
            "entry {last_entry}, and lacks the changes up to entry {newest_entry}. "
            "If you have a newer backup, restore that one.",
            time=Timestamp(backup_time),
            last_entry=str(restored_head.number),
            newest_entry=str(max(missing_numbers)),
        )
    ]


def _check_head(database: Database) -> list[str]:
    try:
        heads = database.trusted_state.read_heads()
    except StateAuthenticationError:
        record_alarm(database, AuditAction.ALARM_STATE, N_("the head of the audit log"))
        return []
    if not heads:
        if newer_head := _find_newer_snapshot_head(database):
            record_alarm(
                database, AuditAction.ALARM_ROLLBACK, f"its snapshot reaches entry {newer_head.number}"
            )
        database.log(AuditAction.VAULT_MOVE)
        return [UNKNOWN_VAULT_NOTICE]
    with database.read_transaction() as reader:
        extends_trusted_head = any(chain.contains_head(reader.db, head) for head in heads)
        last_entry_number = chain.read_head(reader.db).number
    if not extends_trusted_head:
        record_alarm(
            database,
            AuditAction.ALARM_ROLLBACK,
            f"last seen at entry {max(h.number for h in heads)}, found at {last_entry_number}",
        )
    return []


def _find_newer_snapshot_head(database: Database) -> chain.ChainHead | None:
    """Without a head in the state directory, only the snapshot shows that records.db was rolled back."""
    for path in list(database.paths.snapshots.glob("*.db")):
        with closing(RecoverySource(path, database.key)) as source, database.read_transaction() as reader:
            if (head := source.read_head()).number and not chain.contains_head(reader.db, head):
                return head
    return None


def record_alarm(database: Database, action: AuditAction, detail: str) -> None:
    with database.write_transaction(action, detail=detail) as transaction:
        transaction.append(VAULT_OWNER, RecordKind.ALARM, b"")


def _log_failed_unlocks(database: Database) -> list[str]:
    path = database.trusted_state.failed_unlocks_path
    if not path.exists():
        return []
    with path.open("rb") as file:
        timestamps = re.findall(
            r"\d{4}-\d\d-\d\dT[\d:]{8}\+00:00", file.read(MAX_STATE_FILE_BYTES).decode(errors="replace")
        )
    if timestamps:
        database.log(
            AuditAction.UNLOCK_FAIL, detail=f"{len(timestamps)}, from {timestamps[0]} to {timestamps[-1]}"
        )
    path.unlink()
    return (
        [N_("Failed attempts to unlock since the last success: {count}.", count=len(timestamps))]
        if timestamps
        else []
    )
