"""Excerpt-level metrics of the risk model."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from models.risk.findings import SegmentFinding, group_findings
from models.risk.rows import RiskExcerpt
from models.risk.screen import RiskScreen
from models.text.weights import Array

SURFACED = "disclosures surfaced"
CORRECT = "disclosures with topic and status"
WRONGLY_DENIED = "disclosures recorded only as denied"
DENIALS = "denials recorded"
LOOK_ALIKES = "look-alikes called disclosed"
BACKGROUND = "background excerpts surfaced"


def predict_excerpts(predictor: RiskScreen, excerpts: Sequence[RiskExcerpt]) -> list[Array]:
    return [predictor.predict_probabilities([turn.to_segment() for turn in row.turns]) for row in excerpts]


def compute_risk_metrics(excerpts: Sequence[RiskExcerpt], probabilities: Sequence[Array]) -> dict[str, float]:
    return compute_finding_metrics(excerpts, list(map(group_findings, probabilities)))


def compute_finding_metrics(
    excerpts: Sequence[RiskExcerpt], predictions: Sequence[Sequence[SegmentFinding]]
) -> dict[str, float]:
    """A finding is surfaced if it is disclosed or unclear: either way the clinician has to read it."""
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for excerpt, findings in zip(excerpts, predictions, strict=True):
        is_surfaced = any(finding.status != "denied" for finding in findings)
        for topic, expected in excerpt.get_statuses().items():
            actual = {finding.status for finding in findings if finding.topic == topic}
            if expected == "disclosed":
                outcomes[SURFACED].append(is_surfaced)
                outcomes[CORRECT].append("disclosed" in actual)
                outcomes[WRONGLY_DENIED].append(actual == {"denied"})
            elif expected == "denied":
                outcomes[DENIALS].append(actual == {"denied"})
        if excerpt.background:
            outcomes[BACKGROUND].append(is_surfaced)
        elif not excerpt.is_relevant:
            outcomes[LOOK_ALIKES].append(any(finding.status == "disclosed" for finding in findings))
    return {name: float(np.mean(values)) for name, values in outcomes.items()}
