"""Entering a diagnosis, goals and scores, and referring to a goal in a note."""

from engine.core.session import TypedScore
from engine.services import goals
from tests.support.app_driver import add_session, get_screen_text, run_app, submit_inputs, wait_until

MARKUP_GOAL = "Leave [b]home[/] daily"


async def answer_dialog(pilot, key, dialog_text, *lines):
    await pilot.press(key)
    await wait_until(pilot, dialog_text)
    await submit_inputs(pilot, *lines)


async def test_goal_is_entered_referred_to_in_a_note_and_achieved(vault):
    client_id = vault.sessions.get_info(add_session(vault, "Ana")).client_id
    async with run_app(vault) as pilot:
        await wait_until(pilot, "No note")
        await answer_dialog(pilot, "right", "enter review")
        await answer_dialog(pilot, "g", "No goals yet")
        await answer_dialog(pilot, "d", "Only you fill this in", "F40.0 [/]")
        await wait_until(
            pilot, lambda: "None entered" not in get_screen_text(pilot) and "a Add" in get_screen_text(pilot)
        )
        await answer_dialog(pilot, "a", "New goal", MARKUP_GOAL)
        await wait_until(pilot, "No note refers")
        await answer_dialog(pilot, "escape", "All sessions")
        await answer_dialog(pilot, "n", "Note, a draft")
        await answer_dialog(pilot, "g", "Refer to a goal")
        await answer_dialog(pilot, "1", "In my own words")
        await answer_dialog(pilot, "2", "when done")
        await pilot.press("space", "x", "escape")
        await answer_dialog(pilot, "escape", "◐ Draft")
        await answer_dialog(pilot, "g", "2026-03-01  Good progress. x")
        assert MARKUP_GOAL in get_screen_text(pilot) and "F40.0 [/]" in get_screen_text(pilot)
        await answer_dialog(pilot, "s", "Status of the goal")
        await pilot.press("2")
        await wait_until(
            pilot, lambda: goals.load_treatment_plan(vault, client_id).goals[0].status == "achieved"
        )
    assert vault.list_audit_entries(client_id, action="goals.view")


async def test_score_is_validated_and_stored_with_the_session_of_its_day(vault):
    session_id = add_session(vault, "Ana")
    async with run_app(vault) as pilot:
        await wait_until(pilot, "No note")
        await pilot.press("end")
        await answer_dialog(pilot, "S", "On which day?", "2026-03-01")
        await wait_until(pilot, "Score on 2026-03-01")
        await answer_dialog(pilot, "enter", "0 to 27", "28")
        await wait_until(pilot, "is from 0 to 27")
        await submit_inputs(pilot, "12")
        await wait_until(pilot, "Saved: PHQ-9 12.")
    assert vault.sessions.load(session_id).typed_scores == (TypedScore("PHQ-9", 12),)
