"""Compact differences between two strings or two tuples."""

from collections.abc import Sequence
from itertools import groupby

from msgspec import Struct


class Hunk[T](Struct, frozen=True, array_like=True):
    """Replaces `source[start:end]` with `replacement`."""

    start: int
    end: int
    replacement: T


def diff_text(source: str, target: str) -> Hunk[str]:
    start, suffix_length = _measure_common_affixes(source, target)
    return Hunk(start, len(source) - suffix_length, target[start : len(target) - suffix_length])


def patch_text(source: str, hunk: Hunk[str]) -> str:
    return source[: hunk.start] + hunk.replacement + source[hunk.end :]


def diff_items[T](source: tuple[T, ...], target: tuple[T, ...]) -> tuple[Hunk[tuple[T, ...]], ...]:
    """Return one hunk per run of changed items if the lengths are equal, otherwise a single hunk."""
    if source is target:
        return ()
    if len(source) != len(target):
        start, suffix_length = _measure_common_affixes(source, target)
        return (Hunk(start, len(source) - suffix_length, target[start : len(target) - suffix_length]),)
    groups = groupby(range(len(source)), lambda index: source[index] != target[index])
    runs = [list(indices) for changed, indices in groups if changed]
    return tuple(Hunk(run[0], run[-1] + 1, target[run[0] : run[-1] + 1]) for run in runs)


def patch_items[T](source: tuple[T, ...], hunks: Sequence[Hunk[tuple[T, ...]]]) -> tuple[T, ...]:
    for hunk in reversed(hunks):
        source = source[: hunk.start] + hunk.replacement + source[hunk.end :]
    return source


def _measure_common_affixes(source: Sequence[object], target: Sequence[object]) -> tuple[int, int]:
    """Return the lengths of the common prefix and of the common suffix that does not overlap it."""
    limit = min(len(source), len(target))
    prefix_length = next((index for index in range(limit) if source[index] != target[index]), limit)
    limit -= prefix_length
    return prefix_length, next((n for n in range(limit) if source[~n] != target[~n]), limit)
