"""Scores each sentence of a session for the note, in the context of its neighbors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.salience.categories import NOTE_CATEGORIES, NoteCategory
from models.text.activations import softmax
from models.text.runtime import LoadedModel
from models.text.segments import Segment, run_context_network
from models.text.weights import Array


class SentenceScore(NamedTuple):
    importance: float  # from 0 (omit) to 1 (essential)
    categories: dict[NoteCategory, float]  # probabilities, given that the sentence belongs in the note


class SentenceSelector:
    def __init__(self, model: LoadedModel) -> None:
        self.model = model

    def score(self, sentences: Sequence[Segment]) -> list[SentenceScore]:
        return list(map(_to_score, run_context_network(self.model, sentences))) if sentences else []


def _to_score(logits: Array) -> SentenceScore:
    probabilities = softmax(logits[1:]).tolist()
    importance = float((1 + np.tanh(logits[0] / 2)) / 2)
    return SentenceScore(importance, dict(zip(NOTE_CATEGORIES, probabilities, strict=True)))
