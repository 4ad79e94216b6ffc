"""The app must not import the models, so both packages define the label sets."""

from typing import get_args

from engine.core.formatting import PRIORITY_SIGNAL_LABELS, SIGNAL_TOPICS
from engine.core.session import LABELS, STATUSES, TherapistBehavior
from models.conditions.predictions import CONDITION_LABELS
from models.entities import tags
from models.roles.predictor import BEHAVIOR_LABELS


def test_engine_and_models_define_the_same_labels():
    assert (tags.ENTITY_LABELS, tags.STATUSES) == (LABELS, STATUSES)
    assert get_args(TherapistBehavior) == BEHAVIOR_LABELS
    assert {*PRIORITY_SIGNAL_LABELS} < {"Normal", *SIGNAL_TOPICS} == {*CONDITION_LABELS}
