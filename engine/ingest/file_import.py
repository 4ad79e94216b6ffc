"""Imports recordings and transcripts into the vault. The source file is never modified."""

import datetime
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from engine.core.errors import UserError
from engine.core.messages import RecordId, UserMessage
from engine.core.options import AnalysisOptions
from engine.ingest.filing import IncomingSession, prefix_location, read_incoming_sessions
from engine.ingest.matching import SessionMatcher, resolve_fingerprint
from engine.ingest.storage import ProgressCallback, create_session
from engine.ingest.study import ImportItem
from engine.ingest.treatment_plans import import_treatment_plan
from engine.ingest.updates import apply_update, plan_update
from engine.vault import Vault
from engine.vault.document_types import DAMAGE_DOCUMENT
from engine.vault.session_source import DateSource

ImportStatus = Literal["new", "known", "updated", "conflict", "refused"]


class ImportedSession(NamedTuple):
    """What an import did, or in a dry run would do, with one session of a file."""

    session_id: str  # empty if it is not stored
    status: ImportStatus
    location: str
    client: str
    label: str
    date: datetime.date
    date_source: DateSource
    utterance_count: int
    variable_names: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    error: str | None = None  # for the statuses conflict and refused


class FileImporter:
    """Imports the files of one batch. Safe to share between threads.

    `resolve_client` returns the id for a client's name, or raises UserError if they have no consent.
    """

    def __init__(
        self,
        vault: Vault,
        options: AnalysisOptions,
        resolve_client: Callable[[str], str],
        *,
        overwrite: bool = False,
        dry_run: bool = False,
    ) -> None:
        self._vault, self._options, self._resolve_client = vault, options, resolve_client
        self._overwrite, self._dry_run = overwrite, dry_run
        self._matcher, self._lock = SessionMatcher(vault), threading.Lock()
        self._imported: dict[tuple[str, str], ImportedSession] = {}  # by fingerprint and client name

    def import_item(
        self, item: ImportItem, on_progress: ProgressCallback | None = None, passphrase: str | None = None
    ) -> list[ImportedSession]:
        """Store and queue the sessions of `item`. An invalid file raises before any of them is stored."""
        sessions = read_incoming_sessions(item, passphrase)
        with self._lock:
            matched_ids = self._matcher.match_sessions(sessions)
        results = []
        for incoming, matched_id in zip(sessions, matched_ids, strict=True):
            key = incoming.fingerprint, incoming.client.casefold()
            if original := self._imported.get(key):
                warning = UserMessage("Two files have this content, and it is stored once.")
                results.append(_describe_session(incoming, original.session_id, "known", [warning]))
                continue
            if matched_id:
                result = self._update_session(incoming, matched_id)
            else:
                result = self._add_session(incoming, on_progress, passphrase)
            if not result.error:
                self._imported[key] = result
            results.append(result)
        return results

    def _add_session(
        self, incoming: IncomingSession, on_progress: ProgressCallback | None, passphrase: str | None
    ) -> ImportedSession:
        try:
            client_id = self._resolve_client(incoming.client)
        except UserError as error:
            return _describe_session(incoming, "", "refused", error=error.message)
        vault, warnings, session_id = self._vault, incoming.warnings, ""
        fingerprint, _ = resolve_fingerprint(vault, incoming.fingerprint, client_id)
        if other_id := vault.sessions.find_by_fingerprint(incoming.fingerprint):
            warnings.append(
                UserMessage(
                    "The same file is stored as {id}, under another client. Erase one if that is a mistake.",
                    id=RecordId(other_id),
                )
            )
        if not self._dry_run:
            if incoming.parsed.plans_json:  # first, so that the next import completes an interrupted one
                import_treatment_plan(vault, client_id, incoming.parsed.plans_json)
            session_id = create_session(
                vault, incoming, client_id, fingerprint, self._options, on_progress, passphrase
            )
            self._matcher.claim_session(session_id)
            warnings += vault.documents.load(session_id, DAMAGE_DOCUMENT) or ()
        return _describe_session(incoming, session_id, "new", warnings)

    def _update_session(self, incoming: IncomingSession, session_id: str) -> ImportedSession:
        with self._vault.database.hold_write_lock():  # no review edit between the comparison and the update
            update = plan_update(self._vault, session_id, incoming, self._overwrite)
            if update.conflicts:
                return _describe_session(incoming, session_id, "conflict", error=update.conflicts[0])
            try:
                client_id = self._resolve_client(incoming.client)
            except UserError as error:
                return _describe_session(incoming, "", "refused", error=error.message)
            if not self._dry_run:
                apply_update(self._vault, update, client_id, self._options)
        date = update.source.date if update.changes_date else update.info.date
        warnings = update.notices + (incoming.warnings if update.changes_text else [])
        result = _describe_session(
            incoming, session_id, "updated" if update.has_changes else "known", warnings
        )
        return result._replace(date=date, date_source=update.source.get_date_source(date))


def prefix_session_id(session_id: str, warning: str) -> UserMessage:
    """A stored session is named by its id: its file name may name the client, and stderr may be logged."""
    return UserMessage("Session {id}: {warning}", id=RecordId(session_id), warning=warning).sanitize()


def _describe_session(
    incoming: IncomingSession,
    session_id: str,
    status: ImportStatus,
    warnings: list[str] | None = None,
    error: str | None = None,
) -> ImportedSession:
    source, location = incoming.source, incoming.location
    return ImportedSession(
        session_id,
        status,
        location,
        incoming.client,
        source.label,
        source.date,
        source.date_source,
        len(incoming.parsed.session.utterances),
        (*source.variables, *incoming.parsed.table.row_variable_names),
        tuple(
            prefix_session_id(session_id, text) if session_id else prefix_location(location, text)
            for text in warnings or ()
        ),
        error and prefix_location(location, error),
    )


def import_file(
    vault: Vault,
    path: Path,
    client_id: str,
    options: AnalysisOptions,
    date: datetime.date | None = None,
    on_progress: ProgressCallback | None = None,
    passphrase: str | None = None,
) -> list[ImportedSession]:
    """Import one file for an existing client. `passphrase` decrypts a bundle, whose dates override `date`."""
    item = ImportItem(path, vault.clients.get(client_id).name, date, date_source="option")
    return FileImporter(vault, options, lambda _: client_id).import_item(item, on_progress, passphrase)
