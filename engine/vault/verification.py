"""Verifies every file, page and record against the audit log, and gives a remedy for each finding."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from pathlib import Path

from msgspec import Struct

from audit import chain
from audit.actions import AuditAction
from engine.core.atomic_files import compute_file_digest
from engine.core.messages import RecordId, Timestamp, UserMessage
from engine.core.remedies import Remedy
from engine.vault import key_updates, rollback_detection, search_index, snapshot
from engine.vault.audio_files import finalize_track_file, find_orphaned_files, load_tracks_by_name
from engine.vault.consistency import find_mismatches
from engine.vault.database import Database
from engine.vault.keys import CorruptKeyFileError, read_key_file
from engine.vault.kinds import RecordKind
from engine.vault.process_locks import is_lock_held
from engine.vault.session_info import SessionInfo
from engine.vault.sqlcipher import CorruptFileError, has_corrupt_page, open_connection
from engine.vault.track import AudioTrack
from engine.vault.vault import Vault
from localization import N_, DeferredMessage

MAX_FINDINGS_PER_CHECK = 20


class FindingKind(Enum):
    ALARM = auto()  # a rollback or a damaged state directory, which the user may accept
    KEY_FILE = auto()
    DATABASE = auto()
    SNAPSHOT = auto()
    DAMAGED_AUDIO = auto()
    ORPHANED_AUDIO = auto()


REMEDIES = {
    FindingKind.ALARM: Remedy.ACCEPT_ROLLBACK,
    FindingKind.DAMAGED_AUDIO: Remedy.RESTORE_OR_ERASE_AUDIO,
}


class Finding(Struct, frozen=True):
    kind: FindingKind
    problem: str
    session_id: str = ""  # of damaged audio

    def __str__(self) -> str:
        remedy = REMEDIES.get(self.kind, Remedy.REPAIR)
        return str(UserMessage("{problem}", remedy, problem=self.problem, session_id=self.session_id))


CORRUPT_PAGE_FINDING = Finding(FindingKind.DATABASE, UserMessage("records.db has a damaged page."))
Check = Callable[[Database], Iterator[Finding]]


def verify_vault(vault: Vault) -> list[Finding]:
    """Return the integrity findings, or [] if there are none. Concurrent reads and writes can continue."""
    database = vault.database
    with database.hold_maintenance_lock():
        findings = _run_checks(
            database, [_check_alarms, _check_key_files, *DATABASE_CHECKS, _check_snapshot, _check_audio]
        )
    with contextlib.suppress(CorruptFileError):
        database.log(AuditAction.VERIFY_FAIL if findings else AuditAction.VERIFY_PASS)
    return findings


def acknowledge_alarms(vault: Vault) -> None:
    """Accept the open alarms, such as a detected rollback, and log the acknowledgement."""
    rollback_detection.acknowledge_alarms(vault.database)


def is_database_intact(database: Database) -> bool:
    return not _run_checks(database, DATABASE_CHECKS)


def is_audio_intact(database: Database, track: AudioTrack) -> bool:
    path = finalize_track_file(database, track)
    if track.digest is not None:
        return path.is_file() and compute_file_digest(path) == track.digest
    with database.hold_write_lock():
        if is_lock_held(database.paths, track.name):
            return True  # still being recorded
    try:
        with open_connection(path, track.key) as db:  # interrupted by a kill, so it has no digest yet
            db.execute("SELECT count(*) FROM packets").fetchall()  # rolls back a partially written batch
            return not has_corrupt_page(db)
    except CorruptFileError:
        return False


def _run_checks(database: Database, checks: list[Check]) -> list[Finding]:
    def run_check(check: Check) -> list[Finding]:
        findings: dict[Finding, None] = {}
        try:
            for finding in check(database):
                findings[finding] = None
                if len(findings) == MAX_FINDINGS_PER_CHECK and check is not _check_audio:
                    break
        except CorruptFileError:
            findings[CORRUPT_PAGE_FINDING] = None
        return list(findings)

    # Decryption and hashing release the GIL, so the checks run in parallel.
    with database.freeze_file(), ThreadPoolExecutor(4) as pool:
        return list(
            dict.fromkeys(finding for findings in pool.map(run_check, checks) for finding in findings)
        )


def _check_alarms(database: Database) -> Iterator[Finding]:
    with database.read_transaction() as reader:
        for entry in rollback_detection.list_open_alarms(reader):
            yield Finding(
                FindingKind.ALARM,
                UserMessage(
                    "{alarm} (Noticed {time}: {detail}.)",
                    alarm=rollback_detection.ALARM_MESSAGES[entry.action],
                    time=Timestamp(entry.time),
                    detail=DeferredMessage(entry.detail),
                ),
            )


def _check_key_files(database: Database) -> Iterator[Finding]:
    with database.hold_write_lock():
        expected = key_updates.load_expected_key_files(database)
        for path in (database.paths.key_file, database.paths.spare_key_file):
            try:
                if read_key_file(path) not in expected:
                    yield Finding(
                        FindingKind.KEY_FILE,
                        UserMessage(
                            "{path} is not the key file that was last logged.",
                            path=_format_relative_path(database, path),
                        ),
                    )
            except CorruptKeyFileError:
                yield Finding(
                    FindingKind.KEY_FILE,
                    UserMessage("{path} is missing or damaged.", path=_format_relative_path(database, path)),
                )


def _check_pages(database: Database) -> Iterator[Finding]:
    with database.read_transaction() as reader:
        if has_corrupt_page(reader.db):
            yield CORRUPT_PAGE_FINDING


def _check_structure(database: Database) -> Iterator[Finding]:
    with database.read_transaction(cached=False) as reader:  # FTS5 would check against its cached index
        if reader.db.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
            yield Finding(
                FindingKind.DATABASE,
                UserMessage("The tables or the search index in records.db are inconsistent."),
            )
        if not search_index.is_consistent(
            reader.db, sum(info.utterances for info in reader.iter_all(RecordKind.SESSION, SessionInfo))
        ):
            yield Finding(
                FindingKind.DATABASE,
                UserMessage("The search index in records.db does not match the sessions."),
            )


def _check_records(database: Database) -> Iterator[Finding]:
    with database.read_transaction() as reader:
        for mismatch in find_mismatches(reader.db):
            if isinstance(mismatch, chain.ChainBreak):
                yield Finding(
                    FindingKind.DATABASE,
                    UserMessage(
                        "Entry {number} of the audit log was changed, removed or moved.",
                        number=mismatch.number,
                    ),
                )
            else:
                template = (
                    N_("A record of {id} {problem}.")
                    if mismatch.ids
                    else N_("A record of the vault {problem}.")
                )
                record_id = RecordId(mismatch.ids[0] if mismatch.ids else "")
                yield Finding(
                    FindingKind.DATABASE, UserMessage(template, id=record_id, problem=mismatch.problem)
                )


def _check_snapshot(database: Database) -> Iterator[Finding]:
    expected = snapshot.get_current_snapshot(database)
    if expected is None:
        yield Finding(
            FindingKind.SNAPSHOT,
            UserMessage(
                "The vault has no current snapshot, perhaps because the disk was full. "
                "An older one may still contain erased records."
            ),
        )
    elif not snapshot.is_intact(database, expected):
        path = database.paths.get_snapshot_path(expected.name)
        yield Finding(
            FindingKind.SNAPSHOT,
            UserMessage(
                "{path} is missing, damaged or out of date.", path=_format_relative_path(database, path)
            ),
        )


def _check_audio(database: Database) -> Iterator[Finding]:
    for track in load_tracks_by_name(database).values():
        if not is_audio_intact(database, track):
            yield Finding(
                FindingKind.DAMAGED_AUDIO,
                UserMessage(
                    "The audio of session {id} (audio/{name}.db) is missing or damaged.",
                    id=RecordId(track.session_id),
                    name=track.name,
                ),
                track.session_id,
            )
    for path in find_orphaned_files(database):
        yield Finding(
            FindingKind.ORPHANED_AUDIO,
            UserMessage(
                "{path} belongs to no session in this copy of the vault.",
                path=_format_relative_path(database, path),
            ),
        )


def _format_relative_path(database: Database, path: Path) -> str:
    return path.relative_to(database.paths.directory).as_posix()


DATABASE_CHECKS: list[Check] = [_check_structure, _check_pages, _check_records]
