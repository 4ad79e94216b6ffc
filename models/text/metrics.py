"""Metrics that the tasks share."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import f1_score

from models.text.weights import Array


def compute_macro_f1(expected: Sequence[str], predicted: Sequence[str]) -> float:
    """Return the macro-F1 over the classes that occur in `expected`."""
    if not expected:
        return 0.0
    return float(
        f1_score(expected, predicted, labels=sorted(set(expected)), average="macro", zero_division=0)
    )


def compute_calibration_error(
    confidences: Sequence[float] | Array, is_correct: Sequence[bool] | Array
) -> float:
    """Return the expected calibration error over ten confidence bins."""
    confidence_values = np.asarray(confidences, float)
    gaps = np.bincount(
        (confidence_values * 10).astype(int).clip(max=9), confidence_values - np.asarray(is_correct, float)
    )
    return float(np.abs(gaps).sum() / max(len(confidence_values), 1))


def fit_temperature(logits: Array, expected: Array) -> float:
    def compute_log_loss(temperature: float) -> float:
        scaled = logits / temperature
        return float((np.logaddexp.reduce(scaled, 1) - scaled[np.arange(len(expected)), expected]).mean())

    return round(float(min(np.geomspace(0.5, 4, 43).tolist(), key=compute_log_loss)), 3)
