import numpy as np
import pytest

from models.conditions.predictions import CONDITION_LABELS, CONFIDENCE_THRESHOLD, create_prediction


@pytest.mark.parametrize(
    ("label", "probability", "is_shown"),
    [("Directed Aggression", 0.73, False), ("Directed Aggression", 0.85, True), ("Suicidal", 0.65, True)],
)
def test_severe_labels_other_than_suicidal_need_more_confidence(label, probability, is_shown):
    probabilities = np.where(np.array(CONDITION_LABELS) == label, probability, (1 - probability) / 7)
    prediction = create_prediction("I do not like it", probabilities, CONFIDENCE_THRESHOLD)
    assert prediction.label == (label if is_shown else None)
