"""Progress on stderr: a bar on a terminal, and periodic lines when stderr is redirected."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from tui.commands.common import print_stderr

LOG_INTERVAL_SECONDS = 30
SPEED_WINDOW_SECONDS = 3600  # the remaining time is estimated from the speed within this window


class ProgressReporter:
    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=2,
            speed_estimate_period=SPEED_WINDOW_SECONDS,
        )
        self._bar.add_task("")
        [self._task] = self._bar.tasks
        self._last_log_time = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def update(self, stage: str, completed: float, total: float = 1) -> None:
        self._bar.update(self._task.id, description=stage, completed=completed, total=total)
        if sys.stderr.isatty():
            self._bar.start()
        elif time.monotonic() - self._last_log_time > LOG_INTERVAL_SECONDS:
            self._last_log_time, remaining_seconds = time.monotonic(), self._task.time_remaining
            remaining_text = (
                f", about {max(remaining_seconds / 60, 1):.0f} min left" if remaining_seconds else ""
            )
            print_stderr(f"{stage}: {self._task.percentage:.0f}%{remaining_text}")

    def clear(self) -> None:
        """Hide the bar; call this before printing a result. The next `update` shows it again."""
        if self._bar.live.is_started:
            self._bar.stop()


class BatchProgressReporter(ProgressReporter):
    """Progress over several files. Skipped files are excluded from the speed estimate."""

    def __init__(self, file_count: int) -> None:
        super().__init__()
        self._file_count, self._finished_count, self._skipped_count, self._fraction = file_count, 0, 0, 0.0
        self._lock = threading.Lock()  # workers report from their own threads

    def update_file(self, fraction: float) -> None:
        with self._lock:
            self._fraction = max(self._fraction, fraction)  # with several workers, the maximum over the files
            self.update(
                f"File {min(self._finished_count + 1, self._file_count)} of {self._file_count}",
                self._finished_count - self._skipped_count + self._fraction,
                self._file_count - self._skipped_count,
            )

    @contextmanager
    def finish_file(self, *, skipped: bool = False) -> Iterator[None]:
        """Count a file, and keep the bar hidden while the block prints its result."""
        with self._lock:
            self._finished_count += 1
            self._skipped_count += skipped
            self._fraction = 0.0
            self.clear()
            yield
