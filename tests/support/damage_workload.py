"""The workload "damage before an erasure": flip a bit in records.db, erase, repair, erase."""

import contextlib
import random
from collections.abc import Iterator
from pathlib import Path

from engine.core.errors import UserError
from engine.maintenance.erasure import erase_session
from engine.maintenance.repair import repair_vault
from engine.vault import Vault, snapshot
from tests.support.sample_vault import PASSPHRASE, SESSION_DATE, generate_session

type Step = tuple[str, str]  # an event, and the id of the session that it concerns
CONTENT = generate_session(4)


def erase_after_damage(vault: Vault) -> Iterator[Step]:
    directory, state_directory = vault.directory, vault.database.trusted_state.directory.parent
    client_id = vault.sessions.all()[0].client_id
    rng = random.Random(client_id)
    while True:
        with vault:
            live_id, target_id = (
                vault.sessions.create(client_id, SESSION_DATE, content=CONTENT) for _ in range(2)
            )
            with vault.database.hold_maintenance_lock():
                snapshot.renew_snapshot(vault.database)
        _flip_random_bit(directory / "records.db", rng)
        yield "created", live_id
        with (
            contextlib.suppress(UserError),
            Vault.unlock(directory, PASSPHRASE, state_directory=state_directory) as damaged_vault,
        ):
            erase_session(damaged_vault, target_id)
        yield "attempted", target_id
        vault = repair_vault(directory, PASSPHRASE, state_directory=state_directory)
        with contextlib.ExitStack() as cleanup:
            cleanup.enter_context(vault)
            yield "repaired", target_id
            if any(info.id == target_id for info in vault.sessions.all()):
                erase_session(vault, target_id)
            yield "erased", target_id
            cleanup.pop_all()


def check_sessions(vault: Vault, steps: list[Step]) -> bool:
    """Return True if the first and all "created" sessions are intact and no "erased" session exists."""
    actual = {info.id: vault.sessions.load(info.id).utterances for info in vault.sessions.all()}
    expected = {"created": CONTENT.utterances, "erased": None}
    return generate_session(40).utterances in actual.values() and all(
        actual.get(session_id) == expected[event] for event, session_id in steps if event in expected
    )


def _flip_random_bit(path: Path, rng: random.Random) -> None:
    with path.open("r+b", buffering=0) as file:
        offset = file.seek(rng.randrange(path.stat().st_size))
        (value,) = file.read(1)
        file.seek(offset)
        file.write(bytes([value ^ 1 << rng.randrange(8)]))
