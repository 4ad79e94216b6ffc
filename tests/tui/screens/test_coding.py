"""Coding by keyboard, and the `codes` commands."""

import json

from typer.testing import CliRunner

from engine.services.codes import set_codes
from tests.support.app_driver import PASSPHRASE, get_screen_text, run_app, wait_until
from tests.support.sample_codes import build_coding_session, store_coding_session
from tests.support.sample_sessions import store_session
from tui.cli import app
from tui.screens.review.screen import ReviewScreen


async def open_coding_screen(pilot, choice_key):
    await pilot.press("C")
    await wait_until(pilot, "Who is coding?")
    await pilot.press(choice_key)


async def test_second_rater_codes_blind_and_disagreements_are_settled(vault, tmp_path):
    session_id = store_coding_session(vault, tmp_path)
    set_codes(vault, session_id, "Technique", 1, {1: "Advice", 3: "Advice"})
    async with run_app(vault, ReviewScreen(session_id)) as pilot:
        await open_coding_screen(pilot, "2")
        await wait_until(pilot, "turns rated: 0")
        assert "Technique: Advice" not in get_screen_text(pilot)
        await pilot.press("e", "equals_sign", "w", "space", "e", "u", "a")
        await wait_until(pilot, "Withdrawal “Anna Berg is not the topic.")
        await pilot.press("f")
        await wait_until(pilot, "What have you finished?")
        await pilot.press("1")
        await wait_until(pilot, "finished: 6")
        await pilot.press("escape")
        await open_coding_screen(pilot, "4")
        await wait_until(pilot, "disagreements: 1")
        assert "a Advice   s Exploration" in get_screen_text(pilot)
        await pilot.press("s")
        await wait_until(pilot, "Technique: Exploration · Final codes")
        assert "× Technique: Advice · Rater 1" in get_screen_text(pilot)
        await pilot.press("A")  # "a" accepts in this view
        await wait_until(pilot, "Technique: Advice · Final codes")
        await pilot.press("g")
        await wait_until(pilot, "Raters 1 and 2", timeout_seconds=90)
    ratings = vault.sessions.load(session_id).utterances[0].ratings
    assert [(r.rater, r.code) for r in ratings] == [(0, "Advice"), (1, "Advice"), (2, "Exploration")]


async def test_behavior_is_corrected_without_a_codebook_and_the_review_reloads(vault):
    session_id = store_session(vault, build_coding_session())
    async with run_app(vault, review_screen := ReviewScreen(session_id)) as pilot:
        await pilot.press("C")
        await wait_until(pilot, "≈ Question")
        await pilot.press("l")
        await wait_until(pilot, "What is this turn?")
        await pilot.press("2")
        await wait_until(pilot, "✓ Reflection")
        await pilot.press("escape")
        await wait_until(pilot, lambda: review_screen.review.utterances[0].behaviour == "reflection")
    assert vault.sessions.load(session_id).utterances[0].given_labels == ("behaviour",)


def test_commands_load_a_codebook_and_print_agreement(vault, tmp_path):
    session_id = store_coding_session(vault, tmp_path)
    for rater in (1, 3):
        set_codes(vault, session_id, "Technique", rater, {1: "Exploration", 3: "Advice"})
    (tmp_path / "secret").write_text(PASSPHRASE)

    def run_codes(*arguments):
        arguments = ["codes", *arguments, "--passphrase-file", str(tmp_path / "secret")]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    assert "Confrontation" in run_codes("load", str(tmp_path / "codebook.csv"))
    assert json.loads(run_codes("list", "--json"))["schemes"][1]["unit"] == "span"
    assert json.loads(run_codes("agreement", "--raters", "1", "3", "--json"))[0]["kappa"] == 1
    assert run_codes("agreement", "--raters", "1", "3").splitlines()[1].split() == [
        "Technique",
        "2",
        "0",
        "1.00",
        "1.00",
    ]
