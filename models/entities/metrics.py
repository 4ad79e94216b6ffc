"""Tagging metrics. A predicted span is correct if its offsets and label match exactly."""

from collections.abc import Sequence

from models.entities.rows import TaggedText
from models.entities.tags import Span
from models.text.metrics import compute_calibration_error, compute_macro_f1


def compute_tagging_metrics(
    rows: Sequence[TaggedText], predictions: Sequence[list[Span]]
) -> dict[str, float]:
    expected = {(i, s.start, s.end, s.label): s for i, row in enumerate(rows) for s in row.spans}
    predicted = {(i, s.start, s.end, s.label): s for i, spans in enumerate(predictions) for s in spans}
    correct = [key for key in expected if key in predicted]

    def compute_f1(row_indices: set[int] | None = None, label: str | None = None) -> float:
        true_positives, *totals = (
            sum((row_indices is None or key[0] in row_indices) and label in (None, key[3]) for key in keys)
            for keys in (correct, expected, predicted)
        )
        return 2 * true_positives / max(sum(totals), 1)

    languages = sorted({row.lang for row in rows} - {"all"})
    return {
        "F1": compute_f1(),
        "precision": len(correct) / max(len(predicted), 1),
        "recall": len(correct) / max(len(expected), 1),
        **{
            f"F1 {lang}": compute_f1({i for i, row in enumerate(rows) if row.lang == lang})
            for lang in languages
        },
        **{f"F1 {label}": compute_f1(label=label) for label in sorted({key[3] for key in expected})},
        "status macro-F1": compute_macro_f1(
            [expected[k].status for k in correct], [predicted[k].status for k in correct]
        ),
        "calibration error": compute_calibration_error(
            [s.confidence for s in predicted.values()], [k in expected for k in predicted]
        ),
    }
