"""Risk findings, derived from the mentions in utterances so that edits never leave an index stale."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from engine.core.session import ReviewStatus, RiskMention, RiskStatus, RiskTopic, Utterance

GAP_MARKER = "[…]"


class RiskFinding(NamedTuple):
    id: int
    topic: RiskTopic
    status: RiskStatus
    confidence: float
    review: ReviewStatus
    spans: list[tuple[int, int, int]]  # utterance index, start and end

    @property
    def utterances(self) -> list[int]:
        return list(dict.fromkeys(index for index, _, _ in self.spans))

    @property
    def gap_prefixes(self) -> list[str]:
        return list_gap_prefixes([index for index, _, _ in self.spans])


class WrittenFinding(NamedTuple):
    """A risk finding that the clinician wrote in a note."""

    topic: RiskTopic
    status: RiskStatus
    comment: str
    line: str  # as written, with `comment`
    review: ReviewStatus = "accepted"


def list_risk_findings(utterances: Iterable[Utterance]) -> list[RiskFinding]:
    """Return all findings, including dismissed ones, in the order in which they begin."""
    return group_risk_mentions(
        (index, mention) for index, utterance in enumerate(utterances) for mention in utterance.risk_mentions
    )


def get_next_finding_id(findings: Iterable[RiskFinding]) -> int:
    return max((finding.id for finding in findings), default=-1) + 1


def group_risk_mentions(mentions: Iterable[tuple[int, RiskMention]]) -> list[RiskFinding]:
    """Return the findings of `mentions`, each of which is paired with its utterance index."""
    findings: dict[int, RiskFinding] = {}
    for index, mention in mentions:
        finding = findings.setdefault(mention.finding, _create_finding(mention))
        finding.spans.append((index, mention.start, mention.end))
    return list(findings.values())


def list_gap_prefixes(utterance_indices: Sequence[int]) -> list[str]:
    """Return a prefix for each quoted utterance: `GAP_MARKER` if turns are omitted before it, or else empty.

    Without the marker, an answer would seem to belong to the question before the gap.
    """
    pairs = pairwise([*utterance_indices[:1], *utterance_indices])
    return [f"{GAP_MARKER} " if index > previous + 1 else "" for previous, index in pairs]


def _create_finding(mention: RiskMention) -> RiskFinding:
    return RiskFinding(mention.finding, mention.topic, mention.status, mention.confidence, mention.review, [])
