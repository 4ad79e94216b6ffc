"""The input sizes of the suites, and the generated inputs that several suites use."""

import datetime
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from engine.vault import Vault, get_default_vault_directory
from tests.support.sample_vault import SESSION_DATE, create_sample_vault, generate_session

DIALOGUES_PATH = Path(__file__).parent.parent / "models" / "data" / "dialogues.tsv"
SESSION_UTTERANCE_COUNT = 100
SESSIONS_PER_CLIENT = 20


class Workload(NamedTuple):
    session_count: int  # in the vault, and in the study without models
    utterance_count: int  # of the longest session
    client_session_count: int  # of the client in the briefing, the history and the erasure
    transcript_count: int  # in the study with models
    word_counts: tuple[int, ...]  # of the analyzed transcripts
    audio_minutes: tuple[int, ...]  # of the imported recordings
    comparison_seconds: int | None  # of the audio that stock faster-whisper also transcribes; None: all
    recordings_directory: Path | None = None


WORKLOADS = {
    "small": Workload(20, 100, 10, 10, (80,), (1,), 30),
    "large": Workload(10_000, 10_000, 300, 1500, (8000, 80_000), (50, 480), None),
}


def iter_turns() -> Iterator[tuple[str, str]]:
    """Yield (speaker, text) endlessly. Repeated texts get an index suffix, to avoid state cache hits."""
    rows = [line.split("\t") for line in DIALOGUES_PATH.read_text("utf-8").splitlines()]
    for index, (_, _, code, text) in enumerate(cycle(rows)):
        yield "P" if code == "P" else "T", text if index < len(rows) else f"{text} {index}"


def add_consenting_client(vault: Vault, name: str) -> str:
    client_id = vault.clients.add(name).id
    vault.clients.set_consent(client_id, True)
    return client_id


def populate_vault(workload: Workload) -> str:
    """Create the default vault, and return the id of its longest session."""
    vault, client_id = create_sample_vault(get_default_vault_directory())
    contents = cycle([generate_session(SESSION_UTTERANCE_COUNT, seed) for seed in range(20)])
    with vault:
        session_id = vault.sessions.create(
            client_id, SESSION_DATE, content=generate_session(workload.utterance_count), state="ready"
        )
        for index in range(workload.session_count - 1):
            if index % SESSIONS_PER_CLIENT == 0:
                client_id = add_consenting_client(vault, f"Client {index}")
            date = SESSION_DATE - datetime.timedelta(index // 5)
            vault.sessions.create(client_id, date, content=next(contents), state="ready")
    return session_id


def find_most_frequent_word() -> str:
    utterances = generate_session(SESSION_UTTERANCE_COUNT).utterances
    return mode(word for utterance in utterances for word in utterance.text.split())
