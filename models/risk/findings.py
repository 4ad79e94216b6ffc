"""Groups the classified segments into findings."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from models.risk.labels import DENIED, DISCLOSED, NONE, RISK_TOPICS, UNCLEAR, RiskStatus, RiskTopic
from models.text.weights import Array

MEMBER_THRESHOLD = 0.5
DISCLOSED_THRESHOLD = 0.6
SURFACING_THRESHOLD = 0.25  # this much probability of a disclosure opens a finding by itself
MAX_CONCERN_IN_DENIAL = 0.1  # a wrong denial is the worst error, so any more makes it unclear
RETRACTION_THRESHOLD = 0.04  # the same for the segments after a denial
MAX_GAP_SEGMENTS = 4


class SegmentFinding(NamedTuple):
    topic: RiskTopic
    status: RiskStatus
    segments: list[int]
    confidence: float


def group_findings(probabilities: Array, relevance: Array | None = None) -> list[SegmentFinding]:
    """Take (segments, topics, classes) probabilities and return the findings in order of occurrence.

    `relevance` is a better estimate of the (segments, topics) probability of any class but "none".
    It opens findings and decides disclosures. A denial must be free of concern without it too.
    """
    if relevance is None:
        relevance = 1 - probabilities[..., NONE]
    findings = [
        finding
        for index, topic in enumerate(RISK_TOPICS)
        for finding in _group_topic(topic, probabilities[:, index], relevance[:, index])
    ]
    return sorted(findings, key=lambda finding: finding.segments[0])


def _group_topic(topic: RiskTopic, unscaled: Array, relevance: Array) -> Iterator[SegmentFinding]:
    probabilities = unscaled * (relevance / np.maximum(1 - unscaled[:, NONE], 1e-6))[:, None]
    concern, unscaled_concern = (
        array[:, DISCLOSED] + array[:, UNCLEAR] for array in (probabilities, unscaled)
    )
    is_denial = probabilities[:, DENIED] > MEMBER_THRESHOLD
    follows_denial = np.convolve(is_denial, np.ones(MAX_GAP_SEGMENTS + 1))[: len(is_denial)] > 0
    is_retraction = follows_denial & ~is_denial & (unscaled_concern > RETRACTION_THRESHOLD)
    prevents_denial = is_retraction | (np.maximum(concern, unscaled_concern) > MAX_CONCERN_IN_DENIAL)
    members = np.flatnonzero((relevance > MEMBER_THRESHOLD) | (concern > SURFACING_THRESHOLD) | is_retraction)
    if not members.size:
        return
    for group in np.split(members, np.flatnonzero(np.diff(members) > MAX_GAP_SEGMENTS) + 1):
        disclosed, denied = probabilities[group][:, [DISCLOSED, DENIED]].max(0)
        status: RiskStatus
        if disclosed >= DISCLOSED_THRESHOLD:
            status, confidence = "disclosed", disclosed
        elif denied >= MEMBER_THRESHOLD and not prevents_denial[group].any():
            status, confidence = "denied", denied
        else:  # includes a question without a recognizable answer
            status, confidence = "unclear", relevance[group].max()
        yield SegmentFinding(topic, status, group.tolist(), round(float(confidence), 3))
