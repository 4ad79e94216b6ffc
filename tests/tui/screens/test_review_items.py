"""Review by exception, driven by keyboard."""

from engine.core.risk import list_risk_findings
from engine.core.session import Medication
from engine.core.settings import Settings, save_settings
from engine.export.report_findings import list_risk_rows
from tests.support.app_driver import get_screen_text, run_app, wait_until
from tests.support.review_driver import click_text
from tests.support.review_items import add_risk_mention, build_item_session
from tests.support.sample_sessions import build_session, build_utterance, store_session
from tui.screens.review.screen import ReviewScreen


def describe_findings(vault, session_id):
    findings = list_risk_findings(vault.sessions.load(session_id).utterances)
    return [(finding.topic, finding.status, finding.review) for finding in findings]


async def test_turns_omitted_from_a_finding_are_marked_in_card_report_and_history(vault):
    session = build_session(
        add_risk_mention(build_utterance("T", "Any thoughts of dying?"), 0, "suicide", "unclear"),
        add_risk_mention(build_utterance("P", "No."), 0, "suicide", "unclear"),
        build_utterance("T", "Will you walk daily?"),
        add_risk_mention(build_utterance("P", "Yes, I will."), 0, "suicide", "unclear"),
    )
    session_id = store_session(vault, session)
    async with run_app(vault, ReviewScreen(session_id), size=(120, 24)) as pilot:
        text = get_screen_text(pilot)
        assert "[…] Client: “Yes, I will.”" in text and text.count("[…]") == 1
        await pilot.press("h")
        await wait_until(pilot, "— No. — […] Yes, I will.")
    [row] = list_risk_rows(session)
    assert [speaker for speaker, _quote in row.quotes] == ["Therapist", "Client", "[…] Client"]


async def test_default_path_visits_risk_values_and_concepts_then_offers_note(vault):
    session_id = store_session(vault, build_item_session())
    async with run_app(vault, ReviewScreen(session_id)) as pilot:
        text = get_screen_text(pilot)
        assert "Therapist: “Any thoughts of ending your life?”" in text
        assert "Client: “Yes. I've been saving up [b]tablets.”" in text
        assert "▲ Suicide · disclosed · unread" in text and "87" not in text and "‹" not in text
        assert "n open the note" in text
        for key, expected_text in [
            ("a", "Self-harm · denied · unread"),
            ("x", "sertralean 50 mg · perhaps sertraline"),
            ("y", "PHQ-9: 15 · open"),
            ("x", "can't sleep · Symptom · 2 mentions"),
            ("a", "Nothing is left to decide"),
        ]:
            await pilot.press(key)
            assert expected_text in get_screen_text(pilot)
        await pilot.press("n")
        await wait_until(pilot, lambda: type(pilot.app.screen).__name__ == "NoteScreen")
    utterances = vault.sessions.load(session_id).utterances
    assert (utterances[2].medications[0].name, utterances[3].measures[0].review) == ("sertraline", "rejected")
    assert [utterances[index].entities[0].review for index in (0, 1, 6)] == ["open", "accepted", "accepted"]
    actions = [
        entry.detail for entry in vault.list_audit_entries(session_id) if entry.action == "session.edit"
    ]
    assert actions == ["accept-risk", "reject-risk", "accept-suggestion", "reject-measure", "accept-concept"]


async def test_finding_is_corrected_and_undo_returns_to_it(vault):
    session = build_item_session()
    session_id = store_session(vault, session)
    async with run_app(vault, ReviewScreen(session_id)) as pilot:
        await pilot.press("s", "3", "l", "4")
        await wait_until(pilot, "Abuse · unclear · confirmed")
        assert describe_findings(vault, session_id)[0] == ("abuse", "unclear", "accepted")
        await pilot.press("space", "space", "u", "u")
        assert "Risk finding · 1 of 5" in get_screen_text(pilot)
    assert vault.sessions.load(session_id).utterances == session.utterances


async def test_added_finding_quotes_question_and_removes_coping_entity(vault):
    session_id = store_session(vault, build_item_session())
    async with run_app(vault, ReviewScreen(session_id)) as pilot:
        await pilot.press("end", "exclamation_mark", "4", "1")
        await wait_until(pilot, "Therapist: “Do you feel safe at home?”")
    assert describe_findings(vault, session_id)[2] == ("abuse", "disclosed", "accepted")
    assert [entity.label for entity in vault.sessions.load(session_id).utterances[-1].entities] == ["Person"]


async def test_full_review_lists_tags_below_unbroken_text(vault):
    session_id = store_session(vault, build_item_session())
    async with run_app(vault, ReviewScreen(session_id)) as pilot:
        await pilot.press("F", "end")
        text = get_screen_text(pilot)
        assert "I hide my mum's tablets from him." in text and "mum ‹Person ?›  tablets ‹Coping ?›" in text
        await click_text(pilot, "tablets from")
        await pilot.press("x", "F")
        assert "Risk finding · 1 of 5" in get_screen_text(pilot) and "‹" not in get_screen_text(pilot)
    assert vault.sessions.load(session_id).utterances[-1].entities[1].review == "rejected"


async def test_long_finding_scrolls_to_its_end(vault):
    utterance = add_risk_mention(
        build_utterance("P", "It goes on. " * 120 + "Finally."), 0, "abuse", "unclear"
    )
    async with run_app(vault, ReviewScreen(store_session(vault, build_session(utterance)))) as pilot:
        assert "Finally.”" not in get_screen_text(pilot)
        await pilot.press(*["shift+down"] * 5)
        await wait_until(pilot, "Finally.”")


async def test_findings_are_hidden_with_signals_off(vault):
    save_settings(Settings(signals=False))
    store_session(vault, build_item_session())
    async with run_app(vault) as pilot:
        await wait_until(pilot, "No note")
        assert "risk" not in get_screen_text(pilot)
        await pilot.press("enter", "enter")
        await wait_until(pilot, "Medication, perhaps misheard · 1 of 3")
        await pilot.press("end")
        assert "▲" not in get_screen_text(pilot) and "risk" not in get_screen_text(pilot)


async def test_typed_drug_dose_and_score_replace_the_doubtful_values(vault):
    session_id = store_session(vault, build_item_session())
    async with run_app(vault, ReviewScreen(session_id)) as pilot:
        await pilot.press("a", "a", "m", *"zoloft", "tab", *"75 mg", "enter")
        await wait_until(pilot, "Recorded as sertraline.")
        await pilot.press("m", *"50", "enter")
        await wait_until(pilot, "PHQ-9 is at most 27")
        await pilot.press("backspace", "enter")
        await wait_until(pilot, "1 decision left")
    utterances = vault.sessions.load(session_id).utterances
    assert utterances[2].medications == (Medication(7, 17, "sertraline", "75 mg", None, True, "accepted"),)
    assert (utterances[3].measures[0].score, utterances[3].text) == (5, "Your PHQ-9 is 15.")


async def test_home_marks_session_until_findings_are_read(vault):
    store_session(vault, build_item_session())
    async with run_app(vault) as pilot:
        await wait_until(pilot, "▲ Risk: unread")
        await pilot.press("enter")
        await wait_until(pilot, "2 unread risk findings")
        await pilot.press("enter")
        await wait_until(pilot, "Risk finding")
        await pilot.press("a", "x", "escape")
        await wait_until(pilot, "No note")
        assert "unread" not in get_screen_text(pilot)
