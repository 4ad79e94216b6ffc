"""Estimates a task's progress and remaining time."""

import time


class ProgressEstimator:
    def __init__(self, total: float | None, initial_completed: float = 0.0) -> None:
        self.restart(total, initial_completed)

    def restart(self, total: float | None, initial_completed: float) -> None:
        self.total, self.initial_completed, self.start_time = total, initial_completed, time.monotonic()

    def estimate_progress(self, completed: float) -> tuple[float, float | None]:
        """Return the completed fraction and the remaining seconds, or None if they are unknown."""
        if not self.total:
            return 0.0, None
        completed_since_start, remaining = completed - self.initial_completed, max(self.total - completed, 0)
        elapsed = time.monotonic() - self.start_time
        seconds_left = elapsed / completed_since_start * remaining if completed_since_start > 0 else None
        return min(completed / self.total, 1.0), seconds_left
