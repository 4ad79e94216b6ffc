"""Infinite vault workloads. Each yields its acknowledged steps and has a check that they are durable."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from engine.audio import SAMPLE_RATE
from engine.core.session import Change, Splice, Utterance
from engine.maintenance.backup import BACKUP_SUFFIX, create_backup, restore_backup
from engine.maintenance.erasure import erase_audio, erase_client, erase_session
from engine.maintenance.repair import repair_vault
from engine.vault import Vault, WrongSecretError
from engine.vault.verification import verify_vault
from tests.support import damage_workload, rotation_workload
from tests.support.sample_vault import (
    PASSPHRASE,
    SESSION_DATE,
    create_sample_vault,
    generate_session,
    generate_tone,
)

MAX_UNSAVED_SECONDS = 1.1  # one second of buffered packets plus the incomplete packet
DAMAGED_ERASURE = "damage before an erasure"


class Workload(NamedTuple):
    run: Callable[[Vault], Iterator[Any]]
    check: Callable[[Vault, list[Any]], bool]


def create_workload_vault(root: Path) -> None:
    vault, client_id = create_sample_vault(root / "vault", root / "state")
    with vault:
        vault.sessions.create(client_id, SESSION_DATE, content=generate_session(40), audio=[generate_tone(2)])


def unlock_workload_vault(root: Path, passphrase: str = PASSPHRASE) -> Vault:
    return Vault.unlock(root / "vault", passphrase, state_directory=root / "state")


def run_workload(root: Path, name: str, step_count: int) -> list[Any]:
    with unlock_workload_vault(root) as vault:
        return list(itertools.islice(WORKLOADS[name].run(vault), step_count))


def find_faults(root: Path, name: str, acknowledged: list[Any]) -> list[str]:
    """Return the problems found in the vault after the workload `name` was interrupted."""
    if name == DAMAGED_ERASURE:
        repair_vault(root / "vault", PASSPHRASE, state_directory=root / "state").close()
    change_count = len(acknowledged) if name == "passphrase" else 0
    try:
        vault = unlock_workload_vault(root, _make_passphrase(change_count))
    except WrongSecretError:
        vault = unlock_workload_vault(root, _make_passphrase(change_count + 1))
    with vault:
        problems = [str(finding) for finding in verify_vault(vault)]
        vault.audio.recover_recordings()
        problems += [str(finding) for finding in verify_vault(vault)]
        problems += [f"{path.name} was not removed" for path in vault.directory.glob("audio/*.draft*")]
        return (
            problems
            if WORKLOADS[name].check(vault, acknowledged)
            else [*problems, "acknowledged work was lost"]
        )


def _get_first_client_id(vault: Vault) -> str:
    return vault.sessions.all()[0].client_id


def _get_audio_seconds(vault: Vault, session_id: str) -> float:
    return sum(block.shape[1] for block in vault.audio.read_blocks(session_id)) / SAMPLE_RATE


def _record_sessions(vault: Vault) -> Iterator[tuple[str, float]]:
    while True:
        session_id = vault.sessions.create(_get_first_client_id(vault), SESSION_DATE, state="recording")
        recorder = vault.audio.start_recorder(session_id)
        for block_count in range(1, 9):
            recorder.write(generate_tone(0.75))
            yield session_id, block_count * 0.75 - MAX_UNSAVED_SECONDS
        recorder.close()
        yield session_id, 6


def _check_recordings(vault: Vault, acknowledged: list[tuple[str, float]]) -> bool:
    is_recording = any(info.state == "recording" for info in vault.sessions.all())
    return not is_recording and all(
        _get_audio_seconds(vault, id_) >= seconds for id_, seconds in dict(acknowledged).items()
    )


def _import_sessions(vault: Vault) -> Iterator[str]:
    while True:
        session_id = vault.sessions.create(
            _get_first_client_id(vault), SESSION_DATE, audio=[generate_tone(2)]
        )
        vault.sessions.store_analysis(session_id, generate_session(20))
        yield session_id
        vault.refresh_snapshot()


def _check_imports(vault: Vault, acknowledged: list[str]) -> bool:
    is_audio_complete = all(
        _get_audio_seconds(vault, info.id) == 2 for info in vault.sessions.all(_get_first_client_id(vault))
    )
    return is_audio_complete and all(
        vault.sessions.load(id_).utterances == generate_session(20).utterances for id_ in acknowledged
    )


def _revise_session(vault: Vault) -> Iterator[int]:
    session_id = vault.sessions.all()[0].id
    for step in itertools.count():
        vault.sessions.apply_change(
            session_id, Change("split", (Splice(step, (), (Utterance(f"step{step}x"),)),))
        )
        yield step


def _check_revisions(vault: Vault, acknowledged: list[int]) -> bool:
    utterances = vault.sessions.load(vault.sessions.all()[0].id).utterances
    is_saved = all(utterances[step].text == f"step{step}x" for step in acknowledged)
    return is_saved and all(len(vault.sessions.search(f"step{step}x")) == 1 for step in acknowledged[-1:])


def _erase_records(vault: Vault) -> Iterator[str]:
    for index in itertools.count():
        client_id = vault.clients.add(f"Client {index}").id
        vault.clients.set_consent(client_id, True)
        first, second = (
            vault.sessions.create(
                client_id, SESSION_DATE, content=generate_session(4), audio=[generate_tone(1)]
            )
            for _ in "12"
        )
        erase_audio(vault, first)
        erase_session(vault, first)
        yield first
        erase_client(vault, client_id)
        yield second


def _check_erasures(vault: Vault, acknowledged: list[str]) -> bool:
    sessions = vault.sessions.all()
    is_playable = all(_get_audio_seconds(vault, info.id) for info in sessions if info.has_audio)
    return (
        is_playable and sessions[0].utterances >= 40 and not {info.id for info in sessions} & {*acknowledged}
    )


def _make_passphrase(change_count: int) -> str:
    return f"{PASSPHRASE} {change_count}" if change_count else PASSPHRASE


def _change_passphrase(vault: Vault) -> Iterator[int]:
    for change_count in itertools.count(1):
        vault.change_passphrase(_make_passphrase(change_count))
        yield change_count


def _check_passphrase_changes(vault: Vault, acknowledged: list[int]) -> bool:
    is_revoked = not acknowledged or not vault.verify_passphrase(_make_passphrase(len(acknowledged) - 1))
    (info,) = vault.sessions.all()
    is_intact = vault.sessions.load(info.id).utterances == generate_session(40).utterances
    return is_revoked and is_intact and _get_audio_seconds(vault, info.id) == 2


def _create_backups(vault: Vault) -> Iterator[Path]:
    while True:
        yield create_backup(vault, vault.directory.parent).path


def _check_backups(vault: Vault, acknowledged: list[Path]) -> bool:
    root = vault.directory.parent
    files = sorted(root.glob(f"*{BACKUP_SUFFIX}"), key=lambda path: path.stat().st_mtime_ns)
    for path in files[-2:]:  # every file with the backup suffix must be complete
        with restore_backup(path, root / path.stem, PASSPHRASE, state_directory=root / "state") as restored:
            if verify_vault(restored) or restored.sessions.all() != vault.sessions.all():
                return False
    return {*acknowledged} <= {*files}


WORKLOADS = {
    "recording": Workload(_record_sessions, _check_recordings),
    "import": Workload(_import_sessions, _check_imports),
    "review": Workload(_revise_session, _check_revisions),
    "erasure": Workload(_erase_records, _check_erasures),
    DAMAGED_ERASURE: Workload(damage_workload.erase_after_damage, damage_workload.check_sessions),
    "passphrase": Workload(_change_passphrase, _check_passphrase_changes),
    "key rotation": Workload(rotation_workload.rotate_keys, rotation_workload.check_rotations),
    "backup": Workload(_create_backups, _check_backups),
}
