"""Erases audio, a session or a client: records, keys, index rows and all copies inside the vault.

The public functions return notices for the user. Each `_delete_*` function that returns ids returns those
to store in the tombstone.
"""

import contextlib
from collections.abc import Callable, Collection
from datetime import datetime
from functools import partial

import msgspec

from audit import chain
from audit.actions import AuditAction
from engine.core.atomic_files import get_temporary_path, rename_durably
from engine.core.errors import UserError, describe_error
from engine.core.messages import RecordId, UserMessage
from engine.core.remedies import Remedy
from engine.pseudonyms.pruning import prune_pseudonym_map, read_all_texts
from engine.vault import rollback_detection, search_index, snapshot, text_chunks, tombstones
from engine.vault.audio_files import load_tracks_by_name, recover_temporary_files
from engine.vault.clients import Client, require_client
from engine.vault.concept_edits import prune_concept_edits
from engine.vault.database import Database
from engine.vault.kinds import AUDIO_DERIVED_KINDS, DocumentAction, DocumentKind, RecordKind
from engine.vault.paths import generate_id
from engine.vault.process_locks import is_lock_held
from engine.vault.records import VAULT_OWNER, RecordReader, Transaction
from engine.vault.session_info import list_client_sessions, require_session, update_session_info
from engine.vault.track import AudioTrack
from engine.vault.vault import Vault
from engine.vault.verification import is_database_intact
from localization import N_, _

CLIENT_RETAINED_TEMPLATE = N_("Client {id} was erased in another copy of the vault, and is kept in this one.")
SESSION_RETAINED_TEMPLATE = N_(
    "Session {id} was erased in another copy of the vault, and is kept in this one."
)
AUDIO_RETAINED_TEMPLATE = N_(
    "The audio of session {id} was erased in another copy of the vault, and is kept in this one."
)
RETRAIN_NOTICE = UserMessage(
    "The model that suggests tags had learnt from what was erased, so it was erased too.",
    Remedy.RETRAIN_TAGGER,
)


def erase_audio(vault: Vault, session_id: str) -> list[str]:
    """Erase the session's audio and the documents derived from it. The transcript is kept."""
    return _run_erasure(
        vault.database,
        AuditAction.AUDIO_ERASE,
        session_id,
        partial(_delete_audio, vault, session_id=session_id),
    )


def erase_session(vault: Vault, session_id: str) -> list[str]:
    had_weights = has_finetuned_weights(vault)
    notices = _run_erasure(
        vault.database,
        AuditAction.SESSION_ERASE,
        session_id,
        partial(_delete_sessions, vault, session_ids=[session_id]),
    )
    return notices + _get_retraining_notices(vault, had_weights=had_weights)


def erase_client(vault: Vault, client_id: str) -> list[str]:
    had_weights = has_finetuned_weights(vault)
    notices = _run_erasure(
        vault.database,
        AuditAction.CLIENT_ERASE,
        client_id,
        partial(_delete_client, vault, client_id=client_id),
    )
    return notices + _get_retraining_notices(vault, had_weights=had_weights)


def has_finetuned_weights(vault: Vault) -> bool:
    with vault.database.read_transaction() as reader:
        return reader.get_last_part_number(VAULT_OWNER, DocumentKind.ENTITY_WEIGHTS.record_kind) >= 0


def erase_trained_weights(vault: Vault) -> list[str]:
    """Erase the tagger weights that were fine-tuned on this vault's sessions."""

    def delete_weights(transaction: Transaction) -> list[str]:
        transaction.delete(VAULT_OWNER, DocumentKind.ENTITY_WEIGHTS.record_kind)
        return []

    return _run_erasure(vault.database, AuditAction.TRAINING_FORGET, "", delete_weights)


def erase_therapist_voice(vault: Vault) -> list[str]:
    def delete_voiceprint(transaction: Transaction) -> list[str]:
        transaction.delete(VAULT_OWNER, DocumentKind.THERAPIST_VOICE.record_kind)
        return []

    return _run_erasure(vault.database, DocumentKind.THERAPIST_VOICE.delete_action, "", delete_voiceprint)


def reapply_erasures(vault: Vault, backup_source: tuple[str, datetime] | None = None) -> list[str]:
    """Repeat this copy's erasures after a restore or repair, and report those made in other copies.

    `backup_source` is as in `tombstones.select_erased_ids`.
    """
    database = vault.database
    notices: list[str] = []
    rollback_detection.publish_erasures(database)
    erased_ids, all_ids = tombstones.select_erased_ids(database, backup_source)
    with database.hold_maintenance_lock():
        had_weights = has_finetuned_weights(vault)
        for client in [client for client in vault.clients.all() if client.id in erased_ids]:
            notices += [
                UserMessage("Client {id} had been erased, and was erased again.", id=RecordId(client.id))
            ]
            notices += _reassign_moved_sessions(vault, client.id, erased_ids)
            _commit_erasure(
                database,
                AuditAction.CLIENT_ERASE,
                client.id,
                partial(_delete_client, vault, client_id=client.id),
            )
        if session_ids := [info.id for info in vault.sessions.all() if info.id in erased_ids]:
            notices += [
                UserMessage("Session {id} had been erased, and was erased again.", id=RecordId(id_))
                for id_ in session_ids
            ]
            _commit_erasure(
                database,
                AuditAction.SESSION_ERASE,
                "",
                partial(_delete_sessions, vault, session_ids=session_ids),
            )
        notices += _get_retraining_notices(vault, had_weights=had_weights)
        for name, track in load_tracks_by_name(database).items():
            if name in erased_ids:
                session_id = track.session_id
                notices += [
                    UserMessage(
                        "The audio of session {id} had been erased, and was erased again.",
                        id=RecordId(session_id),
                    )
                ]
                _commit_erasure(
                    database,
                    AuditAction.AUDIO_ERASE,
                    session_id,
                    partial(_delete_audio, vault, session_id=session_id),
                )
        notices += _remove_copies(database) if notices else []
    return notices + _describe_retained(vault, all_ids)


def _describe_retained(vault: Vault, erased_ids: set[str]) -> list[str]:
    """Return one notice for each live client, session or recording in `erased_ids`."""
    client_ids = [client.id for client in vault.clients.all() if client.id in erased_ids]
    retained = [(CLIENT_RETAINED_TEMPLATE, client_id) for client_id in client_ids]
    retained += [
        (SESSION_RETAINED_TEMPLATE, info.id)
        for info in vault.sessions.all()
        if info.id in erased_ids and info.client_id not in client_ids
    ]
    retained += [
        (AUDIO_RETAINED_TEMPLATE, track.session_id)
        for name, track in load_tracks_by_name(vault.database).items()
        if name in erased_ids
    ]
    return [UserMessage(template, id=RecordId(record_id)) for template, record_id in retained]


def _run_erasure(
    database: Database,
    action: AuditAction | DocumentAction,
    subject_id: str,
    delete_records: Callable[[Transaction], list[str]],
) -> list[str]:
    with database.hold_maintenance_lock():
        _require_replaceable_snapshot(database)
        _commit_erasure(database, action, subject_id, delete_records)
        return _remove_copies(database)


def _require_replaceable_snapshot(database: Database) -> None:
    """Raise if records.db is corrupt or may be rolled back: an erasure replaces the snapshot with it."""
    with database.read_transaction() as reader:
        if rollback_detection.list_open_alarms(reader):
            raise UserError(
                "Nothing was erased: this may not be the newest copy of the vault.", Remedy.VERIFY_FIRST
            )
    if not is_database_intact(database):
        raise UserError("Nothing was erased: records.db is damaged.", Remedy.REPAIR_AND_ERASE)


def _commit_erasure(
    database: Database,
    action: AuditAction | DocumentAction,
    subject_id: str,
    delete_records: Callable[[Transaction], list[str]],
) -> None:
    with database.hold_write_lock():
        try:
            with database.write_transaction(action, *filter(None, [subject_id])) as transaction:
                transaction.append(
                    VAULT_OWNER, RecordKind.ERASED, msgspec.json.encode(delete_records(transaction))
                )
                transaction.delete(VAULT_OWNER, DocumentKind.TRAINING_CHECKPOINT.record_kind)
                transaction.delete(VAULT_OWNER, RecordKind.SNAPSHOT)
        finally:
            with contextlib.suppress(UserError, OSError):
                recover_temporary_files(database)  # deletes the staged audio, or restores it after a rollback


def _remove_copies(database: Database) -> list[str]:
    try:
        snapshot.finish_erasure(database)
    except (UserError, OSError) as error:
        return [
            UserMessage(
                "Erased, but the snapshot could not be replaced and may still contain the erased records. "
                "The next unlock tries again. {error}",
                error=describe_error(error),
            )
        ]
    return []


def _delete_audio(vault: Vault, transaction: Transaction, session_id: str) -> list[str]:
    """Delete the session's track and audio-derived documents."""
    info = require_session(transaction, session_id)
    if not info.has_audio:
        raise UserError("This session has no audio, so there is nothing to erase.")
    track_names = _stage_audio_deletion(vault.database, transaction, session_id)
    transaction.delete(session_id, RecordKind.TRACK)
    for kind in AUDIO_DERIVED_KINDS:
        transaction.delete(session_id, kind.record_kind)
    transaction.put(session_id, RecordKind.ERASED_AUDIO, True)
    state = info.state if info.utterances or info.state == "ready" else "cancelled"
    update_session_info(transaction, session_id, has_audio=False, state=state)
    return track_names


def _delete_client(vault: Vault, transaction: Transaction, client_id: str) -> list[str]:
    merged_ids = require_client(transaction, client_id).merged
    session_ids = [info.id for info in list_client_sessions(transaction, client_id)]
    _delete_records(vault.database, transaction, client_id)
    return [client_id, *_delete_sessions(vault, transaction, session_ids), *merged_ids]


def _delete_sessions(vault: Vault, transaction: Transaction, session_ids: list[str]) -> list[str]:
    """Delete the sessions and a tagger trained on one, and prune the documents of their past owners."""
    client_ids = {require_session(transaction, session_id).client_id for session_id in session_ids}
    transaction.ids += sorted(client_ids)
    owner_ids = client_ids | _find_logged_ids(transaction, AuditAction.SESSION_MOVE, session_ids)
    map_owner_ids = _find_document_owners(transaction, owner_ids, DocumentKind.PSEUDONYMS)
    erased_texts = (
        [item for id_ in session_ids for item in read_all_texts(transaction, id_)] if map_owner_ids else []
    )
    with search_index.purge_deleted_rows(transaction.db):
        for session_id in session_ids:
            _delete_records(vault.database, transaction, session_id)
    for client_id in _find_document_owners(transaction, owner_ids, DocumentKind.CONCEPTS):
        prune_concept_edits(transaction, client_id)
    if _find_logged_ids(transaction, AuditAction.TRAINING_START, session_ids):
        transaction.delete(VAULT_OWNER, DocumentKind.ENTITY_WEIGHTS.record_kind)

    unpruned_ids: set[str] = set()
    # An earlier release erased sessions without pruning.
    if not transaction.get(VAULT_OWNER, RecordKind.MAPS_PRUNED, bool):
        logged_ids = _find_logged_ids(transaction, AuditAction.SESSION_ERASE) | _find_logged_ids(
            transaction, AuditAction.CLIENT_ERASE
        )
        logged_ids |= _find_logged_ids(
            transaction, AuditAction.SESSION_MOVE, logged_ids - tombstones.get_live_ids(transaction)
        )
        unpruned_ids = _find_document_owners(transaction, logged_ids, DocumentKind.PSEUDONYMS)
        transaction.put(VAULT_OWNER, RecordKind.MAPS_PRUNED, True)
    for client_id in map_owner_ids | unpruned_ids:
        prune_pseudonym_map(
            vault, transaction, client_id, None if client_id in unpruned_ids else erased_texts
        )
    return session_ids


def _find_logged_ids(
    reader: RecordReader, action: AuditAction, subject_ids: Collection[str] | None = None
) -> set[str]:
    """Return all ids in the audit entries of `action`; given `subject_ids`, only in entries that name one."""
    subjects = None if subject_ids is None else set(subject_ids)
    return {
        id_
        for entry in chain.read_entries(reader.db, containing=[f'"{action}"'])
        if entry.action == action and (subjects is None or not subjects.isdisjoint(entry.ids))
        for id_ in entry.ids
    }


def _find_document_owners(reader: RecordReader, client_ids: set[str], kind: DocumentKind) -> set[str]:
    """Return the clients with a `kind` document whose id, or one of whose merged ids, is in `client_ids`."""
    return {
        client.id
        for client in reader.iter_all(RecordKind.CLIENT, Client)
        if not client_ids.isdisjoint([client.id, *client.merged])
        and reader.get_last_part_number(client.id, kind.record_kind) >= 0
    }


def _delete_records(database: Database, transaction: Transaction, owner_id: str) -> None:
    _stage_audio_deletion(database, transaction, owner_id)
    text_chunks.remove_chunks(transaction, owner_id)
    for kind in transaction.list_kinds(owner_id):
        transaction.delete(owner_id, kind)
    transaction.ids.append(owner_id)


def _stage_audio_deletion(database: Database, transaction: Transaction, session_id: str) -> list[str]:
    """Rename the audio file to its temporary path until the commit. Return the track name, if any."""
    track = transaction.get(session_id, RecordKind.TRACK, AudioTrack)
    if track is None:
        return []
    if track.digest is None and is_lock_held(database.paths, track.name):
        raise UserError("A recording is still running. Stop it, then erase.")
    path = database.paths.get_audio_path(track.name)
    if path.exists():
        rename_durably(path, get_temporary_path(path))
    return [track.name]


def _reassign_moved_sessions(vault: Vault, client_id: str, erased_ids: set[str]) -> list[str]:
    """Assign the sessions of `client_id` that are not in `erased_ids` to a placeholder client.

    They were moved before the client was erased, and this older copy has no record of the target client.
    """
    moved_ids = [info.id for info in vault.sessions.all(client_id) if info.id not in erased_ids]
    if not moved_ids:
        return []
    placeholder_client = vault.clients.add(_("Moved sessions {code}", code=generate_id()[:4]))
    for session_id in moved_ids:
        vault.sessions.move(session_id, placeholder_client.id)
    return [
        UserMessage(
            "Sessions that were not erased with them are under “{name}”. Move them to their client.",
            name=placeholder_client.name,
        )
    ]


def _get_retraining_notices(vault: Vault, *, had_weights: bool) -> list[str]:
    return [RETRAIN_NOTICE] if had_weights and not has_finetuned_weights(vault) else []
