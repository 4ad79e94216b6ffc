from models import loading
from models.tasks import TASK_SPECS
from models.text.runtime import Runtime
from tests.support import tiny_models


def test_trained_classifier_separates_the_talk_types(trainer):
    rows = tiny_models.create_talk_type_dialogues(24), tiny_models.create_talk_type_dialogues(3, seed=1)
    classifier = loading.create_predictor(trainer("talk-type", rows, frozen_epochs=5, epochs=0), Runtime())
    assert TASK_SPECS["talk-type"].evaluate(classifier, rows[1], print)["macro-F1 all"] > 0.9
