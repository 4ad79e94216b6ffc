"""Runs a tiny random model in the real worker. Its sentences all fail the check, so rules replace them."""

import queue
import time

import psutil
import pytest

from engine import api, notes
from engine.core.errors import UserError
from engine.core.session import KeySentence, Session, Utterance
from engine.core.settings import Settings, save_settings
from engine.export.note_blocks import iter_note_blocks
from engine.jobs import JobQueue
from engine.notes.prose import PROSE_DOCUMENT
from engine.prose import loading
from engine.services.note_views import read_note
from models.prose import DEFAULT_MODEL
from tests.support.app_driver import run_app, wait_until
from tests.support.language_model import (  # noqa: F401
    converted_language_model,
    empty_model_store,
    installed_language_model,
)
from tests.support.prose import create_prose
from tests.support.sample_sessions import store_session
from tui.screens.note.screen import NoteScreen

SENTENCES = {
    "I am sleeping four hours a night.": "The client reported sleeping four hours a night.",
    "My job is making me anxious.": "The client said that their job is making them anxious.",
}
SESSION = Session(
    language="en",
    models={"salience": "test"},
    utterances=tuple(
        Utterance(text, role="patient", key_sentences=(KeySentence(0, len(text), "complaint", 0.9),))
        for text in SENTENCES
    ),
)
PROSE = create_prose(DEFAULT_MODEL, SENTENCES)


@pytest.fixture
def session_id(vault):
    session_id = store_session(vault, SESSION)
    vault.clients.set_consent(vault.sessions.get_info(session_id).client_id, True)
    return session_id


def test_only_missing_passages_are_generated(vault, session_id, installed_language_model):
    [(known_text, sentence), (missing_text, _)] = SENTENCES.items()
    stored = create_prose(DEFAULT_MODEL, {known_text: sentence})
    vault.documents.save(session_id, PROSE_DOCUMENT, stored)
    view = read_note(vault, session_id, Settings(), prose=True)
    assert view.prose_error is None and view.structure.model == DEFAULT_MODEL
    assert sentence in view.text and SENTENCES[missing_text] in view.text
    assert vault.documents.load(session_id, PROSE_DOCUMENT) == PROSE


def test_missing_model_leaves_quoted_draft(vault, session_id, empty_model_store):
    view = read_note(vault, session_id, Settings(), prose=True)
    assert "models download --prose" in view.prose_error and "“I am sleeping" in view.text
    with pytest.warns(UserWarning, match="models download --prose"):
        assert api.draft_note(SESSION, prose=True) == api.draft_note(SESSION)


def test_too_little_memory_is_reported_before_loading(installed_language_model, monkeypatch):
    monkeypatch.setenv("CT2_PACKED_GEMM", "1")
    monkeypatch.setattr(loading, "MEMORY_RATIO", 1e9)
    with pytest.raises(UserError, match="GB of free memory"):
        loading.load_language_model(None, "cpu")


def test_killed_job_reports_and_stores_nothing(vault, session_id, installed_language_model):
    updates, existing_children = queue.Queue(), set(psutil.Process().children())
    jobs = JobQueue(vault, Settings, lambda _: None, updates.put)
    jobs.request_prose(session_id)
    jobs.start()
    try:
        assert updates.get(timeout=60).state == "running"
        while not (children := set(psutil.Process().children()) - existing_children):
            time.sleep(0.01)
        children.pop().kill()
        assert "keeps its quotations. The language model stopped" in updates.get(timeout=60).error
    finally:
        jobs.stop()
    assert vault.documents.load(session_id, PROSE_DOCUMENT) is None


def test_signed_note_has_paragraphs_and_model_and_ignores_the_setting(vault, session_id):
    vault.documents.save(session_id, PROSE_DOCUMENT, PROSE)
    composer = notes.load_composer(vault, session_id, signals=True)
    notes.save_draft(
        vault, session_id, notes.compose_note(composer, notes.NoteEdits(notes.load_template("soap")))
    )
    save_settings(Settings(prose=False))
    assert "“I am sleeping" in notes.load_note_text(vault, session_id)
    save_settings(Settings())
    signed = notes.finalize_note(vault, session_id)
    save_settings(Settings(prose=False))
    paragraph = " ".join(f"{sentence} (turn {n})" for n, sentence in enumerate(SENTENCES.values(), 1))
    assert f"SUBJECTIVE\n{paragraph}\n" in notes.load_note_text(vault, session_id)
    assert "SmolLM3-3B" in signed.text
    assert ("paragraph", paragraph, "") in iter_note_blocks(signed, "en")


async def test_open_note_takes_in_prose_while_typing(
    vault, session_id, installed_language_model, monkeypatch
):
    results = queue.Queue()
    monkeypatch.setattr("engine.worker.Worker.write_sentences", lambda *_: results.get(timeout=60))
    async with run_app(vault, NoteScreen(session_id)) as pilot:
        await wait_until(pilot, "Writing prose…")
        await wait_until(pilot, "“I am sleeping")
        await pilot.press("enter", *"Ab")
        results.put(PROSE.sentences)
        await wait_until(pilot, "their job is making them anxious")
        await pilot.press("c", "escape")
        await wait_until(pilot, "prose by HuggingFaceTB/SmolLM3-3B")
        assert "Abc" in pilot.app.screen.note.text
