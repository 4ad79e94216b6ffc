"""Adding entries from the home screen, and what the home screen shows as due."""

import pytest

from engine import notes
from engine.core.session import RiskMention, Session, Utterance
from engine.core.settings import Settings, save_settings
from tests.support.app_driver import add_session, get_screen_text, run_app, submit_inputs, wait_until


def get_screen_name(pilot):
    return type(pilot.app.screen).__name__


async def test_no_show_is_entered_and_signed_without_consent(vault):
    client_id = vault.clients.add("Ana").id
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Ana")
        await pilot.press("end", "w")
        await wait_until(pilot, "A missed appointment")
        await pilot.press("3")
        await wait_until(pilot, "On which day?")
        await submit_inputs(pilot, "03/04")
        await wait_until(pilot, "not a date")
        await submit_inputs(pilot, "4.3.2026")
        await wait_until(pilot, "The client did not attend.")
        await pilot.press("ctrl+f")
        await wait_until(pilot, "Finalise the note?")
        await pilot.press("y")
        await wait_until(pilot, "Finalised by")
        await pilot.press("escape")
        await wait_until(pilot, "✓ Signed")
        assert "No-show" in get_screen_text(pilot)
        await pilot.press("delete")
        await wait_until(pilot, "Erase the entry “No-show”")
    (entry,) = vault.sessions.all(client_id)
    assert (entry.kind, str(entry.date), vault.clients.get(client_id).consent) == (
        "no_show",
        "2026-03-04",
        False,
    )


async def test_first_entry_has_the_app_language_and_opens_on_its_summary(vault):
    vault.clients.add("Ana")
    save_settings(Settings(interface_language="de"))
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Ana")
        await pilot.press("end", "w")
        await wait_until(pilot, "Terminausfall")
        await pilot.press("3")
        await wait_until(pilot, "An welchem Tag?")
        await submit_inputs(pilot, "4.3.2026")
        await wait_until(pilot, "ZUSAMMENFASSUNG")
        assert pilot.app.screen.outline.selected_row.section.id == "summary"


@pytest.mark.usefixtures("idle_queue", "microphone")
async def test_dictation_is_recorded_without_consent(vault):
    client_id = vault.clients.add("Ana").id
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Ana")
        await pilot.press("end", "w")
        await wait_until(pilot, "your voice alone")
        await pilot.press("4")
        await wait_until(pilot, "record only your own voice")
        await pilot.press("s")
        await wait_until(pilot, "Stop recording")
        await pilot.press("y")
        await wait_until(pilot, "Waiting")
    (entry,) = vault.sessions.all(client_id)
    assert (entry.kind, entry.has_audio, vault.clients.get(client_id).consent) == ("dictation", True, False)


async def test_due_view_lists_risk_first_and_opens_what_is_due(vault):
    signed_id, draft_id = add_session(vault, "Ana", day=1), add_session(vault, "Bo", day=2)
    add_session(vault, "Cy", day=3)
    mention = RiskMention(0, 4, 1, "suicide", "disclosed")
    add_session(
        vault, "Di", day=4, content=Session(utterances=(Utterance("Yes.", risk_mentions=(mention,)),))
    )
    for session_id in (signed_id, draft_id):
        notes.save_draft(vault, session_id, "First text.")
        notes.save_draft(vault, session_id, "Second text.")
    notes.finalize_note(vault, signed_id)
    async with run_app(vault) as pilot:
        await wait_until(pilot, "✓ Signed")
        await pilot.press("down")
        await wait_until(pilot, lambda: "✓ Signed" not in get_screen_text(pilot))
        rows = [
            line.split("2026-03-")[1] for line in get_screen_text(pilot).splitlines() if "2026-03-" in line
        ]
        assert [" ".join(row.strip(" │").split()) for row in rows] == [
            "04 Di ▲ Risk: unread",
            "02 Bo ◐ Draft",
            "03 Cy ○ No note",
        ]
        await pilot.press("enter", "enter")
        await wait_until(pilot, lambda: get_screen_name(pilot) == "ReviewScreen")
        await pilot.press("escape")
        await wait_until(pilot, "≡ Due")
        await pilot.press("down", "enter")
        await wait_until(pilot, "Second text.")
