"""Encrypts files in the state directory under a key that every copy and backup of a vault shares."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet

from engine.core.errors import UserError
from engine.core.remedies import Remedy
from engine.vault.keys import derive_key
from engine.vault.records import VAULT_OWNER, RecordReader


def derive_stable_key(reader: RecordReader, purpose: str) -> bytes:
    """Derive a key that is independent of the master key and is readable only in an unlocked vault.

    The input is the random salt of the `user` record. That record is written once, at creation, so a
    backup of any age yields the same key. Rewriting it would invalidate every stored name digest.
    """
    row = reader.db.execute(
        "SELECT salt FROM records WHERE kind = 'user' AND owner = ?", (VAULT_OWNER,)
    ).fetchone()
    if row is None:
        raise UserError("The vault's user record is missing.", Remedy.REPAIR)
    return derive_key(row[0], purpose)


def create_state_cipher(reader: RecordReader) -> Fernet:
    return Fernet(urlsafe_b64encode(derive_stable_key(reader, "state-files")))
