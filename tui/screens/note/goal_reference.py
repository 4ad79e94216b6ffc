"""The dialogs that compose a note's reference to a treatment goal."""

from engine.core.errors import UserError
from engine.notes.localization import get_note_strings
from engine.services.goals import load_treatment_plan
from localization import _
from tui.dialogs.common import SelectDialog
from tui.shell.base_screen import BaseScreen


async def prompt_goal_reference(screen: BaseScreen, client_id: str, language: str | None) -> str | None:
    """Return a line in `language` that `list_goal_progress` recognizes, or None if canceled."""
    goals = load_treatment_plan(screen.vault, client_id).goals
    options = [(goal.text, goal.text) for goal in goals if goal.status == "active"]
    if not options:
        raise UserError("This client has no active goal. Add one under Goals, on Home.")
    if not (goal_text := await screen.show_dialog(SelectDialog(_("Refer to a goal"), options))):
        return None
    strings = get_note_strings(language)
    options = [*((progress, progress) for progress in strings.goal_progress), (_("In my own words…"), "")]
    progress = await screen.show_dialog(SelectDialog(_("Progress"), options, goal_text))
    return None if progress is None else strings.goal_reference.format(goal=goal_text, progress=progress)
