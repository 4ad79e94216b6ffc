"""The briefing, and typed scores and entries in the history."""

import datetime
from unittest.mock import Mock

import pytest

from engine import notes
from engine.core.session import RiskMention, Session, Utterance
from engine.services import goals, scores
from engine.services.briefing import load_briefing
from engine.services.entries import add_entry
from engine.services.history import load_client_history
from engine.services.homework import set_homework_done
from tests.support.app_driver import get_screen_text, run_app, wait_until
from tests.support.sample_practice import (
    FIRST_DAY,
    GOAL_TEXT,
    add_weekly_session,
    build_therapy_session,
    write_note,
)
from tui.screens.briefing.screen import BriefingScreen
from tui.screens.home import screen as home_screen


@pytest.fixture
def client(vault):
    client_id = vault.clients.add("Ana").id
    vault.clients.set_consent(client_id, True)
    return client_id


def populate_client(vault, client):
    goals.set_diagnosis(vault, client, "F40.0 [b]Agoraphobia[/]")
    goals.add_goal(vault, client, GOAL_TEXT)
    disclosed, denied = (
        RiskMention(0, 1, 1, "suicide", s, review="accepted") for s in ("disclosed", "denied")
    )
    contents = [
        build_therapy_session(["insomnia", "fatigue"], score=21, risk=disclosed),
        build_therapy_session(["insomnia", "fatigue"], score=18),
        build_therapy_session(["insomnia", "nightmares"], score=15, dose="100 mg", risk=denied),
    ]
    session_ids = [add_weekly_session(vault, client, week, content) for week, content in enumerate(contents)]
    assessment = f"Avoids less.\nGoal “{GOAL_TEXT}”: Some progress."
    write_note(vault, session_ids[1], sign=True, assessment=assessment, plan="An outdated plan.")
    call_id = add_entry(vault, client, "phone_call", datetime.date(2020, 1, 23))
    write_note(
        vault, call_id, sign=True, risk="Felt unsafe on Tuesday.", summary="Rang after a panic attack."
    )
    scores.add_score(vault, client, datetime.date(2020, 1, 27), scores.parse_instrument("PHQ-9"), "9")


def list_rows(pilot):
    return [" ".join(line.strip(" │").split()) for line in get_screen_text(pilot).splitlines()]


async def test_briefing_fits_one_screen_and_its_lines_open_their_sources(vault, client):
    populate_client(vault, client)
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Ana")
        await pilot.press("end", "p")
        await wait_until(pilot, "a week · Some")
        expected_rows = [
            "Risk Suicide: disclosed “I thought of ending it.” 2020-01-06",
            "Suicide: denied “No, no such thoughts now.” 2020-01-20",
            "Felt unsafe on Tuesday. 2020-01-23",
            "Due ○ No note and 1 more 2020-01-20",
            "Phone call Rang after a panic attack. 2020-01-23",
            "Changed New: Nightmares 2020-01-20",
            "Not mentioned: Fatigue 2020-01-20",
            "Scores PHQ-9 █▇▆▄ … → 18 → 15 → 9 2020-01-27",
            "Medication sertraline 50 mg → 100 mg 2020-01-20",
            "Diagnosis F40.0 [b]Agoraphobia[/]",
        ]
        assert [row for row in list_rows(pilot) if row in expected_rows] == expected_rows, get_screen_text(
            pilot
        )
        text = get_screen_text(pilot)
        assert "Avoids less." in text and "Write down each night" in text and "outdated" not in text
        assert text.count("Take the bus") == 1
        for keys, expected_text in (
            (["enter"], "Review"),
            (["down", "down", "enter"], "2020-01-23 · Phone call"),
            (["end", "up", "up", "up", "enter"], "Score on 2020-01-27"),
        ):
            await pilot.press(*keys)
            await wait_until(pilot, expected_text)
            await pilot.press("escape")
            await wait_until(pilot, lambda: isinstance(pilot.app.screen, BriefingScreen))

        await pilot.press("h")
        await wait_until(pilot, "18 → 15 → 9")
        assert "★ new" in get_screen_text(pilot) and "Phone call" in get_screen_text(pilot)
        await pilot.press("down")
        await wait_until(pilot, "9: typed in")
    assert vault.list_audit_entries(client, action="briefing.view")


async def test_empty_briefing_says_nothing_about_risk(vault, client):
    async with run_app(vault, BriefingScreen(client)) as pilot:
        await wait_until(pilot, "Nothing here yet")
        await pilot.press("enter")
        assert "risk" not in get_screen_text(pilot).lower()


def test_plain_note_is_read_by_its_headings_and_signals_off_hides_findings(vault, client):
    finding = RiskMention(0, 1, 1, "suicide", "disclosed")
    session_id = add_weekly_session(vault, client, 0, build_therapy_session([], score=5, risk=finding))
    notes.save_draft(vault, session_id, "Title\n\nEINSCHÄTZUNG\nStabil.\n\nPLAN\nTagebuch.")
    scores.set_score(vault, session_id, scores.parse_instrument("PHQ-9"), "15")
    briefing = load_briefing(vault, client, notes.load_template("soap"), signals=False)
    assert [(e.kind, e.text) for e in briefing.excerpts] == [("assessment", "Stabil."), ("plan", "Tagebuch.")]
    assert not briefing.history.risk_findings and [reason for _, reason in briefing.due] == ["draft"]
    assert [fact.value.score for fact in briefing.history.measures["PHQ-9"]] == [15]


async def test_home_reloads_once_on_return(vault, client, monkeypatch):
    async with run_app(vault) as pilot:
        await wait_until(pilot, "Ana")
        load_spy = Mock(wraps=home_screen.load_caseload)
        monkeypatch.setattr(home_screen, "load_caseload", load_spy)
        await pilot.press("end", "p")
        await wait_until(pilot, "Nothing here yet")
        vault.clients.add("Bo")
        await pilot.press("escape")
        await wait_until(pilot, "Bo")
        assert load_spy.call_count == 1


async def test_risk_finding_and_homework_written_in_an_entry_reach_briefing_and_history(vault, client):
    call_id = add_entry(vault, client, "phone_call", datetime.date(2020, 1, 23))
    async with run_app(vault, BriefingScreen(client)) as pilot:
        await wait_until(pilot, "Phone call")
        await pilot.press("enter")
        await wait_until(pilot, "Note, a draft")
        await pilot.press("exclamation_mark")
        await wait_until(pilot, "Topic of the risk")
        await pilot.press("1")
        await wait_until(pilot, "Status of the risk")
        await pilot.press("1")
        await wait_until(pilot, "esc when done")
        await pilot.press(*"[b]", "escape", "H", *"Walk", "escape", "escape")
        await wait_until(pilot, "☐ draft: Walk")
        assert "Risk Suicide: disclosed · [b] 2020-01-23" in list_rows(pilot)
        assert [get_screen_text(pilot).count(text) for text in ("[b]", "Walk")] == [1, 1]
        await pilot.press("end", "space")
        await wait_until(pilot, "✓ draft: Walk")
        await pilot.press("h")
        await wait_until(pilot, "disclosed: [b]")
    assert vault.list_audit_entries(call_id, action="completed-homework.save")


def test_open_homework_stays_for_three_sessions(vault, client):
    for week in range(4):
        session_id = add_weekly_session(vault, client, week, build_therapy_session([]))
        write_note(vault, session_id, sign=week != 2, plan=f"Go on.\nHomework: Task {week}")

    def load_homework():
        return load_briefing(vault, client, notes.load_template("soap"), signals=True).homework

    assert [item.text[:6] for item in load_homework()] == ["Therap", "Task 3", "Task 2", "Therap", "Task 1"]
    for item in load_homework()[1:4]:
        set_homework_done(vault, item, True)
    assert [(item.text[:6], item.is_done) for item in load_homework()] == [
        *(("Therap", False), ("Task 3", True), ("Task 1", False))
    ]
    set_homework_done(vault, load_homework()[1], False)
    assert not any(item.is_done for item in load_homework())


def test_written_findings_count_in_addenda_and_with_signals_off_but_draft_statements_do_not(vault, client):
    finding = RiskMention(0, 1, 1, "suicide", "disclosed", review="accepted")
    session_id = add_weekly_session(vault, client, 0, build_therapy_session([], risk=finding))
    write_note(vault, session_id, sign=True, risk="Fremdgefährdung, verneint.\nNo Abuse, denied.")
    notes.add_addendum(vault, session_id, "Self-harm, unclear. A new scar.")
    findings = load_client_history(vault, client, signals=False).risk_findings
    assert [fact.value[:3] for facts in findings.values() for fact in facts] == [
        ("harm_to_others", "denied", ""),
        ("self_harm", "unclear", "A new scar."),
    ]


@pytest.mark.parametrize(("delay_days", "is_summary"), [(1, True), (7, False)])
def test_dictation_soon_after_a_session_does_not_replace_it(vault, client, delay_days, is_summary):
    add_weekly_session(vault, client, 0, build_therapy_session(["insomnia"]))
    dictation = Session(
        kind="dictation", utterances=(Utterance("She came.", role="therapist", dictated=True),)
    )
    date = FIRST_DAY + datetime.timedelta(delay_days)
    dictation_id = vault.sessions.create(client, date, content=dictation, state="ready")
    briefing = load_briefing(vault, client, notes.load_template("soap"), signals=True)
    assert bool(briefing.homework) == is_summary
    assert briefing.history.analyzed_indices == ([0] if is_summary else [0, 1])
    assert scores.find_session_on(vault, client, date) == dictation_id
