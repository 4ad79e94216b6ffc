"""Decides which of the erasures that this computer recorded apply to a restored or repaired vault copy."""

import hashlib
import os
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from audit import chain
from audit.actions import AuditAction
from engine.vault.database import Database
from engine.vault.kinds import RecordKind
from engine.vault.paths import VaultPaths
from engine.vault.records import VAULT_OWNER, RecordReader
from engine.vault.track import AudioTrack
from engine.vault.trusted_state import Tombstone, get_location_id

UNKNOWN_LOCATION_ID = ""  # of a vault or backup that has no `location` record


class Location(Struct, frozen=True):
    """The directory of this vault copy, and the location ids that it had before it was moved."""

    directory: bytes
    previous_ids: frozenset[str] = frozenset()


def read_location_id(database: Database) -> str:
    """Return the stored location id: after a restore, that of the source until `update_location` runs."""
    with database.read_transaction() as reader:
        location = reader.get(VAULT_OWNER, RecordKind.LOCATION, Location)
    return get_location_id(Path(os.fsdecode(location.directory))) if location else UNKNOWN_LOCATION_ID


def update_location(database: Database, *, is_restore: bool = False) -> Location:
    """A move inherits the previous location ids. A restore to another directory, or a copy, does not."""
    directory = bytes(database.paths.directory)
    with database.read_transaction() as reader:
        stored = reader.get(VAULT_OWNER, RecordKind.LOCATION, Location)
    if stored and stored.directory == directory:
        return stored
    if is_restore or (stored and _contains_vault(stored.directory)):
        location = Location(directory)
    else:
        inherited_ids = stored.previous_ids if stored else frozenset()
        location = Location(directory, inherited_ids | {read_location_id(database)})
    with database.write_transaction(AuditAction.VAULT_LOCATE) as transaction:
        transaction.put(VAULT_OWNER, RecordKind.LOCATION, location)
    return location


def publish_tombstones(database: Database) -> None:
    """Copy the erasures in the records to the state directory. Requires the write lock."""
    previous_ids = update_location(database).previous_ids
    location_ids = frozenset({get_location_id(database.paths.directory)})
    stored = database.trusted_state.read_tombstones()
    updated = dict(stored)
    with database.read_transaction() as reader:
        for data, entry in reader.iter_parts(VAULT_OWNER, RecordKind.ERASED):
            key = hashlib.sha256(chain.encode_entry_body(entry)).hexdigest()[:16]
            if key not in stored:
                ids = msgspec.json.decode(data, type=frozenset[str])
                updated[key] = Tombstone(ids, location_ids, previous_ids)
            elif not location_ids <= stored[key].location_ids:
                merged_ids = stored[key].location_ids | location_ids
                updated[key] = msgspec.structs.replace(stored[key], location_ids=merged_ids)
    if updated != stored:
        database.trusted_state.write_tombstones(updated)


def waive_tombstones(database: Database) -> None:
    """Exempt the live records from all erasures so far, in this copy and its later snapshots and backups."""
    with database.hold_write_lock():
        with database.read_transaction() as reader:
            live_ids, waived_keys = get_live_ids(reader), _read_waived_keys(reader)
        keys = {
            key
            for key, tombstone in database.trusted_state.read_tombstones().items()
            if tombstone.ids & live_ids
        }
        keys |= database.trusted_state.read_erased_ids() & live_ids  # in erased.json, each id is its own key
        if not keys <= waived_keys:
            with database.write_transaction(AuditAction.VAULT_RETAIN) as transaction:
                transaction.put(VAULT_OWNER, RecordKind.WAIVED, sorted(keys | waived_keys))


def select_erased_ids(
    database: Database, backup_source: tuple[str, datetime] | None = None
) -> tuple[set[str], set[str]]:
    """Return the ids to erase again in this copy, and the ids that were erased in any copy.

    `backup_source` is the location id and the time of the restored backup; None for a repair.
    """
    with database.read_transaction() as reader:
        waived_keys = _read_waived_keys(reader)
    location_id = get_location_id(database.paths.directory)
    applicable_ids: set[str] = set()
    all_ids = database.trusted_state.read_erased_ids()
    # erased.json names no location. Its writer deleted the snapshot first, so it never applies to a repair.
    if backup_source and backup_source[1].timestamp() <= database.trusted_state.get_erased_mtime():
        applicable_ids |= all_ids - waived_keys
    for key, tombstone in database.trusted_state.read_tombstones().items():
        all_ids |= tombstone.ids
        is_from_source = backup_source and backup_source[0] in tombstone.location_ids | tombstone.previous_ids
        if key not in waived_keys and (is_from_source or location_id in tombstone.location_ids):
            applicable_ids |= tombstone.ids
    return applicable_ids, all_ids


def get_live_ids(reader: RecordReader) -> set[str]:
    """Return the ids of all clients and sessions, and the names of all tracks."""
    rows = reader.db.execute("SELECT owner FROM records WHERE kind IN ('client', 'session')")
    return {owner for (owner,) in rows} | {
        track.name for track in reader.iter_all(RecordKind.TRACK, AudioTrack)
    }


def _read_waived_keys(reader: RecordReader) -> set[str]:
    return reader.get(VAULT_OWNER, RecordKind.WAIVED, set[str]) or set()


def _contains_vault(directory: bytes) -> bool:
    """Also return True if `directory` is inaccessible, since treating a move as a copy erases nothing."""
    try:
        return VaultPaths(Path(os.fsdecode(directory))).vault_exists()
    except (OSError, ValueError):
        return True
