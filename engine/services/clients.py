"""Adding, finding and changing clients. `engine.vault.clients` commits each change with its audit entry."""

from engine.core.errors import UserError
from engine.vault import Client, Vault


def resolve_client(vault: Vault, name_or_id: str) -> Client:
    return vault.clients.find(name_or_id) or vault.clients.get(name_or_id)


def require_unused_name(vault: Vault, name: str) -> None:
    """Validate `name` while it is entered. The write transaction checks it again."""
    if vault.clients.find(name):
        raise UserError("There is already a client of that name. Add something that tells them apart.")


def add_client(vault: Vault, name: str) -> Client:
    """Add a client without consent."""
    require_unused_name(vault, name)
    return vault.clients.add(name)


def rename_client(vault: Vault, client_id: str, name: str) -> None:
    vault.clients.rename(client_id, name)


def toggle_archived(vault: Vault, client: Client) -> None:
    vault.clients.set_archived(client.id, not client.archived)


def merge_withdraws_consent(vault: Vault, source_id: str, target_id: str) -> bool:
    """Return True if either client has a withdrawal, which would apply to the merged client."""
    return not vault.clients.get_withdrawn_ids().isdisjoint({source_id, target_id})


def merge_clients(vault: Vault, source_id: str, target_id: str) -> None:
    vault.clients.merge(source_id, target_id)
