"""A client's diagnosis and treatment goals. Only the clinician writes them, and every version is kept."""

import datetime
from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from engine.vault.database import Database
from engine.vault.document_types import define_json_document
from engine.vault.documents import DocumentStore
from engine.vault.kinds import DocumentKind
from engine.vault.records import Transaction

GoalStatus = Literal["active", "achieved", "discontinued"]

DIAGNOSIS_SEPARATOR = "; "


class Goal(Struct, frozen=True):
    id: str
    text: str
    created: datetime.date
    status: GoalStatus = "active"
    former_texts: tuple[str, ...] = ()  # earlier notes quote these


class TreatmentPlan(Struct, frozen=True, kw_only=True):
    """`user` and `time` are part of the value, so that a version keeps them when clients are merged."""

    version: int = 1
    diagnosis: str = ""
    goals: tuple[Goal, ...] = ()
    user: str = ""
    time: datetime.datetime | None = None

    @property
    def texts(self) -> list[str]:
        return list(filter(None, [self.diagnosis, *(goal.text for goal in self.goals)]))

    def map_texts(self, transform: Callable[[str], str]) -> "TreatmentPlan":
        """Return a plan with only the diagnosis and the goals' current texts, both transformed."""
        goals = tuple(replace(goal, text=transform(goal.text), former_texts=()) for goal in self.goals)
        return TreatmentPlan(diagnosis=transform(self.diagnosis), goals=goals)

    def combine(self, other: "TreatmentPlan") -> "TreatmentPlan":
        """Return this plan plus the diagnoses and goals of `other` that it lacks."""
        parts = (part for plan in (self, other) for part in plan.diagnosis.split(DIAGNOSIS_SEPARATOR))
        known_texts = {text for goal in self.goals for text in (goal.text, *goal.former_texts)}
        added = (goal for goal in other.goals if not known_texts.issuperset((goal.text, *goal.former_texts)))
        diagnosis = DIAGNOSIS_SEPARATOR.join(dict.fromkeys(filter(None, parts)))
        return replace(self, diagnosis=diagnosis, goals=(*self.goals, *added))


TREATMENT_PLAN_DOCUMENT = define_json_document(DocumentKind.TREATMENT_PLAN, TreatmentPlan)


def update_treatment_plan(
    database: Database, client_id: str, transform: Callable[[TreatmentPlan], TreatmentPlan]
) -> None:
    """Store the result of `transform` as a new version, unless it equals the current one."""
    documents = DocumentStore(database)
    with database.hold_write_lock():
        current = documents.load(client_id, TREATMENT_PLAN_DOCUMENT) or TreatmentPlan()
        if (updated := transform(current)) != current:
            time = datetime.datetime.now().astimezone().replace(microsecond=0)
            updated = replace(updated, user=database.user, time=time)
            documents.save(client_id, TREATMENT_PLAN_DOCUMENT, updated, keep_history=True)


def merge_treatment_plans(transaction: Transaction, source_id: str, target_id: str) -> None:
    """Move all versions of the source's plan to the target, then append one that combines the latest two."""
    kind = DocumentKind.TREATMENT_PLAN.record_kind
    source_versions, target_versions = (
        [data for data, _ in transaction.iter_parts(owner, kind)] for owner in (source_id, target_id)
    )
    transaction.delete(source_id, kind)
    for data in source_versions:
        transaction.append(target_id, kind, data)
    if source_versions and target_versions:
        target, source = map(TREATMENT_PLAN_DOCUMENT.decode, (target_versions[-1], source_versions[-1]))
        merged = replace(target.combine(source), user="", time=None)
        transaction.append(target_id, kind, TREATMENT_PLAN_DOCUMENT.encode(merged))
