"""Start, home, search and memory of the real command in a pseudo-terminal (POSIX)."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.results import Figure, Result
from benchmarks.workloads import (
    Workload,
    find_most_frequent_word,
    populate_vault,
)
from tests.support.sample_vault import PASSPHRASE, SESSION_DATE
from tests.support.terminal import CLI_PROGRAM, run_in_terminal

EMPTY_APP_SOURCE = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self): yield Static("passphrase")
Empty().run()
"""
REPEAT_COUNT = 5


def measure_startup_ms(program: str) -> float:
    started = time.perf_counter()
    with run_in_terminal(program) as screen:
        screen.press(b"", "passphrase")
        return 1000 * (time.perf_counter() - started)


def run_suite(workload: Workload, directory: Path) -> Iterator[Result]:
    populate_vault(workload)
    os.environ["PYTHONPYCACHEPREFIX"] = str(
        directory / "bytecode"
    )  # both apps compiled, as pip installs them
    for name in ("THERAPY_TUI_PASSPHRASE_FILE", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    pairs = [
        (measure_startup_ms(EMPTY_APP_SOURCE), measure_startup_ms(CLI_PROGRAM))
        for _ in range(REPEAT_COUNT + 1)
    ][1:]
    baseline_ms, app_ms = map(statistics.median, zip(*pairs, strict=True))
    yield (
        "Start to the unlock screen",
        Figure(app_ms, "ms"),
        Figure(app_ms / baseline_ms, "× an empty app", 2),
    )
    subprocess.run(
        [sys.executable, "-c", "import tui.screens.home.screen, tui.screens.search, engine.core.device"],
        check=True,
    )
    with run_in_terminal(CLI_PROGRAM) as screen:
        screen.press(b"", "passphrase")
        screen.press(PASSPHRASE.encode(), "•")
        screen.drain_output(2)
        unlock_ms = screen.press(b"\r", str(SESSION_DATE))
        yield "Passphrase to home", Figure(unlock_ms, "ms")
        search_times_ms, return_times_ms = [], []
        for _ in range(REPEAT_COUNT):
            screen.drain_output(0.5)
            screen.press(b"/", "Case and accents")
            screen.drain_output(0.3)
            search_times_ms.append(screen.press(find_most_frequent_word().encode(), "results"))
            screen.drain_output(0.5)
            return_times_ms.append(screen.press(b"\x1b[27u", "All sessions"))
        yield "Search", Figure(statistics.median(search_times_ms), "ms", 300)
        yield "Back to home", Figure(statistics.median(return_times_ms), "ms", 300)
        screen.drain_output(0.5)
        yield "Memory", Figure(screen.process.memory_info().rss / 1e6, "MB", 300)
