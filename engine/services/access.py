"""Read access to client data. Each function writes its audit entry before it returns the data."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

from audit.actions import AuditAction
from audit.chain import AuditEntry
from engine.core.session import Session
from engine.services.caseload import Caseload, load_caseload
from engine.vault import Vault

type ViewAction = Literal[
    AuditAction.VIEW,
    AuditAction.BRIEFING_VIEW,
    AuditAction.GOALS_VIEW,
    AuditAction.HISTORY_VIEW,
    AuditAction.INSIGHT_VIEW,
    AuditAction.NOTE_VIEW,
]


def record_view(vault: Vault, record_id: str, action: ViewAction = AuditAction.VIEW) -> None:
    """Log that the session or client `record_id` is displayed."""
    vault.log(action, record_id)


def read_session(vault: Vault, session_id: str) -> Session:
    session = vault.sessions.load(session_id)
    record_view(vault, session_id)
    return session


def record_listing(vault: Vault) -> None:
    """Log that the list of clients and sessions is displayed."""
    vault.log(AuditAction.LIST)


def list_sessions(vault: Vault) -> Caseload:
    record_listing(vault)
    return load_caseload(vault)


class AuditLogView:
    """The audit entries on `ids`, or all entries. The view is logged once, however often it is filtered."""

    def __init__(self, vault: Vault, ids: Sequence[str] = ()) -> None:
        self._vault, self._ids = vault, ids
        self._is_logged = False

    def read_entries(
        self, *, action: str, since: date | None = None, until: date | None = None, last: int | None = None
    ) -> list[AuditEntry]:
        """Return the matching entries, at most the `last` most recent.

        If `ids` is empty, the view is logged before the query, so that an unfiltered result ends at the
        head of the hash chain. Otherwise it is logged after the query.
        """
        if not self._ids:
            self._log_once()
        entries = self._vault.list_audit_entries(
            *self._ids, action=action, since=since, until=until, limit=last
        )
        self._log_once()
        return entries

    def _log_once(self) -> None:
        if not self._is_logged:
            # Log known ids only: `ids` may contain a client name, and erasure keeps audit entries.
            known_ids = load_caseload(self._vault).labels if self._ids else {}
            self._vault.log(AuditAction.AUDIT_VIEW, *(id_ for id_ in self._ids if id_ in known_ids))
            self._is_logged = True


def log_copy(vault: Vault, ids: Sequence[str]) -> None:
    """Call it before writing the clipboard, where other programs can read the text."""
    vault.log(AuditAction.COPY, *ids)
