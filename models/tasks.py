"""The table of text tasks. Its keys are the values of `Task`."""

from models.conditions.predictions import CONDITION_LABELS
from models.conditions.spec import ConditionSpec
from models.entities.spec import TaggingSpec
from models.entities.tags import ENTITY_LABELS, FACT_LABELS, NAME_LABELS
from models.risk.labels import RISK_TOPICS
from models.risk.spec import RiskScreenSpec, RiskVerifierSpec
from models.roles.predictor import BEHAVIOR_LABELS
from models.roles.spec import RoleSpec
from models.salience.categories import NOTE_CATEGORIES
from models.salience.spec import SalienceSpec
from models.talk_type.labels import TALK_TYPES
from models.talk_type.spec import TalkTypeSpec
from models.text.task_spec import Schedule, TaskSpec
from models.text.weights import Task

TASK_SPECS: dict[Task, TaskSpec] = {
    "roles": RoleSpec(BEHAVIOR_LABELS, Schedule(frozen_epochs=2, unfrozen_epochs=4)),
    "talk-type": TalkTypeSpec(
        TALK_TYPES, Schedule(frozen_epochs=3, unfrozen_epochs=0, head_learning_rate=5e-4)
    ),
    "entities": TaggingSpec(ENTITY_LABELS, Schedule(frozen_epochs=1, unfrozen_epochs=6)),
    "conditions": ConditionSpec(CONDITION_LABELS, Schedule(frozen_epochs=1, unfrozen_epochs=2)),
    "names": TaggingSpec(NAME_LABELS, Schedule(frozen_epochs=6, unfrozen_epochs=0)),
    "risk": RiskVerifierSpec(RISK_TOPICS, Schedule(frozen_epochs=0, unfrozen_epochs=3)),
    "risk-screen": RiskScreenSpec(
        RISK_TOPICS, Schedule(frozen_epochs=7, unfrozen_epochs=0, head_learning_rate=1.2e-3)
    ),
    "salience": SalienceSpec(NOTE_CATEGORIES, Schedule(frozen_epochs=10, unfrozen_epochs=0)),
    "facts": TaggingSpec(FACT_LABELS, Schedule(frozen_epochs=8, unfrozen_epochs=0)),
}
