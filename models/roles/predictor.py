"""Predicts role and behavior for every utterance of a dialogue, one window per forward pass."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from models.text.encoder import iter_sliding_windows
from models.text.runtime import LoadedModel

BEHAVIOR_LABELS = ("question", "reflection", "therapist_input", "other")


class RolePrediction(NamedTuple):
    patient_probability: float  # the complement is the therapist's
    behavior: str  # applies if the speaker is the therapist


class RolePredictor:
    def __init__(self, model: LoadedModel) -> None:
        self.model = model
        self._predict_cached = lru_cache(1)(self._predict_uncached)  # shared by the role and behavior stages

    @property
    def predicts_behavior(self) -> bool:
        return any(name.startswith("behaviour") for name in self.model.metadata.metrics)

    def predict(self, texts: Sequence[str]) -> list[RolePrediction]:
        return self._predict_cached(tuple(texts)) if texts else []

    def _predict_uncached(self, texts: tuple[str, ...]) -> list[RolePrediction]:
        metadata = self.model.metadata
        predictions = []
        for window, keep in iter_sliding_windows(len(texts)):
            tokens = [token_outputs.values for token_outputs in self.model.encode(texts[window])]
            scores = self.model.run_context(np.concatenate(tokens), np.cumsum([len(t) for t in tokens]))[keep]
            patient_probability = (1 + np.tanh(scores[:, 0] / metadata.temperature / 2)) / 2
            behavior_indices = scores[:, -len(metadata.labels) :].argmax(1)
            predictions += [
                RolePrediction(float(p), metadata.labels[b])
                for p, b in zip(patient_probability, behavior_indices, strict=True)
            ]
        return predictions

    def predict_patient_probabilities(self, texts: Sequence[str]) -> list[float]:
        return [prediction.patient_probability for prediction in self.predict(texts)]
