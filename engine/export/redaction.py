"""Removes the ids of other clients and their sessions from exported audit entries."""

from collections.abc import Iterable
from functools import cached_property

import msgspec

from audit.actions import AuditAction
from audit.chain import AuditEntry
from engine.vault import Vault


class AuditRedactor:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._own_ids: dict[str, set[str]] = {}

    def redact_entries(self, entries: Iterable[AuditEntry], client_id: str) -> list[object]:
        """Keep only the ids of `client_id`. A changed entry is marked, as it no longer matches its hash."""
        if client_id not in self._own_ids:
            self._own_ids[client_id] = self._collect_own_ids(client_id)
        return [_redact_entry(entry, self._own_ids[client_id]) for entry in entries]

    def _collect_own_ids(self, client_id: str) -> set[str]:
        """Return `client_id`, the ids merged into it, and the ids of its current and erased sessions."""
        client_ids = set(self._vault.clients.get(client_id).all_ids)
        erased_ids = {entry.ids[0] for entry in self._session_erasures if client_ids.intersection(entry.ids)}
        return client_ids | erased_ids | {info.id for info in self._vault.sessions.all(client_id)}

    @cached_property
    def _session_erasures(self) -> list[AuditEntry]:
        return self._vault.list_audit_entries(action=AuditAction.SESSION_ERASE)


def _redact_entry(entry: AuditEntry, own_ids: set[str]) -> object:
    if own_ids.issuperset(entry.ids):
        return entry
    return msgspec.to_builtins(entry) | {
        "ids": [entry_id for entry_id in entry.ids if entry_id in own_ids],
        "redacted": True,
    }
