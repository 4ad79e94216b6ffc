"""Filters the requested sessions by the rules of the export's purpose."""

from collections.abc import Sequence
from typing import NamedTuple

from engine.core.errors import UserError
from engine.core.messages import UserMessage, join_messages
from engine.export.options import ExportOptions
from engine.vault import Vault
from localization import NN_


class SessionSelection(NamedTuple):
    session_ids: list[str]
    notice: str = ""  # reports the excluded sessions, without names


def select_sessions(vault: Vault, session_ids: Sequence[str], options: ExportOptions) -> SessionSelection:
    """Apply the rules of `options.purpose` to `session_ids`. Raise UserError if no valid export remains."""
    purpose = options.resolve_purpose()
    infos = {session_id: vault.sessions.get_info(session_id) for session_id in session_ids}
    client_ids = {session_id: info.client_id for session_id, info in infos.items()}
    if purpose.single_client and len(set(client_ids.values())) > 1:
        raise UserError(
            "A client's copy must contain the sessions of one client. Export each client separately."
        )
    withdrawn_ids = vault.clients.get_withdrawn_ids() if purpose.exclude_withdrawn else set()
    included = [session_id for session_id, client_id in client_ids.items() if client_id not in withdrawn_ids]
    notices = []
    if len(included) < len(client_ids):
        sessions = NN_("{count:,} session", "{count:,} sessions", len(client_ids) - len(included))
        clients = NN_(
            "{count:,} client", "{count:,} clients", len(withdrawn_ids.intersection(client_ids.values()))
        )
        notices.append(
            UserMessage(
                "Left out: {sessions} of {clients} who withdrew consent.", sessions=sessions, clients=clients
            )
        )
    # Entries are stored without consent, so their existence implies none.
    if purpose.exclude_withdrawn and (
        entry_ids := {
            id_
            for id_ in included
            if infos[id_].kind != "session" and not vault.clients.get(client_ids[id_]).consent
        }
    ):
        included = [session_id for session_id in included if session_id not in entry_ids]
        entries = NN_("{count:,} entry", "{count:,} entries", len(entry_ids))
        notices.append(
            UserMessage("Left out: {entries} of clients with no consent on file.", entries=entries)
        )
    if not (notice := join_messages(notices, " ")):
        return SessionSelection(included)
    if not included:
        raise UserError(
            "{notice} Nothing remains to export for {purpose}.", notice=notice, purpose=options.purpose
        )
    return SessionSelection(included, notice)
