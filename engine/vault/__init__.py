"""The encrypted vault. docs/vault-format.md gives its formats and write order."""

from engine.vault.clients import Client
from engine.vault.documents import DocumentVersion
from engine.vault.keys import (
    DEFAULT_KDF,
    INSECURE_KDF,
    WrongSecretError,
    generate_recovery_key,
    validate_passphrase,
)
from engine.vault.paths import get_default_vault_directory
from engine.vault.search import SearchHit
from engine.vault.session_info import SessionInfo, SessionState
from engine.vault.sessions import Revision
from engine.vault.sqlcipher import CorruptFileError
from engine.vault.vault import Vault

__all__ = [
    "DEFAULT_KDF",
    "INSECURE_KDF",
    "Client",
    "CorruptFileError",
    "DocumentVersion",
    "Revision",
    "SearchHit",
    "SessionInfo",
    "SessionState",
    "Vault",
    "WrongSecretError",
    "generate_recovery_key",
    "get_default_vault_directory",
    "validate_passphrase",
]
