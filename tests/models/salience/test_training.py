from models import loading
from models.tasks import TASK_SPECS
from models.text.runtime import Runtime
from tests.support import tiny_models


def test_trained_selector_ranks_labeled_sentences_first(trainer):
    rows = tiny_models.create_annotated_sessions(24), tiny_models.create_annotated_sessions(2, seed=1)
    selector = loading.create_predictor(trainer("salience", rows, frozen_epochs=14, epochs=0), Runtime())
    metrics = TASK_SPECS["salience"].evaluate(selector, rows[1], print)
    assert metrics["selection average precision"] > 0.9
    assert metrics["category macro-F1"] > 0.75
