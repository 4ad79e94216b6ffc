"""The vault's operations, within one process."""

import random
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
from msgspec.structs import replace

from benchmarks.processes import measure_seconds, sample_memory
from benchmarks.results import Figure, Result
from benchmarks.workloads import (
    SESSION_UTTERANCE_COUNT,
    SESSIONS_PER_CLIENT,
    Workload,
    add_consenting_client,
    find_most_frequent_word,
)
from engine.core.session import Change, Splice
from engine.maintenance.backup import create_backup
from engine.maintenance.erasure import erase_client, erase_session
from engine.vault import Vault
from engine.vault.audio_files import load_tracks_by_name
from engine.vault.audio_store import attach_track
from engine.vault.paths import generate_id
from engine.vault.verification import verify_vault
from tests.support.sample_vault import (
    PASSPHRASE,
    SESSION_DATE,
    create_sample_vault,
    generate_session,
    generate_tone,
)

RECORDING_MINUTES = 50
SESSIONS_PER_RECORDING = 20
MAX_RECORDING_COUNT = 100
MAX_DECISION_COUNT = 300
MIN_TARGET_MEGABYTES = 50  # in a smaller vault, the fixed cost dominates the throughput


def run_suite(workload: Workload, directory: Path) -> Iterator[Result]:
    vault, client_id = create_sample_vault(directory / "vault")
    with vault:
        yield _measure_storing(vault, workload.session_count)
        long_session_id = vault.sessions.create(
            client_id, SESSION_DATE, content=generate_session(workload.utterance_count)
        )
    word, start = find_most_frequent_word(), time.perf_counter()
    with Vault.unlock(directory / "vault", PASSPHRASE) as vault:
        yield "Unlock, beyond the key derivation", Figure(1000 * (time.perf_counter() - start), "ms", 1000)
        yield "List clients and sessions", _measure_call(lambda: (vault.clients.all(), vault.sessions.all()))
        yield "Search for the most frequent word", _measure_call(lambda: vault.sessions.search(word))
        yield "Load the longest session", _measure_call(lambda: vault.sessions.load(long_session_id))
        yield _measure_decisions(vault, long_session_id)
        yield from _measure_throughput(vault, directory / "backup", "text only")
        recording_count = min(1 + workload.session_count // SESSIONS_PER_RECORDING, MAX_RECORDING_COUNT)
        yield "Store audio", _add_recordings(vault, recording_count)
        yield from _measure_throughput(vault, directory / "backup", f"recordings: {recording_count}")
        yield "Erase a session", _measure_call(lambda: erase_session(vault, long_session_id))
    vault, client_id = create_sample_vault(directory / "erasure")
    with vault:
        for seed in range(workload.client_session_count):
            vault.sessions.create(
                client_id, SESSION_DATE, content=generate_session(SESSION_UTTERANCE_COUNT, seed)
            )
        seconds = measure_seconds(lambda: erase_client(vault, client_id))
        yield f"Erase a client with {workload.client_session_count} sessions", Figure(seconds, "s", 10)


def _measure_throughput(vault: Vault, backup_path: Path, label: str) -> Iterator[Result]:
    for name, operation, get_size in (
        ("Verify", lambda: _require_intact(vault), lambda: _get_database_bytes(vault.directory)),
        ("Back up", lambda: create_backup(vault, backup_path), lambda: backup_path.stat().st_size),
    ):
        with sample_memory(psutil.Process()) as memory_samples:
            seconds = measure_seconds(operation)
        megabytes = get_size() / 1e6
        yield (
            f"{name}, {label}",
            Figure(megabytes, "MB"),
            Figure(megabytes / seconds, "MB/s", minimum=100 if megabytes >= MIN_TARGET_MEGABYTES else None),
            Figure((max(memory_samples) - memory_samples[0]) / 1e6, "MB more memory"),
        )
    backup_path.unlink()


def _add_recordings(vault: Vault, count: int) -> Figure:
    """Encode one recording and attach copies of its file to the other sessions. Return the encoding speed."""
    first_id, *other_ids = (info.id for info in vault.sessions.all()[:count])
    minute = generate_tone(60)
    seconds = measure_seconds(lambda: vault.audio.store(first_id, [minute] * RECORDING_MINUTES))
    (track,), paths = load_tracks_by_name(vault.database).values(), vault.database.paths
    for session_id in other_ids:
        copy = replace(track, name=generate_id())
        shutil.copy(paths.get_audio_path(track.name), paths.get_audio_path(copy.name))
        with vault.database.write_transaction("audio.store", session_id) as transaction:
            attach_track(transaction, session_id, copy)
    return Figure(RECORDING_MINUTES * 60 / seconds, "× real time")


def _measure_storing(vault: Vault, session_count: int) -> Result:
    contents, durations = [generate_session(SESSION_UTTERANCE_COUNT, seed) for seed in range(20)], []
    for index in range(session_count):
        start = time.perf_counter()
        if index % SESSIONS_PER_CLIENT == 0:
            client_id = add_consenting_client(vault, f"Client {index}")
        if not vault.sessions.find_by_fingerprint(str(index)):
            session_id = vault.sessions.create(client_id, SESSION_DATE, fingerprint=str(index))
            vault.sessions.store_analysis(session_id, contents[index % 20])
        durations.append(time.perf_counter() - start)
    decile_size = max(1, session_count // 10)
    first, last = statistics.mean(durations[:decile_size]), statistics.mean(durations[-decile_size:])
    return "Store a session, first and last tenth", Figure(1000 * first, "ms"), Figure(1000 * last, "ms")


def _measure_decisions(vault: Vault, session_id: str) -> Result:
    utterances, durations = vault.sessions.load(session_id).utterances, []
    for index in random.Random(0).sample(range(len(utterances)), min(len(utterances), MAX_DECISION_COUNT)):
        old = utterances[index]
        new = replace(old, entities=(replace(old.entities[0], review="accepted"),))
        start = time.perf_counter()
        vault.sessions.apply_change(session_id, Change("accept", (Splice(index, (old,), (new,)),)))
        durations.append(time.perf_counter() - start)
    median_ms, slowest_ms = 1000 * statistics.median(durations), 1000 * max(durations)
    return "Save a decision there", Figure(median_ms, "ms median"), Figure(slowest_ms, "ms slowest", 20)


def _require_intact(vault: Vault) -> None:
    if findings := verify_vault(vault):
        raise SystemExit(str(findings[0]))


def _get_database_bytes(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*.db"))


def _measure_call(operation: Callable[[], object]) -> Figure:
    return Figure(1000 * measure_seconds(operation), "ms")
