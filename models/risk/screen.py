"""The first pass: it reads every segment from the trunk states that all text models share, so it is cheap."""

from collections.abc import Sequence

from models.risk.labels import RISK_TOPICS
from models.text.activations import softmax
from models.text.runtime import LoadedModel
from models.text.segments import Segment, run_context_network
from models.text.weights import Array


class RiskScreen:
    def __init__(self, model: LoadedModel) -> None:
        self.model = model

    def predict_probabilities(self, segments: Sequence[Segment]) -> Array:
        """Return (segments, topics, classes) probabilities. `segments` must not be empty."""
        return softmax(run_context_network(self.model, segments).reshape(len(segments), len(RISK_TOPICS), -1))
