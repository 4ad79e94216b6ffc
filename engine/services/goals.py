"""Editing a client's diagnosis and goals, and reading each goal's progress from the notes."""

import datetime
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from engine.core.errors import UserError
from engine.core.sanitization import sanitize_line
from engine.notes import load_notes
from engine.vault import SessionInfo, Vault
from engine.vault.paths import generate_id
from engine.vault.treatment_plan import (
    TREATMENT_PLAN_DOCUMENT,
    Goal,
    GoalStatus,
    TreatmentPlan,
    update_treatment_plan,
)

MAX_GOAL_CHARS = 200
MAX_DIAGNOSIS_CHARS = 500


class GoalProgress(NamedTuple):
    session: SessionInfo
    text: str


def load_treatment_plan(vault: Vault, client_id: str) -> TreatmentPlan:
    return vault.documents.load(client_id, TREATMENT_PLAN_DOCUMENT) or TreatmentPlan()


def list_note_texts(vault: Vault, client_id: str) -> list[tuple[SessionInfo, str]]:
    """Return the client's notes as last saved, newest first."""
    sessions = {info.id: info for info in reversed(vault.sessions.all(client_id))}
    return [(sessions[id_], note.full_text) for id_, note in load_notes(vault, sessions).items()]


def parse_diagnosis(text: str) -> str:
    if len(diagnosis := sanitize_line(text)) > MAX_DIAGNOSIS_CHARS:
        raise UserError(
            "The diagnosis can hold {max_diagnosis_chars} characters. Shorten it.",
            max_diagnosis_chars=MAX_DIAGNOSIS_CHARS,
        )
    return diagnosis


def parse_goal_text(text: str) -> str:
    if not 0 < len(goal_text := sanitize_line(text)) <= MAX_GOAL_CHARS:
        raise UserError("A goal needs 1 to {max_goal_chars} characters.", max_goal_chars=MAX_GOAL_CHARS)
    return goal_text


def set_diagnosis(vault: Vault, client_id: str, text: str) -> None:
    update_treatment_plan(
        vault.database, client_id, lambda plan: replace(plan, diagnosis=parse_diagnosis(text))
    )


def add_goal(vault: Vault, client_id: str, text: str) -> Goal:
    goal = Goal(generate_id(), parse_goal_text(text), datetime.date.today())

    def append_goal(plan: TreatmentPlan) -> TreatmentPlan:
        require_unique_text(plan, goal.text)
        return replace(plan, goals=(*plan.goals, goal))

    update_treatment_plan(vault.database, client_id, append_goal)
    return goal


def reword_goal(vault: Vault, client_id: str, goal_id: str, text: str) -> None:
    def set_text(plan: TreatmentPlan, goal: Goal) -> list[Goal]:
        require_unique_text(plan, new_text := parse_goal_text(text), goal_id)
        former_texts = tuple(former for former in (*goal.former_texts, goal.text) if former != new_text)
        return [replace(goal, text=new_text, former_texts=former_texts)]

    _replace_goal(vault, client_id, goal_id, set_text)


def set_goal_status(vault: Vault, client_id: str, goal_id: str, status: GoalStatus) -> None:
    _replace_goal(vault, client_id, goal_id, lambda _, goal: [replace(goal, status=status)])


def remove_goal(vault: Vault, client_id: str, goal_id: str) -> None:
    _replace_goal(vault, client_id, goal_id, lambda _plan, _goal: [])


def require_unique_text(plan: TreatmentPlan, text: str, goal_id: str | None = None) -> None:
    """Raise UserError if a goal other than `goal_id` has or had `text`, by which notes refer to it."""
    goal_text = parse_goal_text(text)
    if any(goal_text in (goal.text, *goal.former_texts) for goal in plan.goals if goal.id != goal_id):
        raise UserError("Another goal has or had this wording. Word it differently.")


def list_goal_progress(goal: Goal, note_texts: Iterable[tuple[SessionInfo, str]]) -> list[GoalProgress]:
    """Return the references to `goal` in the order of `note_texts`, and within a note from last to first.

    A reference is the goal's text in quotation marks, a colon, and the progress up to the end of the line.
    It is ordinary note text, so it is signed, versioned and exported with the note.
    """
    pattern = _compile_reference_pattern(goal)
    return [
        GoalProgress(session, progress.strip())
        for session, text in note_texts
        if goal.text in text or any(former in text for former in goal.former_texts)
        for progress in reversed(pattern.findall(text))
    ]


def remove_reference_lines(text: str, goals: Iterable[Goal]) -> str:
    """Return `text` without the lines that consist of at most one word and a reference to one of `goals`."""
    for goal in goals:
        text = re.sub(rf"(?m)^\w* ?{_compile_reference_pattern(goal).pattern}\n?", "", text)
    return text


def _compile_reference_pattern(goal: Goal) -> re.Pattern[str]:
    alternatives = "|".join(map(re.escape, (goal.text, *goal.former_texts)))
    return re.compile(rf'[“„"](?:{alternatives})[”“"]:[ \t]*(\S.*)')


def _replace_goal(
    vault: Vault, client_id: str, goal_id: str, transform: Callable[[TreatmentPlan, Goal], list[Goal]]
) -> None:
    def transform_plan(plan: TreatmentPlan) -> TreatmentPlan:
        if all(goal.id != goal_id for goal in plan.goals):
            raise UserError("This goal was removed in another window, so nothing was changed.")
        goals = (new for old in plan.goals for new in (transform(plan, old) if old.id == goal_id else [old]))
        return replace(plan, goals=tuple(goals))

    update_treatment_plan(vault.database, client_id, transform_plan)
