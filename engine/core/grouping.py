"""Splits a sequence into groups of consecutive items."""

from collections.abc import Callable, Iterable, Iterator


def split_groups[T](items: Iterable[T], starts_group: Callable[[list[T], T], bool]) -> Iterator[list[T]]:
    """Yield non-empty groups; a new one begins where `starts_group(current_group, item)` is true."""
    group: list[T] = []
    for item in items:
        if group and starts_group(group, item):
            yield group
            group = []
        group.append(item)
    if group:
        yield group
