"""The clients and sessions that the home screen lists, their analysis options and the backup notice."""

import datetime
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from engine.core.messages import UserMessage
from engine.core.options import AnalysisOptions
from engine.maintenance.backup import get_last_backup_time, has_revocation_since_backup, is_backup_overdue
from engine.notes.sections import NoteState, load_note_states
from engine.vault import Client, SessionInfo, Vault
from engine.vault.document_types import OPTIONS_DOCUMENT
from localization import format_date

type DueReason = Literal["unread_risk", "no_note", "draft"]

OUTDATED_BACKUP_NOTICE = UserMessage("The backup predates an erasure, withdrawal or new key.")


@dataclass(frozen=True)
class Caseload:
    """Sessions are newest first."""

    clients: dict[str, Client]
    sessions: list[SessionInfo]
    sessions_by_client: dict[str, list[SessionInfo]]
    note_states: dict[str, NoteState] = field(default_factory=dict)

    @property
    def active_sessions(self) -> list[SessionInfo]:
        return [session for session in self.sessions if not self.clients[session.client_id].archived]

    @property
    def labels(self) -> dict[str, str]:
        """Display labels by client id and session id."""
        names = {client.id: client.name for client in self.clients.values()}
        return names | {
            session.id: f"{format_date(session.date)} {names[session.client_id]}" for session in self.sessions
        }

    def get_due_reason(self, session: SessionInfo, *, signals: bool) -> DueReason | None:
        return get_due_reason(session, self.note_states.get(session.id, "none"), signals=signals)

    def list_due_sessions(self, *, signals: bool) -> list[SessionInfo]:
        """Return those with unread risk findings, then the others, each oldest first."""
        reasons = [(s, self.get_due_reason(s, signals=signals)) for s in reversed(self.active_sessions)]
        return [session for session, reason in sorted(reasons, key=lambda r: r[1] != "unread_risk") if reason]

    @property
    def queued_sessions(self) -> list[SessionInfo]:
        return [session for session in reversed(self.sessions) if session.state != "ready"]


def get_due_reason(session: SessionInfo, note_state: NoteState, *, signals: bool) -> DueReason | None:
    """Return what the clinician has to do next. Nothing is due until the session's analysis has ended."""
    if session.state in ("recording", "queued"):
        return None
    if signals and session.open_risk_findings:
        return "unread_risk"
    if note_state == "none":
        return None if session.kind == "questionnaire" else "no_note"
    return "draft" if note_state == "draft" else None


def load_caseload(vault: Vault) -> Caseload:
    clients = {client.id: client for client in vault.clients.all()}
    sessions = [session for session in reversed(vault.sessions.all()) if session.client_id in clients]
    sessions_by_client: dict[str, list[SessionInfo]] = defaultdict(list)
    for session in sessions:
        sessions_by_client[session.client_id].append(session)
    return Caseload(clients, sessions, sessions_by_client, load_note_states(vault))


def save_analysis_options(vault: Vault, session_id: str, language: str | None, speakers: int | None) -> None:
    vault.documents.save(session_id, OPTIONS_DOCUMENT, AnalysisOptions(language=language, speakers=speakers))


def get_backup_notice(vault: Vault) -> str:
    """Return a reminder, or an empty string if the last backup is current or there is no data."""
    if not is_backup_overdue(vault):
        return OUTDATED_BACKUP_NOTICE if has_revocation_since_backup(vault) else ""
    backup_time = get_last_backup_time(vault)
    return (
        UserMessage(
            "The last backup is {days} days old.",
            days=(datetime.datetime.now(datetime.UTC) - backup_time).days,
        )
        if backup_time
        else UserMessage("There is no backup yet.")
    )
