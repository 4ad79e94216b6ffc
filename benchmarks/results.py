"""Measured figures with their targets, and the table that lists them."""

from collections.abc import Iterable
from typing import NamedTuple

TABLE_HEADER = "| Suite | Size | Measure | Result | Target |\n|---|---|---|---|---|"


class Figure(NamedTuple):
    value: float
    unit: str
    maximum: float | None = None
    minimum: float | None = None

    def __str__(self) -> str:
        precision = 0 if self.value >= 100 else 1 if self.value >= 10 else 2
        return f"{self.value:,.{precision}f} {self.unit}"

    def format_target(self) -> str:
        if self.maximum is not None:
            target, is_met = f"≤ {self.maximum:,g}", self.value <= self.maximum
        elif self.minimum is not None:
            target, is_met = f"≥ {self.minimum:,g}", self.value >= self.minimum
        else:
            return ""
        return f"{target} {self.unit}" + ("" if is_met else " (**missed**)")


Result = tuple[str, *tuple[Figure, ...]]  # the name of a measure, and its figures


def print_results(suite: str, size: str, results: Iterable[Result]) -> None:
    for name, *figures in results:
        targets = "; ".join(filter(None, (figure.format_target() for figure in figures)))
        print(f"| {suite} | {size} | {name} | {'; '.join(map(str, figures))} | {targets} |", flush=True)
