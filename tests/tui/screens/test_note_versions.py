"""Version history and edit conflicts of notes."""

import random

import pytest
import pyzipper

from engine import notes
from engine.export import ExportOptions, export_bundle
from engine.maintenance.erasure import erase_session
from tests.support.app_driver import get_screen_text, run_app, wait_until
from tests.support.sample_sessions import build_sample_session, store_session
from tui.screens.note.screen import NoteScreen

SAVE_FUNCTIONS = {"note": notes.save_draft, "private-note": notes.save_private_note}


@pytest.fixture
def session_id(vault):
    return store_session(vault, build_sample_session())


def list_version_texts(vault, session_id, kind="note"):
    return [version.text for version in notes.list_versions(vault, session_id, kind)]


@pytest.mark.parametrize("kind", SAVE_FUNCTIONS)
def test_every_saved_text_is_a_version(vault, session_id, kind):
    rng, text, expected = random.Random(0), "", []
    for _ in range(60):
        start, end = sorted(rng.randint(0, len(text)) for _ in range(2))
        text = text[:start] + "".join(rng.choices("ab\nü😀", k=rng.randrange(9))) + text[end:]
        assert not SAVE_FUNCTIONS[kind](vault, session_id, text, base=(expected or [""])[0]).conflict
        if expected[:1] != [text]:
            expected.insert(0, text)
    assert list_version_texts(vault, session_id, kind) == expected


def test_version_stores_only_diff(vault, session_id):
    for length in range(10):
        notes.save_draft(vault, session_id, "word " * 2000 + "x" * length)
    assert (
        max(len(version.data) for version in vault.documents.list_versions(session_id, "note-history")) < 100
    )


@pytest.mark.parametrize("kind", SAVE_FUNCTIONS)
def test_a_conflict_is_reported_and_both_texts_are_stored(vault, session_id, kind):
    save = SAVE_FUNCTIONS[kind]
    save(vault, session_id, "Base")
    assert not save(vault, session_id, "Base, first", base="Base").conflict
    assert save(vault, session_id, "Base, second", base="Base").conflict
    assert notes.has_conflict(vault, session_id, kind)
    assert list_version_texts(vault, session_id, kind) == ["Base, second", "Base, first", "Base"]


def test_earlier_drafts_are_not_exported_and_are_erased_with_the_session(vault, session_id, tmp_path):
    for text in ("Retracted suspicion", "Final wording"):
        notes.save_draft(vault, session_id, text)
    passphrase = export_bundle(
        vault, [session_id], tmp_path / "bundle.zip", ExportOptions(formats=("json", "history"))
    )
    with pyzipper.AESZipFile(tmp_path / "bundle.zip") as bundle:
        content = b"".join(bundle.read(name, passphrase.encode()) for name in bundle.namelist())
    assert b"Final wording" in content and b"Retracted" not in content
    erase_session(vault, session_id)
    assert vault.documents.get(session_id, "note-history") is None


async def test_text_replaced_by_new_draft_is_restorable_after_reopening(vault, session_id):
    notes.save_draft(vault, session_id, "ASSESSMENT\n[b]Improving")
    async with run_app(vault, NoteScreen(session_id)) as pilot:
        await pilot.press("X", "ctrl+d")
        await wait_until(pilot, "DAP:")
        await pilot.press("2")
        await wait_until(pilot, "DATA")
        await pilot.press("escape")
        await wait_until(pilot, lambda: "DATA" in notes.load_note_text(vault, session_id))
        await pilot.app.push_screen(NoteScreen(session_id))
        await pilot.press("ctrl+g")
        await wait_until(pilot, "Preview")
        await pilot.press("down")
        await wait_until(pilot, "[b]Improving")
        await pilot.press("enter")
        await wait_until(
            pilot, lambda: notes.load_note_text(vault, session_id) == "XASSESSMENT\n[b]Improving"
        )
        await wait_until(pilot, "Note, a draft")
        assert "XASSESSMENT" in get_screen_text(pilot)
    assert "DATA" in list_version_texts(vault, session_id)[1]


async def test_the_private_editor_reports_a_conflict_and_restores_the_other_text(vault, session_id):
    async with run_app(vault, NoteScreen(session_id)) as pilot:
        notes.save_private_note(vault, session_id, "Other window")
        await pilot.press("ctrl+t", "X")
        await wait_until(pilot, "also changed")
        await pilot.press("ctrl+g")
        await wait_until(pilot, "Preview")
        await pilot.press("down", "enter")
        await wait_until(pilot, lambda: notes.load_private_note_text(vault, session_id) == "Other window")
    assert list_version_texts(vault, session_id, "private-note") == ["Other window", "X", "Other window"]
    assert list_version_texts(vault, session_id) == []


async def test_edit_of_concurrently_finalized_note_can_become_addendum(vault, session_id):
    for text in ("Early", "Signed"):
        notes.save_draft(vault, session_id, text)
    async with run_app(vault, NoteScreen(session_id)) as pilot:
        notes.finalize_note(vault, session_id)
        await pilot.press("X")
        await wait_until(pilot, "Finalised by")
        await pilot.press("ctrl+g")
        await wait_until(pilot, "Preview")
        await pilot.press("down", "enter")
        await wait_until(pilot, "Sign and add")
        await pilot.press("ctrl+s")
        await wait_until(pilot, "ADDENDUM by")
    assert [addendum.text for addendum in notes.load_note(vault, session_id).addenda] == ["XSigned"]
    assert list_version_texts(vault, session_id) == ["Signed", "XSigned", "Early"]


async def test_finalize_neither_signs_nor_overwrites_concurrent_edit(vault, session_id):
    async with run_app(vault, NoteScreen(session_id)) as pilot:
        notes.save_draft(vault, session_id, "Written elsewhere")
        await pilot.press("ctrl+f")
        await wait_until(pilot, "Finalise the note?")
        await pilot.press("y")
        await wait_until(pilot, "Written elsewhere")
    assert notes.load_note(vault, session_id) == notes.Note(text="Written elsewhere")
