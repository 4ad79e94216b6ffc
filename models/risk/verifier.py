"""The second pass: it encodes a few segments as one text, so that an answer is read with its question."""

from collections.abc import Sequence

from models.risk.screen import RiskScreen
from models.risk.windows import join_segments
from models.text.segments import Segment
from models.text.weights import Array


class RiskVerifier(RiskScreen):
    def predict_probabilities(self, segments: Sequence[Segment]) -> Array:
        return super().predict_probabilities(join_segments(segments))
