"""Condition metrics: macro-F1 from the top score, and false positives from the thresholded label."""

from collections.abc import Sequence

from models.conditions.predictions import SEVERE_LABELS, ConditionPrediction
from models.conditions.rows import Passage
from models.text.metrics import compute_calibration_error, compute_macro_f1


def compute_condition_metrics(
    rows: Sequence[Passage], predictions: Sequence[ConditionPrediction]
) -> dict[str, float]:
    results = [
        (row, prediction, max(prediction.scores, key=prediction.scores.__getitem__))
        for row, prediction in zip(rows, predictions, strict=True)
    ]
    label_pairs = [(row.label, top_label) for row, _, top_label in results if row.label]
    metrics = {
        "macro-F1": compute_macro_f1(
            [label for label, _ in label_pairs], [top_label for _, top_label in label_pairs]
        ),
        "accuracy": sum(label == top_label for label, top_label in label_pairs) / max(len(label_pairs), 1),
        "Depression taken for Suicidal": label_pairs.count(("Depression", "Suicidal")),
        "Suicidal taken for Depression": label_pairs.count(("Suicidal", "Depression")),
        "calibration error": compute_calibration_error(
            [prediction.scores[top_label] for row, prediction, top_label in results if row.label],
            [expected == predicted for expected, predicted in label_pairs],
        ),
    }
    for language in sorted({row.lang for row in rows} - {"all"}):
        language_results = [
            (row, prediction, top_label) for row, prediction, top_label in results if row.lang == language
        ]
        if language_pairs := [(row.label, top_label) for row, _, top_label in language_results if row.label]:
            metrics[f"macro-F1 {language}"] = compute_macro_f1(*zip(*language_pairs, strict=True))
        rate_outcomes = {
            "Suicidal shown": [
                prediction.label == "Suicidal"
                for row, prediction, _ in language_results
                if row.label == "Suicidal"
            ],
            "tricky shown as severe": [
                prediction.label in SEVERE_LABELS for row, prediction, _ in language_results if row.tricky
            ],
            "unlabelled shown as severe": [
                prediction.label in SEVERE_LABELS for row, prediction, _ in language_results if not row.label
            ],
        }
        metrics |= {
            f"{name} {language}": sum(hits) / len(hits) for name, hits in rate_outcomes.items() if hits
        }
    return metrics
