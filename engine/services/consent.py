"""Giving, withdrawing and checking consent."""

from engine.core.errors import UserError
from engine.services.clients import resolve_client
from engine.vault import Vault


def give_consent(vault: Vault, name_or_id: str) -> None:
    """Record consent and end any withdrawal. A withdrawn name that no client has is added as a client."""
    with vault.database.hold_write_lock():
        if not vault.clients.find(name_or_id) and vault.clients.is_name_withdrawn(name_or_id):
            vault.clients.add(name_or_id)  # the client who withdrew under this name was erased or renamed
        vault.clients.set_consent(resolve_client(vault, name_or_id).id, True)


def withdraw_consent(vault: Vault, name_or_id: str) -> None:
    vault.clients.set_consent(resolve_client(vault, name_or_id).id, False)


def session_has_consent(vault: Vault, session_id: str) -> bool:
    """Return True if the session's client has consent. A running recording must stop without it."""
    return vault.clients.get(vault.sessions.get_info(session_id).client_id).consent


def resolve_import_client(vault: Vault, name: str, consent: bool, *, dry_run: bool = False) -> str:
    """Return the id of client `name` for a batch import. `consent` adds the client and their consent.

    A `dry_run` makes the same checks and writes nothing. It returns "" for a new client.
    """
    with vault.database.hold_write_lock():  # no withdrawal between the check and the new consent
        if vault.clients.is_name_withdrawn(name):
            # A repeated batch must not undo a withdrawal, even after a rename, merge or erasure.
            raise UserError(
                "A client of this name withdrew their consent. "
                "If they agree again, or this is another person, run `therapy-tui consent`."
            )
        client = vault.clients.find(name)
        if client and client.consent:
            return client.id
        if not consent:
            raise UserError("No consent is recorded for this client. If they have agreed, add --consent.")
        if dry_run:
            return client.id if client else ""
        client = client or vault.clients.add(name)
        vault.clients.set_consent(client.id, True)
        return client.id
