"""The outline of a structured note, driven by keyboard."""

import errno
from unittest.mock import MagicMock

import numpy as np

from engine import notes
from engine.core.settings import load_settings
from engine.notes.anchors import Passage
from tests.support.app_driver import get_screen_text, run_app, wait_until
from tests.support.fake_playback import configure_realtime_device, generate_tone_blocks, requires_alsa
from tests.support.review_items import build_item_session
from tests.support.sample_sessions import build_sample_session, store_session
from tui.screens.note import layout
from tui.screens.note.passages import list_time_ranges
from tui.screens.note.screen import NoteScreen


async def test_outline_is_not_drawn_before_its_width_is_known(vault, monkeypatch):
    monkeypatch.setattr(layout, "render_row", render_row := MagicMock(wraps=layout.render_row))
    async with run_app(vault, NoteScreen(store_session(vault, build_item_session()))) as pilot:
        await wait_until(pilot, "[b]tablets")
    assert min(call.args[1] for call in render_row.call_args_list) > 0


async def test_edits_survive_the_review_and_a_new_template_and_are_signed(vault):
    session_id = store_session(vault, build_item_session())
    async with run_app(vault, NoteScreen(session_id)) as pilot:
        text = get_screen_text(pilot)
        assert "Unread risk findings: 2" in text and "[b]tablets" in text
        await pilot.press("space")
        await wait_until(pilot, "Client: The insomnia is worse.")
        await pilot.press("space", "tab", "e", *" [/]", "enter", "tab", "x", "down", "up", "x", "u")
        assert notes.get_note_state(vault, session_id) == "draft"
        await pilot.press("ctrl+f")
        await wait_until(pilot, "A risk finding is unread")
        await pilot.press("y")
        await wait_until(pilot, "Risk finding")
        await pilot.press("a", "x", "y", "a", "n")
        await wait_until(pilot, "Medication: sertraline 50 mg")
        await pilot.press("ctrl+d")
        await wait_until(pilot, "DAP:")
        await pilot.press("2")
        await wait_until(pilot, "DATA")
        await pilot.press("ctrl+f")
        await wait_until(pilot, "The assessment is still empty")
        await pilot.press("enter")
        await wait_until(pilot, "when done")
        await pilot.press(*"Ex?", "ctrl+f")
        await wait_until(pilot, "Finalise the note?")
        await pilot.press("enter")
        await wait_until(pilot, "Finalised by Dr. Vogel")
        await pilot.press("x", "u", "ctrl+n", *"Ok", "ctrl+s")
        await wait_until(pilot, "ADDENDUM by Dr. Vogel")
        await pilot.press("E")
        await wait_until(pilot, "The note alone")
    state, texts = notes.load_section_texts(vault, session_id)
    assert (state, texts["assessment"], load_settings().note_template) == ("signed", "Ex?", "dap")
    assert "most nights.” [/]" in texts["data"] and "PHQ-9" not in texts["data"]
    assert "Suicide" in texts["risk"] and "Self-harm" not in texts["risk"]


async def test_typing_is_saved_on_exit_and_a_failed_save_needs_confirmation(vault, monkeypatch):
    def raise_disk_full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    session_id = store_session(vault, build_sample_session())
    async with run_app(vault, NoteScreen(session_id)) as pilot:
        await pilot.press("w", "escape")
        assert notes.get_note_state(vault, session_id) == "none"
        with monkeypatch.context() as patch:
            patch.setattr(vault.documents, "put", raise_disk_full)
            await pilot.press("w", "X", "escape", "escape")
            await wait_until(pilot, "lose what you last typed")
        await pilot.press("n")
        await wait_until(pilot, lambda: isinstance(pilot.app.screen, NoteScreen))
        await pilot.press("w", "Y", "ctrl+t", "Z")
    assert notes.load_section_texts(vault, session_id).texts["risk"] == "XY"
    assert notes.load_private_note_text(vault, session_id) == "Z"


def test_distant_passages_play_as_separate_ranges():
    utterances = build_sample_session().utterances
    ranges = list_time_ranges(utterances, [Passage(6, 0, 11), Passage(5, 0, 32), Passage(0, 4, 12)])
    assert np.allclose(ranges, [(1.2, 2.4), (33.8, 46.0)])


@requires_alsa
async def test_playback_stops_after_the_cited_words(vault, tmp_path, monkeypatch):
    configure_realtime_device(tmp_path, monkeypatch)
    session_id = store_session(vault, build_item_session())
    vault.audio.store(session_id, generate_tone_blocks(40))
    async with run_app(vault, NoteScreen(session_id)) as pilot:
        await pilot.press("down", "p")
        await wait_until(pilot, "▶ playing")
        await wait_until(pilot, lambda: "▶ playing" not in get_screen_text(pilot), 15)
        assert not pilot.app._notifications
