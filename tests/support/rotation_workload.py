"""The workload that replaces the recovery key, and so rotates the master key, between imports."""

import base64
import itertools
from collections.abc import Iterator

from engine.vault import Vault, WrongSecretError
from engine.vault.keys import read_key_file
from tests.support.sample_vault import PASSPHRASE, SESSION_DATE, generate_session, generate_tone


def rotate_keys(vault: Vault) -> Iterator[str]:
    client_id = vault.sessions.all()[0].client_id
    for generation in itertools.count(1):
        session_id = vault.sessions.create(
            client_id, SESSION_DATE, content=generate_session(4), audio=[generate_tone(1)]
        )
        vault.replace_recovery_key(PASSPHRASE, _make_recovery_key(generation))
        yield session_id


def check_rotations(vault: Vault, acknowledged: list[str]) -> bool:
    """Return True if all acknowledged rotations and sessions are stored and the recovery key is valid."""
    keys = read_key_file(vault.database.paths.key_file)
    generation = keys.get_generation()
    try:
        is_recoverable = (
            not generation
            or keys.unwrap_with_recovery_key(_make_recovery_key(generation)) == vault.master_key
        )
    except WrongSecretError:
        is_recoverable = False
    return (
        is_recoverable
        and generation - len(acknowledged) in (0, 1)
        and not any(vault.directory.glob("rotation*"))
        and all(vault.sessions.load(id_).utterances == generate_session(4).utterances for id_ in acknowledged)
    )


def _make_recovery_key(generation: int) -> str:
    return base64.b32encode(generation.to_bytes(20)).decode()
