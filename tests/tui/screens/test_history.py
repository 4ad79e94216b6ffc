import datetime

from engine.core.session import Measure, Medication, RiskMention
from tests.support.app_driver import get_screen_text, run_app, wait_until
from tests.support.sample_sessions import build_session, build_utterance, store_session
from tui.screens.history import HistoryScreen


def store_visit(vault, month, risk_status, dose, score):
    session = build_session(
        build_utterance(
            "T", "Any thoughts of dying?", risk_mentions=(RiskMention(0, 22, 0, "suicide", risk_status),)
        ),
        build_utterance("P", "Sometimes.", risk_mentions=(RiskMention(0, 10, 0, "suicide", risk_status),)),
        build_utterance(
            "P",
            "Sertraline. Total. I {can't sleep|Symptom} and I'm {tired|Symptom}, so {tired|Symptom}.",
            medications=(Medication(0, 10, "sertraline", dose),),
            measures=(Measure(12, 17, "PHQ-9", score, uncertain=month == 3),),
        ),
    )
    return vault.sessions.get_info(store_session(vault, session, datetime.date(2026, month, 2))).client_id


async def test_facts_are_shown_over_time_and_concepts_can_be_edited(vault):
    store_visit(vault, 2, "disclosed", "50 mg", 18)
    async with run_app(
        vault, HistoryScreen(store_visit(vault, 3, "denied", "100 mg", 9)), size=(130, 30)
    ) as pilot:
        await wait_until(pilot, "denied: not reviewed: Any thoughts of dying? — Sometimes.")
        text = get_screen_text(pilot)
        assert "disclosed 2026-02-02 · unread · denied 2026-03-02" in text
        assert "18 → 9?  2026-03-02" in text and "50 mg → 100 mg  2026-03-02" in text
        await pilot.press("m")
        await wait_until(pilot, "Only a concept can be")

        await pilot.press("t", "m")
        await wait_until(pilot, "“Fatigue” becomes part")
        await pilot.press("1")
        await wait_until(pilot, lambda: "Fatigue" not in get_screen_text(pilot))
        await pilot.press("r")
        await wait_until(pilot, "the original name")
        await pilot.press("ctrl+u", *"[b]X", "enter")
        await wait_until(pilot, lambda: "▌[b]X" in get_screen_text(pilot))
        await pilot.press("s")
        await wait_until(pilot, "merged concept")
        await pilot.press("1")
        await wait_until(pilot, "▌Fatigue")
        assert "[b]X" in get_screen_text(pilot)
