"""Adds the diagnosis and goals of an imported bundle to a client's treatment plan."""

import datetime

import msgspec
from msgspec import Struct

from engine.core.errors import UserError
from engine.core.sanitization import sanitize_line
from engine.vault import Vault
from engine.vault.paths import generate_id
from engine.vault.treatment_plan import Goal, GoalStatus, TreatmentPlan, update_treatment_plan


class _BundledGoal(Struct):
    text: str
    status: GoalStatus = "active"
    created: datetime.date | None = None  # None if pseudonymized
    former_texts: tuple[str, ...] = ()


class _BundledPlan(Struct):
    diagnosis: str
    goals: list[_BundledGoal]


def import_treatment_plan(vault: Vault, client_id: str, plans_json: str) -> None:
    """`plans_json` is the `treatment-plans.json` of a one-client bundle. Stored goals are left unchanged."""
    try:
        (bundled,) = msgspec.json.decode(plans_json, type=tuple[_BundledPlan])
    except msgspec.DecodeError:
        raise UserError("The bundle's goals and diagnosis cannot be read. Ask for a new export.") from None
    goals = tuple(
        Goal(
            generate_id(),
            text,
            goal.created or datetime.date.today(),
            goal.status,
            tuple(filter(None, map(sanitize_line, goal.former_texts))),
        )
        for goal in bundled.goals
        if (text := sanitize_line(goal.text))
    )
    imported = TreatmentPlan(diagnosis=sanitize_line(bundled.diagnosis), goals=goals)
    update_treatment_plan(vault.database, client_id, lambda plan: plan.combine(imported))
