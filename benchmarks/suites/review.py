"""The review, note and coding screens in a pseudo-terminal (POSIX), while a job transcribes."""

import inspect
import os
import random
import statistics
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks.results import Figure, Result
from benchmarks.workloads import (
    Workload,
)
from engine.core.session import (
    LABELS,
    Entity,
    KeySentence,
    RiskMention,
    Role,
    Session,
    Signal,
    Utterance,
    Word,
)
from engine.core.words import find_word_spans
from engine.services.codes import import_codebook
from engine.vault import Vault, get_default_vault_directory
from tests.support.sample_codes import CODEBOOK_CSV
from tests.support.sample_vault import PASSPHRASE, SESSION_DATE, create_sample_vault
from tests.support.terminal import PseudoTerminal, run_in_terminal

VOCABULARY = "I was awake again and it felt like the whole week had been too much for my sister at work"
CLASSES = "Anxiety,Bipolar,Depression,Directed Aggression,Normal,Personality Disorder,Stress,Suicidal"
RISK_FINDING_COUNT = 20
JOB_START_SECONDS = 8
MAX_KEY_PRESS_COUNT = 150
MAX_OPENING_MS, MAX_KEY_MS = 300, 50
ESCAPE_KEY = b"\x1b[27u"
OPEN_KEY, QUIT_KEY = b"\x1b[20~", b"\x1b[21~"  # F9, F10


def create_session(utterance_count: int, word_count: int) -> Session:
    """Return a session with word timestamps, signals, risk findings and an entity every twelve words."""
    rng, vocabulary, turns = random.Random(0), VOCABULARY.split(), []
    for index in range(utterance_count):
        text = " ".join(rng.choices(vocabulary, k=word_count)) + "."
        spans, start = find_word_spans(text), index * (word_count + 2) * 0.3
        role: Role = "patient" if index % 2 == 0 else "therapist"
        scores = {name: round(rng.random(), 4) for name in CLASSES.split(",")}
        has_risk = role == "patient" and index < 2 * RISK_FINDING_COUNT
        turns.append(
            Utterance(
                text,
                start,
                start + word_count * 0.3,
                role=role,
                entities=tuple(Entity(*s, rng.choice(LABELS), "present", rng.random()) for s in spans[5::12]),
                signal=Signal("Stress", scores, (spans[0],)) if role == "patient" else None,
                risk_mentions=(RiskMention(*spans[0], index, "suicide", "denied"),) * has_risk,
                key_sentences=(KeySentence(0, spans[9][1], "agreement", rng.random()),) * (index % 7 == 0),
                words=tuple(
                    Word(*s, start + n * 0.3, start + n * 0.3 + 0.3, 0.9) for n, s in enumerate(spans)
                ),
            )
        )
    return Session(language="en", models={"salience": "benchmark"}, utterances=tuple(turns))


def run_app(session_id: str) -> None:
    from tui.app import TherapyApp

    class BenchmarkApp(TherapyApp):
        CSS_PATH = str(Path(inspect.getfile(TherapyApp)).with_name(TherapyApp.CSS_PATH))

        def key_f9(self) -> None:
            from tui.screens.review.screen import ReviewScreen

            self.push_screen(ReviewScreen(session_id))

        def key_f10(self) -> None:
            self.exit()

    with Vault.unlock(get_default_vault_directory(), PASSPHRASE) as vault:
        BenchmarkApp(vault=vault).run()


@contextmanager
def start_app_in_terminal(session_id: str) -> Iterator[PseudoTerminal]:
    with run_in_terminal(f"from {__name__} import run_app; run_app({session_id!r})") as screen:
        screen.press(b"", "Quillfeather")
        screen.drain_output(JOB_START_SECONDS)
        yield screen
        os.write(screen.descriptor, QUIT_KEY)  # a clean exit stops the background job
        while screen.process.status() != psutil.STATUS_ZOMBIE:
            screen.drain_output(0.1)


def store_sessions(directory: Path, contents: list[Session]) -> list[str]:
    """Create the default vault with a codebook, `contents` and a queued recording. Return the ids."""
    from engine.audio.decode import AudioFile  # the measured app imports this module
    from engine.demo import SAMPLE_AUDIO_PATH

    vault, client_id = create_sample_vault(get_default_vault_directory())
    with vault:
        (directory / "codebook.csv").write_text(CODEBOOK_CSV)
        import_codebook(vault, directory / "codebook.csv")
        vault.sessions.create(
            client_id, SESSION_DATE, audio=list(AudioFile(SAMPLE_AUDIO_PATH).iter_blocks()) * 20
        )
        return [vault.sessions.create(client_id, SESSION_DATE, content=c, state="ready") for c in contents]


def measure_opening(screen: PseudoTerminal, name: str, key: bytes, expected_text: str) -> Result:
    screen.drain_output(0.5)
    return name, Figure(screen.press(key, expected_text), "ms", MAX_OPENING_MS)


def measure_keys(screen: PseudoTerminal, name: str, presses: Iterable[tuple[bytes, str]]) -> Result:
    """`presses` holds each key with the text that is output once its change is saved."""
    screen.drain_output(0.5)
    times_ms = []
    for key, expected_text in presses:
        times_ms.append(screen.press(key, expected_text))
        screen.drain_output(0.05)
    percentile_ms = statistics.quantiles(times_ms, n=20, method="inclusive")[-1]
    return (
        name,
        Figure(statistics.median(times_ms), "ms median"),
        Figure(percentile_ms, "ms at 95%", MAX_KEY_MS),
    )


def iter_entity_presses(session: Session) -> Iterator[tuple[bytes, str]]:
    """Accept, reject, relabel, accept and undo. Relabeling does not move on, so a space follows it."""
    open_count = total_count = sum(len(utterance.entities) for utterance in session.utterances)
    for key in islice(cycle([b"a", b"x", b"2 ", b"a", b"u"]), min(MAX_KEY_PRESS_COUNT, total_count // 2)):
        open_count += 1 if key == b"u" else -1
        yield key, f"{open_count:,} of {total_count:,}"


def measure_screens(screen: PseudoTerminal, session: Session) -> Iterator[Result]:
    yield measure_opening(screen, "Open the review", OPEN_KEY, "Risk finding")
    risk_presses = [(b"a", f"{number} of") for number in range(2, RISK_FINDING_COUNT + 1)]
    yield measure_keys(screen, "Confirm a risk finding", risk_presses)
    yield measure_opening(screen, "Open the full review", b"F", " tags open")
    yield measure_keys(screen, "Decide on a tag", iter_entity_presses(session))
    for name, key, expected_text in (("note", b"n", "RISK"), ("insight", b"t", "Talk")):
        yield measure_opening(screen, f"Open the {name}", key, expected_text)
        screen.press(ESCAPE_KEY, " tags open")
    screen.press(b"C", "Who is coding?")
    yield measure_opening(screen, "Start coding", b"1", "turns rated: 0")
    code_keys = [b"w ", b"e"] * 10  # a span code, which does not move on, and then an utterance code
    yield measure_keys(screen, "Code a turn", [(key, f"rated: {n}") for n, key in enumerate(code_keys, 1)])
    yield "Memory", Figure(screen.process.memory_info().rss / 1e6, "MB", 300)


def run_suite(workload: Workload, directory: Path) -> Iterator[Result]:
    session, long_turn = create_session(workload.utterance_count, 14), create_session(1, 5000)
    session_id, long_turn_id = store_sessions(directory, [session, long_turn])
    with start_app_in_terminal(session_id) as screen:
        yield from measure_screens(screen, session)
    with start_app_in_terminal(long_turn_id) as screen:
        yield measure_opening(screen, "Open one turn of 5,000 words", OPEN_KEY, "Risk finding")
        screen.press(b"F", " tags open")
        yield measure_keys(screen, "Decide on a tag there", iter_entity_presses(long_turn))
