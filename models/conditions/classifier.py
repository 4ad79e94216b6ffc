"""Classifies patient utterances into the eight condition labels."""

from collections.abc import Sequence

import numpy as np

from models.conditions.predictions import ConditionPrediction, predict_conditions
from models.text.activations import softmax
from models.text.encoder import TokenOutputs
from models.text.runtime import LoadedModel
from models.text.weights import Array


def pool_logits(token_outputs: TokenOutputs) -> Array:
    """Return the token logits, pooled by attention over all windows of the text."""
    return np.asarray(softmax(token_outputs.values[:, 0]) @ token_outputs.values[:, 1:])


class ConditionClassifier:
    def __init__(self, model: LoadedModel) -> None:
        self.model = model

    def classify(self, texts: Sequence[str]) -> list[ConditionPrediction]:
        return predict_conditions(texts, self.predict_probabilities, self.model.metadata.threshold)

    def predict_probabilities(self, texts: Sequence[str]) -> list[Array]:
        return [
            softmax(pool_logits(token_outputs) / self.model.metadata.temperature)
            for token_outputs in self.model.encode(texts)
        ]
