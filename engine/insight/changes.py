"""What changed in the concepts of a client's last analyzed session."""

from typing import Literal

from engine.insight.history import ClientHistory, ConceptHistory

ConceptChange = Literal["new", "returned", "denied", "not_mentioned"]

LOOKBACK_SESSION_COUNT = 3
MIN_RECURRENCE_COUNT = 2  # of the lookback sessions, before an absence counts as a change


def list_concept_changes(history: ClientHistory) -> dict[ConceptChange, list[str]]:
    """Return the concept names by change, most relevant first. A first session has no changes."""
    changes: dict[ConceptChange, list[str]] = {"new": [], "returned": [], "denied": [], "not_mentioned": []}
    indices = history.analyzed_indices
    for concept in history.concepts if len(indices) > 1 else ():
        if concept.label != "Person" and (change := _get_change(concept, indices)):
            changes[change].append(concept.name)
    return {change: names for change, names in changes.items() if names}


def _get_change(concept: ConceptHistory, indices: list[int]) -> ConceptChange | None:
    last_index, lookback = indices[-1], indices[-1 - LOOKBACK_SESSION_COUNT : -1]
    if concept.occurrences[-1][0] < lookback[-1]:  # spares most concepts the computation of their counts
        return None
    recent_count = sum(index in concept.mentions for index in lookback)
    trend = concept.get_trend(last_index + 1)
    if trend == "new":
        return "new"
    if trend == "again" and not recent_count:
        return "returned"
    if trend == "denied" and last_index in concept.denials:
        return "denied"
    is_recurring = lookback[-1] in concept.mentions and recent_count >= MIN_RECURRENCE_COUNT
    return (
        "not_mentioned" if trend == "absent" and is_recurring and last_index not in concept.denials else None
    )
