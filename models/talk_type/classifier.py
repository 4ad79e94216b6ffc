"""Predicts the talk type of each turn, in the context of its neighbors."""

from collections.abc import Sequence

from models.talk_type.labels import TALK_TYPES, TalkType
from models.text.runtime import LoadedModel
from models.text.segments import Segment, run_context_network


class TalkTypeClassifier:
    def __init__(self, model: LoadedModel) -> None:
        self.model = model

    def classify(self, turns: Sequence[Segment]) -> list[TalkType]:
        """Return a label for each of `turns`. Only those of the patient's turns are meaningful."""
        return [TALK_TYPES[row.argmax()] for row in run_context_network(self.model, turns)] if turns else []
