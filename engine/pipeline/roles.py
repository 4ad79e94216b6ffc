"""Assigns roles to a transcript's utterances: per speaker where they are named, else per utterance."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from engine.core.session import Role, Utterance

MAX_LOG_ODDS = 6.0  # from one utterance


def assign_roles(
    utterances: Sequence[Utterance], predict_patient_probabilities: Callable[[list[str]], Sequence[float]]
) -> list[Utterance]:
    if all(utterance.role for utterance in utterances):
        return list(utterances)
    log_odds = [
        to_log_odds(p) for p in predict_patient_probabilities([utterance.text for utterance in utterances])
    ]
    speaker_roles = infer_speaker_roles(utterances, log_odds)
    assigned = []
    for utterance, utterance_log_odds in zip(utterances, log_odds, strict=True):
        if utterance.role is None:
            role, role_log_odds = speaker_roles.get(utterance.speaker) or classify_log_odds(
                utterance_log_odds
            )
            utterance = replace(
                utterance, role=role, role_confidence=round(1 / (1 + math.exp(-role_log_odds)), 3)
            )
        assigned.append(utterance)
    return assigned


def infer_speaker_roles(
    utterances: Sequence[Utterance], log_odds: list[float]
) -> dict[str | None, tuple[Role, float]]:
    """Return each speaker's role and the log odds that it is correct."""
    log_odds_by_speaker: dict[str | None, list[float]] = defaultdict(list)
    given_roles: dict[str | None, tuple[Role, float]] = {}
    for utterance, utterance_log_odds in zip(utterances, log_odds, strict=True):
        if utterance.speaker is not None:
            log_odds_by_speaker[utterance.speaker].append(utterance_log_odds)
            if utterance.role:
                given_roles[utterance.speaker] = utterance.role, MAX_LOG_ODDS
    # A speaker's utterances are not independent, so evidence grows more slowly than their number.
    scores = {
        name: sum(values) / math.sqrt(len(values))
        for name, values in log_odds_by_speaker.items()
        if name not in given_roles
    }
    known_roles = {utterance.role for utterance in utterances}
    ranked = sorted(scores, key=scores.__getitem__)
    roles = {name: classify_log_odds(scores[name]) for name in ranked}
    if len(ranked) > 1 and "therapist" not in known_roles:
        margin = scores[ranked[1]] - scores[ranked[0]]
        roles = {name: ("patient", max(margin, scores[name])) for name in ranked} | {
            ranked[0]: ("therapist", margin)
        }
    elif len(ranked) == 1 and len(known_main_roles := known_roles & {"therapist", "patient"}) == 1:
        roles = {ranked[0]: ("patient" if "therapist" in known_main_roles else "therapist", MAX_LOG_ODDS)}
    return roles | given_roles


def classify_log_odds(log_odds: float) -> tuple[Role, float]:
    return "patient" if log_odds > 0 else "therapist", abs(log_odds)


def to_log_odds(probability: float) -> float:
    return max(-MAX_LOG_ODDS, min(MAX_LOG_ODDS, math.log((probability + 1e-9) / (1 - probability + 1e-9))))
