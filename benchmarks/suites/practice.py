"""The due view, the briefing and the history of the real command in a pseudo-terminal (POSIX)."""

import os
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

from benchmarks.results import Figure, Result
from benchmarks.workloads import (
    Workload,
    add_consenting_client,
)
from engine.core.session import RiskMention
from engine.services.goals import add_goal
from engine.vault import get_default_vault_directory
from tests.support.sample_practice import (
    CONCEPT_WORDINGS,
    GOAL_TEXT,
    add_weekly_session,
    build_therapy_session,
    write_note,
)
from tests.support.sample_vault import PASSPHRASE, create_sample_vault, generate_session
from tests.support.terminal import CLI_PROGRAM, PseudoTerminal, run_in_terminal

OTHER_CLIENT_COUNT = 100
REPEAT_COUNT = 5
FILLER_UTTERANCE_COUNT = 300
MAX_OPENING_MS, MAX_KEY_MS = 300, 50
DOWN_KEY, UP_KEY, END_KEY, HOME_KEY, ESCAPE_KEY = b"\x1b[B", b"\x1b[A", b"\x1b[F", b"\x1b[H", b"\x1b[27u"


def populate_vault(client_session_count: int, session_count: int) -> None:
    """The last client has signed notes. The others' sessions are all due, every second one with a draft."""
    vault, client_id = create_sample_vault(get_default_vault_directory())
    with vault:
        add_goal(vault, client_id, GOAL_TEXT)
        fillers = cycle([generate_session(FILLER_UTTERANCE_COUNT, seed).utterances for seed in range(10)])
        for week in range(client_session_count):
            risk = RiskMention(0, 1, 1, "suicide", "disclosed", review="accepted") if week % 20 == 0 else None
            concept_ids = list(islice(cycle(CONCEPT_WORDINGS), week, week + 2))
            content = build_therapy_session(concept_ids, score=week % 27, risk=risk, filler=next(fillers))
            assessment = (
                f"Steadier than last week. {'The work goes on. ' * 20}\nGoal “{GOAL_TEXT}”: No change."
            )
            write_note(
                vault, add_weekly_session(vault, client_id, week, content), sign=True, assessment=assessment
            )
        other_ids = [add_consenting_client(vault, f"Client {index}") for index in range(OTHER_CLIENT_COUNT)]
        content = build_therapy_session(["insomnia"])
        for index in range(session_count):
            session_id = add_weekly_session(
                vault, other_ids[index % OTHER_CLIENT_COUNT], index // 25, content
            )
            if index % 2:
                write_note(vault, session_id, assessment="The work goes on. " * 20)


def wait_until_idle(screen: PseudoTerminal) -> float:
    """Return the app's CPU seconds once they have stopped growing."""
    previous_seconds = -1.0
    while (cpu_seconds := sum(screen.process.cpu_times()[:2])) > previous_seconds:
        previous_seconds = cpu_seconds
        screen.drain_output(0.25)
    return float(cpu_seconds)


def measure_key(screen: PseudoTerminal, key: bytes, expected_text: str) -> tuple[float, float]:
    """Return the milliseconds until `expected_text` is output, and the app's CPU milliseconds for the key."""
    start_seconds = wait_until_idle(screen)
    elapsed_ms = screen.press(key, expected_text)
    return elapsed_ms, 1000 * (wait_until_idle(screen) - start_seconds)


def summarize_times(name: str, times: list[tuple[float, float]], max_ms: float) -> Result:
    elapsed_ms, cpu_ms = map(statistics.median, zip(*times, strict=True))
    return name, Figure(elapsed_ms, "ms", max_ms), Figure(cpu_ms, "CPU ms")


@contextmanager
def run_unlocked_app() -> Iterator[PseudoTerminal]:
    with run_in_terminal(CLI_PROGRAM) as screen:
        screen.press(b"", "passphrase")
        screen.press(PASSPHRASE.encode(), "•")
        screen.press(b"\r", "Signed")
        yield screen


def measure_client_screen(
    screen: PseudoTerminal, name: str, key: bytes, opened_text: str, moved_text: str
) -> Iterator[Result]:
    """`opened_text` is output when `key` has opened the screen, and `moved_text` when its cursor moves."""
    opening_times, return_times, key_times = [], [], []
    for _ in range(REPEAT_COUNT + 1):
        opening_times.append(measure_key(screen, key, opened_text))
        key_times += [measure_key(screen, cursor_key, moved_text) for cursor_key in (DOWN_KEY, HOME_KEY)]
        return_times.append(measure_key(screen, ESCAPE_KEY, "Signed"))
    yield summarize_times(f"Open the {name}, the first time", opening_times[:1], MAX_OPENING_MS)
    yield summarize_times(f"Open the {name} again", opening_times[1:], MAX_OPENING_MS)
    yield summarize_times(f"A key in the {name}", key_times, MAX_KEY_MS)
    yield summarize_times("Back to home", return_times, MAX_OPENING_MS)


def run_suite(workload: Workload, directory: Path) -> Iterator[Result]:
    populate_vault(workload.client_session_count, workload.session_count)
    del os.environ["THERAPY_TUI_PASSPHRASE_FILE"]
    with run_unlocked_app() as screen:
        due_times = []
        for _ in range(REPEAT_COUNT):
            due_times.append(measure_key(screen, DOWN_KEY, "Draft"))
            measure_key(screen, UP_KEY, "Signed")
        yield summarize_times("Open the due view", due_times, MAX_OPENING_MS)
        measure_key(screen, DOWN_KEY, "Draft")
        measure_key(screen, b"\r", "no note")
        key_times = [measure_key(screen, DOWN_KEY, "▌") for _ in range(2 * REPEAT_COUNT)]
        yield summarize_times("A key in the due view", key_times, MAX_KEY_MS)
        measure_key(screen, ESCAPE_KEY, "then the oldest")
        measure_key(screen, END_KEY, "Signed")
        yield from measure_client_screen(screen, "briefing", b"p", "Steadier", "Suicide")
    with run_unlocked_app() as screen:  # a new process, since both screens share imports
        measure_key(screen, END_KEY, "Signed")
        yield from measure_client_screen(screen, "history", b"h", "PHQ-9", "▌")
