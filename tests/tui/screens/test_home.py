import datetime

import numpy as np
import pytest
from textual.events import Key

from engine.core.messages import UserMessage
from engine.core.remedies import Remedy
from engine.core.session import Session
from engine.notes import finalize_note, save_draft, save_private_note
from engine.vault.vocabulary import load_vocabulary
from tests.support.app_driver import add_session, get_screen_text, run_app, submit_inputs, wait_until

pytestmark = pytest.mark.usefixtures("idle_queue")
FIRST_CLIENT_KEYS = ("down", "down", "down")


async def test_empty_home_shows_hint_and_adds_client(vault):
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Press r to record one")
        await pilot.press("c")
        await submit_inputs(pilot, "  ")
        await wait_until(pilot, "A name needs")
        await submit_inputs(pilot, "Ana [/] [@click=app.quit]x")
        await wait_until(pilot, "no consent on file")
        assert "Ana [/] [@click=app.quit]x" in get_screen_text(pilot)


async def test_home_updates_the_state_after_a_note_is_saved(vault):
    session_id = add_session(vault, "Ana")
    async with run_app(vault) as pilot:
        await wait_until(pilot, "No note")
        await pilot.press("enter", "enter")
        await wait_until(pilot, "panic attack")
        save_draft(vault, session_id, "Written meanwhile.")
        await pilot.press("escape")
        await wait_until(pilot, "◐ Draft")


@pytest.mark.parametrize(
    ("key", "screen_name"), [("n", "Note"), ("t", "Insight"), ("h", "History"), ("e", "Export")]
)
async def test_session_key_opens_screen(vault, key, screen_name):
    add_session(vault, "Ana")
    async with run_app(vault) as pilot:
        await wait_until(pilot, "No note")
        await pilot.press("right", key)
        await wait_until(pilot, lambda: type(pilot.app.screen).__name__ == f"{screen_name}Screen")


async def test_clients_are_renamed_merged_and_archived(vault):
    add_session(vault, "Ana")
    add_session(vault, "Bo")
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Bo")
        await pilot.press(*FIRST_CLIENT_KEYS, "f2")
        await submit_inputs(pilot, "Anna")
        await wait_until(pilot, "Anna · 1 session")
        await pilot.press("G")
        await wait_until(pilot, "Merge Anna into")
        await pilot.press("1", "y")
        await wait_until(pilot, "Bo · 2 sessions")
        await pilot.press("A")
        await wait_until(pilot, "(Bo)")
    assert [(client.name, client.archived) for client in vault.clients.all()] == [("Bo", True)]


async def test_consent_and_vocabulary_are_set_from_the_menu(vault):
    add_session(vault, "Ana")
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Ana")
        await pilot.press(*FIRST_CLIENT_KEYS, "m", *"voc", "enter")
        await wait_until(pilot, "Vocabulary for Ana")
        await submit_inputs(pilot, "sertraline,, Siobhán ")
        await pilot.press("C", "y")
        await wait_until(pilot, "no consent on file")
    assert load_vocabulary(vault, vault.clients.find("Ana").id) == ["sertraline", "Siobhán"]


async def test_session_date_and_client_are_changed(vault):
    session_id = add_session(vault, "Ana")
    other_client = vault.clients.add("Bo")
    async with run_app(vault) as pilot:
        await wait_until(pilot, "No note")
        await pilot.press("right", "d")
        await submit_inputs(pilot, "03/04/2026")
        await wait_until(pilot, "not a date")
        await submit_inputs(pilot, "3.4.2026")
        await wait_until(pilot, "2026-04-03")
        await pilot.press("M")
        await wait_until(pilot, "Move this session")
        await pilot.press("1")
        await wait_until(pilot, "Has Bo agreed")
        await pilot.press("y")
        await wait_until(pilot, "Moved to Bo")
    info = vault.sessions.get_info(session_id)
    assert (info.client_id, info.date) == (other_client.id, datetime.date(2026, 4, 3))


async def test_cancelled_job_is_requeued_with_new_options(vault):
    session_id = add_session(
        vault, "Ana", state="queued", content=Session(), audio=[np.ones((1, 8000), np.int16)]
    )
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Waiting")
        await pilot.press("right", "x")
        await wait_until(pilot, "Cancelled")
        await pilot.press("a")
        await wait_until(pilot, "In which language")
        await pilot.press("3")
        await wait_until(pilot, "How many people")
        await pilot.press("2")
        await wait_until(pilot, "Waiting")
    assert b'"language":"de"' in vault.documents.get(session_id, "options")
    assert b'"speakers":2' in vault.documents.get(session_id, "options")


async def test_failed_job_shows_tui_error_message_and_is_retried(vault):
    session_id = add_session(vault, "Ana")
    vault.sessions.set_state(session_id, "failed", UserMessage("No model.", Remedy.DOWNLOAD_MODELS))
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Failed")
        await pilot.press("right", "enter")
        await wait_until(pilot, "No model. Restart the app to download it.")
        await pilot.press("y")
        await wait_until(pilot, "Waiting")


async def test_enter_does_not_confirm_erasure(vault):
    session_id = add_session(vault, "Ana", audio=[np.ones((1, 8000), np.int16)])
    async with run_app(vault) as pilot:
        await wait_until(pilot, "No note")
        await pilot.press("right", "delete", "enter", "enter")
        assert vault.sessions.get_info(session_id).has_audio
        await pilot.press("delete", "1", "y")
        await wait_until(pilot, "no audio")
        await pilot.press("delete", "y")
        await wait_until(pilot, "No sessions yet")
    assert vault.sessions.all() == []


async def test_client_erasure_requires_name_and_confirmation_for_finalized_note(vault):
    session_id = add_session(vault, "Ana")
    save_draft(vault, session_id, "A note.")
    finalize_note(vault, session_id)
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Ana")
        await pilot.press(*FIRST_CLIENT_KEYS, "X")
        await wait_until(pilot, "Type the name")
        await submit_inputs(pilot, "Anna")
        await wait_until(pilot, "not this client's name")
        await submit_inputs(pilot, "ana")
        await wait_until(pilot, "1 finalised note")
        await pilot.press("y")
        await wait_until(pilot, "No sessions yet")
    assert vault.clients.all() == []


async def test_search_ignores_accents_opens_passage_and_is_logged(vault):
    add_session(vault, "Ana", "Nothing here.")
    session_id = add_session(vault, "Bo", "So " * 200 + "MÜDE [laughs] war ich.", day=2)
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Bo")
        await pilot.press("slash", *"mude")
        await wait_until(pilot, "1 result")
        assert "MÜDE [laughs]" in get_screen_text(pilot)
        await pilot.press("enter")
        await wait_until(pilot, lambda: type(pilot.app.screen).__name__ == "ReviewScreen")
    assert session_id in vault.list_audit_entries(action="search")[-1].ids


@pytest.mark.parametrize("screen_keys", [(), (*FIRST_CLIENT_KEYS, "p")], ids=["home", "briefing"])
async def test_query_typed_in_one_burst_with_the_search_key_is_kept(vault, screen_keys):
    add_session(vault, "Bo", "Examen")
    async with run_app(vault) as pilot:
        await wait_until(pilot, "No note")
        await pilot.press(*screen_keys)
        await wait_until(pilot, lambda: len(pilot.app.screen_stack) == 2 + bool(screen_keys))
        for event in [Key("slash", "/"), *(Key(letter, letter) for letter in "exam")]:
            pilot.app.post_message(event)
        await wait_until(pilot, "1 result")
        assert pilot.app.focused.value == "exam"


async def test_search_is_limited_to_a_client_and_includes_private_notes_on_request(vault):
    save_draft(vault, add_session(vault, "Ana", "Prüfungsangst"), "Keine [b]Angst[/b] mehr.")
    save_private_note(vault, add_session(vault, "Bo", "Flugangst"), "Meine Angst")
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Bo")
        await pilot.press("slash")
        pilot.app.focused.value = "angst"
        await wait_until(pilot, "3 results")
        assert "Keine [b]Angst[/b]" in get_screen_text(pilot) and "Meine" not in get_screen_text(pilot)
        await pilot.press("ctrl+n", "ctrl+o", "3")
        await wait_until(pilot, "2 results")
        assert "Meine Angst" in get_screen_text(pilot) and "Ana" not in get_screen_text(pilot)
        await pilot.press("enter")
        await wait_until(pilot, lambda: type(pilot.app.screen).__name__ == "NoteScreen")


async def test_click_selects_and_double_click_opens(vault):
    add_session(vault, "Ana")
    async with run_app(vault) as pilot:
        await wait_until(pilot, "No note")
        await pilot.click("Sidebar", offset=(4, 4))
        await wait_until(pilot, "Ana · 1 session")
        await pilot.double_click("SessionList", offset=(4, 2))
        await wait_until(pilot, "panic attack")
