"""Fits and cross-validates the classifier of past mentions."""

import re
from collections import Counter
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from models.concepts.catalog import CATALOG_PATH
from models.concepts.past import MIN_PROBABILITY, embed_contexts
from models.concepts.rows import TaggedSpan, iter_tagged_spans
from models.concepts.states import Mention
from models.text.encoder import Encoder
from models.text.weights import Array

ROWS_PATH = CATALOG_PATH.with_name("past.tsv")
BACKGROUND_PATH = CATALOG_PATH.with_name("entities.tsv")
L2_PENALTY = 50.0
FOLD_COUNT = 5
BLOCKS_PER_LANGUAGE = 40
# Background rows have no tense label. Those without any of these words are taken as current.
_PAST_HINT = re.compile(
    r"used to|ago|child|kid|teen|young|school|year|past|\bback\b|once|stopped|quit|gave up|gone|any ?more|"
    r"no longer|when I was|früher|damals|kind|jugend|jahr|schul|\bmal\b|aufgehört|\bweg\b|vorbei|\bals\b",
    re.IGNORECASE,
)


def train_past_classifier(encoder: Encoder) -> tuple[dict[str, Array], dict[str, float]]:
    """Return the tensors, and metrics from cross-validation."""
    labeled = list(iter_tagged_spans(ROWS_PATH))
    background = [
        span
        for span in iter_tagged_spans(BACKGROUND_PATH)
        if span.tag[0] not in "PL" and not _PAST_HINT.search(span.utterance)  # no people or life events
    ]
    spans = labeled + background
    features = embed_contexts(encoder, [Mention("", span.utterance, span.start, span.end) for span in spans])
    mean, scale = features.mean(0), features.std(0)
    features, targets = (features - mean) / scale, np.array([span.tag == "past" for span in spans])

    folds, predictions = np.array(_assign_folds(labeled) + _assign_folds(background)), np.zeros_like(targets)
    for fold in range(FOLD_COUNT):
        model = _fit_model(features[folds != fold], targets[folds != fold])
        predictions[folds == fold] = model.predict_proba(features[folds == fold])[:, 1] >= MIN_PROBABILITY
    groups = np.array(
        [f"{s.language} {s.tag}" for s in labeled] + [f"{s.language} background" for s in background]
    )
    metrics = {
        f"{group} ({count}) marked past": float(predictions[groups == group].mean())
        for group, count in sorted(Counter(groups).items())
    }

    model = _fit_model(features, targets)
    weight = model.coef_[0] / scale
    return {
        "weight": weight.astype(np.float32),
        "bias": (model.intercept_ - weight @ mean).astype(np.float32),
    }, metrics


def _fit_model(features: Array, targets: Array) -> Any:
    return LogisticRegression(alpha=L2_PENALTY, class_weight="balanced", max_iter=500).fit(features, targets)


def _assign_folds(spans: list[TaggedSpan]) -> list[int]:
    """Both languages follow one order, so equal relative positions keep most translations in one fold."""
    totals, seen = Counter(span.language for span in spans), Counter[str]()
    folds = []
    row_folds: dict[int, int] = {}
    for span in spans:
        block = BLOCKS_PER_LANGUAGE * seen[span.language] // totals[span.language]
        folds.append(row_folds.setdefault(span.row_index, block % FOLD_COUNT))
        seen[span.language] += 1
    return folds
