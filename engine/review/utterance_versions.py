"""Reconstructs earlier versions of an utterance from the session's revisions."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine.core.session import Splice, Utterance

if TYPE_CHECKING:
    from engine.vault.sessions import Revision


@dataclass(frozen=True)
class UtteranceVersion:
    """The utterances as they were before `user` performed `action`."""

    utterances: tuple[Utterance, ...]
    action: str
    time: datetime.datetime
    user: str


def list_earlier_versions(
    utterances: Sequence[Utterance], index: int, history: Sequence[Revision]
) -> list[UtteranceVersion]:
    """Return the versions of utterance `index`, newest first; the last is the original.

    A removed utterance is included in the versions of its neighbors.
    """
    state, low, high = list(utterances), index, index + 1
    versions = []
    for revision in reversed(history):
        later_content = _get_content(state[low:high])
        for splice in reversed(revision.change.splices):
            low, high = _map_range_backward(splice, low, high, revision.change.action == "analyse")
            state[splice.index : splice.index + len(splice.new)] = splice.old
        if low < high and _get_content(state[low:high]) != later_content:
            versions.append(
                UtteranceVersion(tuple(state[low:high]), revision.change.action, revision.time, revision.user)
            )
    return versions


def _get_content(utterances: Sequence[Utterance]) -> list[object]:
    return [(utterance.role, utterance.speaker, utterance.text) for utterance in utterances]


def _map_range_backward(splice: Splice, low: int, high: int, is_analysis: bool) -> tuple[int, int]:
    """Map the index range `low:high` after `splice` to the corresponding range before it."""
    start, end = splice.index, splice.index + len(splice.new)
    shift = len(splice.old) - len(splice.new)
    overlaps = low <= start <= high if start == end else start < high and low < end
    if not overlaps:
        return (low + shift, high + shift) if end <= low else (low, high)
    if is_analysis:  # it replaces the whole session, possibly with different utterance boundaries
        passage = splice.new[low:high]
        matching_indices = [
            n for n, old in enumerate(splice.old) if any(_match_in_time(old, new) for new in passage)
        ]
        if shift or _get_content(splice.old[low:high]) != _get_content(passage):
            return (matching_indices[0], matching_indices[-1] + 1) if matching_indices else (0, 0)
    if not shift:
        return low, high
    return min(low, start), max(high, end) + shift


def _match_in_time(old: Utterance, new: Utterance) -> bool:
    if old.start is None or old.end is None or new.start is None or new.end is None:
        return (old.text, old.start) == (new.text, new.start)
    return old.start < new.end and new.start < old.end
