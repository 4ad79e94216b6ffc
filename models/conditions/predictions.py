"""Converts class probabilities to predictions: a thresholded label and its evidence spans."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from models.text.sentences import find_sentence_spans
from models.text.weights import Array

CONDITION_LABELS = (
    "Anxiety",
    "Bipolar",
    "Depression",
    "Directed Aggression",
    "Normal",
    "Personality Disorder",
    "Stress",
    "Suicidal",
)
SEVERE_LABELS = ("Suicidal", "Bipolar", "Personality Disorder", "Directed Aggression")
CONFIDENCE_THRESHOLD = 0.6
# Everyday irritation often scores above CONFIDENCE_THRESHOLD for these severe labels.
LABEL_THRESHOLDS = dict.fromkeys(("Bipolar", "Personality Disorder", "Directed Aggression"), 0.8)
MIN_WORD_COUNT = 3
CLAUSE_WORD_RANGE = range(5, 25)
SENTENCE_WORD_RANGE = range(4, 30)
MIN_LONG_TURN_WORDS = 20
RISK_LABELS = ("Suicidal", "Directed Aggression")  # one such sentence sets the label of its turn
SENTENCE_RISK_THRESHOLD = 0.8

ProbabilityFunction = Callable[[Sequence[str]], Sequence[Array]]  # per text, in label order


class ConditionPrediction(NamedTuple):
    label: str | None
    scores: dict[str, float]
    evidence: tuple[tuple[int, int], ...] = ()


def create_prediction(text: str, probabilities: Array, threshold: float) -> ConditionPrediction:
    label = CONDITION_LABELS[probabilities.argmax()]
    is_confident = probabilities.max() >= max(threshold, LABEL_THRESHOLDS.get(label, 0))
    is_shown = is_confident and len(re.findall(r"\w+", text)) >= MIN_WORD_COUNT
    scores = {name: round(float(p), 4) for name, p in zip(CONDITION_LABELS, probabilities, strict=True)}
    return ConditionPrediction(label if is_shown else None, scores)


def split_spans(text: str, delimiters: str, word_range: range) -> Iterator[tuple[int, int]]:
    """Split at sentence ends and at `delimiters` into spans with word counts bounded by `word_range`."""
    words, first = list(re.finditer(r"\S+", text)), 0
    sentence_ends = {start + len(text[start:end].rstrip()) for start, end in find_sentence_spans(text)}
    for last, word in enumerate(words):
        length, remaining_count = last - first + 1, len(words) - last - 1
        has_delimiter = word[0].rstrip("\"'”“)").endswith(tuple(delimiters))
        is_boundary = word.end() in sentence_ends or has_delimiter or length >= word_range.stop
        if not remaining_count or (is_boundary and min(length, remaining_count) >= word_range.start):
            yield words[first].start(), word.end()
            first = last + 1


def is_long_turn(text: str) -> bool:
    return len(text.split()) >= MIN_LONG_TURN_WORDS


def select_evidence_candidates(text: str, prediction: ConditionPrediction) -> list[tuple[int, int]]:
    """Return the spans to score separately. A long turn is always split: pooling can mask a risk sentence."""
    if is_long_turn(text):
        return list(split_spans(text, "", SENTENCE_WORD_RANGE))
    return [] if prediction.label in (None, "Normal") else list(split_spans(text, ",;:", CLAUSE_WORD_RANGE))


def attach_evidence(
    text: str, prediction: ConditionPrediction, spans: list[tuple[int, int]], span_probabilities: Array
) -> ConditionPrediction:
    """Return `prediction` with the spans that score highest for its label.

    In a long turn, one sentence with a confident risk label overrides the label.
    """
    risk_labels = (
        c
        for c in RISK_LABELS
        if c == prediction.label
        or span_probabilities[:, CONDITION_LABELS.index(c)].max() >= SENTENCE_RISK_THRESHOLD
    )
    label = (
        next(risk_labels, prediction.label) if is_long_turn(text) else prediction.label
    )  # a clause can lose its negation
    if label is None or label == "Normal":
        return prediction
    support = span_probabilities[:, CONDITION_LABELS.index(label)]
    return ConditionPrediction(
        label, prediction.scores, tuple(compress(spans, support >= 0.7 * support.max()))
    )


def predict_conditions(
    texts: Sequence[str], predict_probabilities: ProbabilityFunction, threshold: float
) -> list[ConditionPrediction]:
    predictions = [
        create_prediction(text, p, threshold)
        for text, p in zip(texts, predict_probabilities(texts), strict=True)
    ]
    spans = list(map(select_evidence_candidates, texts, predictions))
    span_probabilities = iter(
        predict_probabilities(
            [
                text[start:end]
                for text, text_spans in zip(texts, spans, strict=True)
                for start, end in text_spans
            ]
        )
    )
    return [
        attach_evidence(
            text, prediction, text_spans, np.stack([next(span_probabilities) for _ in text_spans])
        )
        if text_spans
        else prediction
        for text, prediction, text_spans in zip(texts, predictions, spans, strict=True)
    ]
