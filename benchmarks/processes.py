"""Times a call, or a whole process with the peak memory of it and its children."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

import psutil

from benchmarks.results import Figure

THERAPY_TUI = ["-c", "from tui.cli import main; main()"]
API_ANALYZE = ["-c", "import sys; from engine import api; list(api.analyze(sys.argv[1]))"]


class Measurement(NamedTuple):
    seconds: float
    peak_bytes: int
    output: bytes

    def build_figures(
        self, max_seconds: float | None = None, max_megabytes: float | None = None
    ) -> tuple[Figure, Figure]:
        return Figure(self.seconds, "s", max_seconds), Figure(self.peak_bytes / 1e6, "MB", max_megabytes)


@contextmanager
def sample_memory(process: psutil.Process) -> Iterator[list[int]]:
    """Yield a growing list of RSS samples of `process` and its children. Early samples are more frequent."""
    samples, done, started = [process.memory_info().rss], threading.Event(), time.monotonic()

    def poll_memory() -> None:
        while not done.wait(min(0.2, 0.01 + (time.monotonic() - started) / 20)):
            with suppress(psutil.Error):
                # Between fork and exec, a child would count its parent's memory again.
                children = [p for p in process.children(recursive=True) if p.cmdline() != process.cmdline()]
                samples.append(sum(p.memory_info().rss for p in [process, *children]))

    threading.Thread(target=poll_memory, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()


def measure_seconds(operation: Callable[[], object]) -> float:
    started = time.perf_counter()
    operation()
    return time.perf_counter() - started


def measure_process(*arguments: object) -> Measurement:
    """Run Python with `arguments`, and return its wall time, peak memory and stdout."""
    command, started = [sys.executable, *map(str, arguments)], time.perf_counter()
    with (
        psutil.Popen(command, stdin=DEVNULL, stdout=PIPE, stderr=PIPE) as process,
        sample_memory(process) as memory_samples,
    ):
        output, stderr = process.communicate()
        seconds = time.perf_counter() - started
    if process.returncode:
        raise SystemExit(f"A measured program exited with {process.returncode}.\n{stderr.decode()}")
    return Measurement(seconds, max(memory_samples), output)
