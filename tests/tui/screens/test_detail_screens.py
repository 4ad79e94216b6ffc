"""The insight, history and note screens."""

import datetime

from engine import notes
from engine.core.formatting import SIGNAL_TOPICS
from tests.support.app_driver import get_screen_text, run_app, wait_until
from tests.support.review_driver import click_text, get_selected_text
from tests.support.sample_sessions import build_sample_session, build_session, build_utterance, store_session
from tui.screens.history import HistoryScreen
from tui.screens.insight import InsightScreen
from tui.screens.note.screen import NoteScreen
from tui.screens.review.screen import ReviewScreen


async def test_insight_lists_suicide_first_and_reuses_open_review_screen(vault):
    review_screen = ReviewScreen(store_session(vault, build_sample_session()))
    async with run_app(vault, review_screen) as pilot:
        await pilot.press("i")
        await wait_until(pilot, "2 questions and 1 reflection")
        assert "1 to read first" in get_screen_text(pilot)
        await pilot.press("enter")
        await wait_until(pilot, lambda: pilot.app.screen is review_screen)
        assert get_selected_text(pilot) == "wish I would not wake up"


async def test_insight_opens_silence_and_timeline_event(vault):
    async with run_app(vault, InsightScreen(store_session(vault, build_sample_session()))) as pilot:
        await pilot.press("s", "left", "enter")
        await wait_until(pilot, "Transcript")
        assert get_selected_text(pilot) == "It"
        await pilot.press("escape")
        await wait_until(pilot, "Timeline")
        await click_text(pilot, "≈ anxiety")
        await wait_until(pilot, "Transcript")
        assert get_selected_text(pilot) == "frightened"


async def test_insight_without_signals_shows_risk_disclaimer(vault):
    async with run_app(
        vault, InsightScreen(store_session(vault, build_session(build_utterance("P", "Fine."))))
    ) as pilot:
        await wait_until(pilot, "That says nothing about risk")
        assert "not checked" in get_screen_text(pilot)


async def test_insight_with_all_topics_fits_small_terminal(vault):
    utterances = [
        build_utterance("P", f"[/] {label}", 10 * index, signal=label)
        for index, label in enumerate(SIGNAL_TOPICS)
    ]
    content = build_session(*utterances, build_utterance("T", "Hm", 80), build_utterance("O", "Hm", 90))
    async with run_app(vault, InsightScreen(store_session(vault, content))) as pilot:
        await wait_until(pilot, "[/] Directed Aggression")
        assert "other topics" in get_screen_text(pilot) and "does not mean no risk" in get_screen_text(pilot)


async def test_history_shows_trends_and_reloads_after_review(vault):
    store_session(
        vault,
        build_session(build_utterance("P", "I have [b] {headaches|Symptom}.")),
        datetime.date(2026, 2, 2),
    )
    session_id = store_session(vault, build_sample_session())
    async with run_app(vault, HistoryScreen(vault.sessions.get_info(session_id).client_id)) as pilot:
        await wait_until(pilot, "not since 2026-02-02")
        assert (
            "★ new" in get_screen_text(pilot) and "insomnia" not in get_screen_text(pilot).split("Quotes")[0]
        )
        await pilot.press("t", "end")
        await wait_until(pilot, "I have [b] headaches.")
        assert "sister" not in get_screen_text(pilot)
        await pilot.press("enter")
        await wait_until(pilot, "Transcript")
        await pilot.press("x", "escape")
        await wait_until(
            pilot, lambda: "Quotes" in get_screen_text(pilot) and "headaches" not in get_screen_text(pilot)
        )
        await click_text(pilot, "▂")
        await wait_until(pilot, "Transcript")
        assert get_selected_text(pilot) == "panic attack"


async def test_empty_history_shows_placeholder(vault):
    async with run_app(vault, HistoryScreen(vault.clients.add("Bo").id)) as pilot:
        await wait_until(pilot, "once a session is analysed")
        await pilot.press("enter", "left", "t")
        assert "Nothing here yet" in get_screen_text(pilot)


async def test_plain_note_supports_edit_finalize_and_addendum(vault):
    session_id = store_session(vault, build_sample_session())
    notes.save_draft(vault, session_id, "Session note")
    async with run_app(vault, NoteScreen(session_id)) as pilot:
        await pilot.press(*"[/]?xE", "ctrl+f")
        await wait_until(pilot, "Finalise the note?")
        await pilot.press("y")
        await wait_until(pilot, "Finalised by Dr. Vogel")
        await pilot.press("z", "ctrl+z", "ctrl+n", *"Rang", "ctrl+s")
        await wait_until(pilot, "ADDENDUM by Dr. Vogel")
    text = notes.load_note_text(vault, session_id)
    assert text.startswith("[/]?xESession note") and text.endswith("\nRang") and "z" not in text


async def test_private_note_is_saved_separately_on_immediate_exit(vault):
    session_id = store_session(vault, build_sample_session())
    async with run_app(vault, NoteScreen(session_id)) as pilot:
        await pilot.press("ctrl+t", *"Hunch")
    assert (notes.load_private_note_text(vault, session_id), notes.load_note_text(vault, session_id)) == (
        "Hunch",
        None,
    )
