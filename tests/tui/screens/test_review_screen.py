"""The review screen, driven by keyboard and mouse."""

import errno

import pytest

from engine.core.session import Entity, Session, Utterance
from engine.core.settings import Settings, save_settings
from tests.support.app_driver import get_screen_text, run_app, wait_until
from tests.support.fake_playback import (
    configure_file_device,
    configure_realtime_device,
    generate_tone_blocks,
    requires_alsa,
)
from tests.support.review_driver import click_text, get_selected_text, get_styled_text
from tests.support.sample_sessions import (
    build_sample_session,
    build_session,
    build_utterance,
    describe_entities,
    store_session,
)
from tui.screens.review.screen import ReviewScreen
from tui.widgets.transcript import Transcript


async def test_keyboard_decisions_are_saved_logged_and_undoable(vault):
    session_id = store_session(vault, build_sample_session())
    async with run_app(vault, ReviewScreen(session_id)) as pilot:
        assert "9 of 9 tags open" in get_screen_text(pilot) and "7 s of silence" in get_screen_text(pilot)
        await pilot.press("x", "a", "6", "s", "shift+left", "space", "a", "u")
        assert "Undone: accepting a tag" in get_screen_text(
            pilot
        ) and "‹denied Life event ✓›" in get_screen_text(pilot)
        assert describe_entities(vault.sessions.load(session_id).utterances[1]) == [
            ("panic attack", "Symptom", "present", "accepted"),
            ("train to", "Life_Event", "denied", "accepted"),
            ("frightened", "Emotion", "present", "open"),
        ]
        await pilot.press("U", "space", *"AAAXA")
        assert "No tag is open" in get_screen_text(pilot)
    assert vault.sessions.get_info(session_id).open_entities == 0
    details = [entry.detail or entry.action for entry in vault.list_audit_entries(session_id)]
    assert details[1:8] == ["view", "reject", "accept", "relabel", "status", "span", "accept"]


async def test_a_tag_is_marked_as_past(vault):
    session_id = store_session(vault, build_sample_session())
    async with run_app(vault, ReviewScreen(session_id)) as pilot:
        await pilot.press("space", "P")
        assert "‹past Symptom ✓›" in get_screen_text(pilot)
    (digest,) = vault.sessions.load_digests([session_id])
    assert [key.text for key, _ in digest.mention_counts if key.status == "past"] == ["panic attack"]


async def test_a_missed_entity_is_added_with_mouse_and_keys(vault):
    session_id = store_session(vault, build_sample_session())
    async with run_app(vault, ReviewScreen(session_id)) as pilot:
        await click_text(pilot, "reathing")
        await pilot.press("a")
        assert "There is no tag here" in get_screen_text(pilot)
        await pilot.press("shift+right", "l", "5")
    added_entity = describe_entities(vault.sessions.load(session_id).utterances[3])[-1]
    assert added_entity == ("breathing exercise", "Coping_Mechanism", "present", "accepted")


async def test_filter_and_confidence_order_apply_to_transcript(vault):
    async with run_app(vault, ReviewScreen(store_session(vault, build_sample_session()))) as pilot:
        await pilot.press("f", "down", "right", "down", "down", "enter", "o")
        assert "Only: Symptom, Client · least certain first" in get_screen_text(
            pilot
        ) and "Therapist" not in get_screen_text(pilot)
        assert get_selected_text(pilot) == "wish I would not wake up"
        await pilot.press("f", "f")
        assert "Therapist" in get_screen_text(pilot)


async def test_corrected_utterance_is_reanalyzed_and_retains_decisions_and_original(vault):
    utterance = build_utterance(
        "P", "My {sister|Person|present|rejected} knows that I had a picnic", 1, signal="Normal"
    )
    session_id = store_session(vault, build_session(utterance))
    async with run_app(vault, ReviewScreen(session_id)) as pilot:
        await pilot.press("end", "e", *["backspace"] * 6, *"panic attack.", "enter")
        assert "to be analysed again" in get_screen_text(pilot)
        await pilot.press("w")
        await wait_until(pilot, "until a correction by Dr. Vogel")
        assert "I had a picnic" in get_screen_text(pilot)
        await pilot.press("escape")
        await wait_until(
            pilot, lambda: vault.sessions.load(session_id).utterances[0].signal, timeout_seconds=60
        )
        entity_tuples = describe_entities(vault.sessions.load(session_id).utterances[0])
        assert entity_tuples[0] == ("sister", "Person", "present", "rejected")
        assert any("panic" in words and state == "open" for words, _, _, state in entity_tuples)
        await pilot.press("u")
    assert vault.sessions.load(session_id).utterances == (utterance,)


async def test_split_join_and_speaker_edits_work_without_models(vault, tmp_path, monkeypatch):
    monkeypatch.setenv("THERAPY_TUI_MODELS", str(tmp_path))
    session_id = store_session(
        vault, build_session(build_utterance("T", "Why? Work.", 1), build_utterance("P", "Mostly.", 3))
    )

    def load_roles_and_texts():
        return [(utterance.role, utterance.text) for utterance in vault.sessions.load(session_id).utterances]

    async with run_app(vault, ReviewScreen(session_id)) as pilot:
        await pilot.press("right", "c", "r", "j")
        assert load_roles_and_texts() == [("therapist", "Why?"), ("patient", "Work. Mostly.")]
        await pilot.press("R", "v", "3")
        assert load_roles_and_texts() == [("patient", "Why?"), ("other", "Work. Mostly.")]
        await wait_until(
            pilot, lambda: any("changes are saved" in n.message for n in pilot.app._notifications), 60
        )


async def test_markup_and_unicode_render_literally_with_correct_entity_spans(vault):
    text = "[laughs] [/] [@click=app.quit]x \x1b[31m 👩‍👩‍👧 cafe\u0301 \u202e שלום 不安 ok"
    words = ["[laughs]", "👩‍👩‍👧", "cafe\u0301", "שלום", "不安"]
    entities = tuple(Entity(text.index(word), text.index(word) + len(word), "Symptom") for word in words)
    content = build_session(Utterance(text, role="patient", entities=entities), warnings=("[bold]gap",))
    async with run_app(vault, ReviewScreen(store_session(vault, content, name="[red]Al"))) as pilot:
        screen_text = get_screen_text(pilot)
        assert all(part in screen_text for part in ("[/] [@click=app.quit]x", "[31m", "[red]Al", "[bold]gap"))
        assert "\x1b" not in screen_text and "\u202e" not in screen_text
        assert get_styled_text(pilot, "underline") == words
        await click_text(pilot, "ok")
        assert get_selected_text(pilot) == "ok"


async def test_utterance_of_5000_words_scrolls_by_rows_to_entity(vault):
    text = " ".join(f"w{n}" for n in range(5000)).replace("w4000 ", "{w4000|Symptom} ")
    async with run_app(
        vault, ReviewScreen(store_session(vault, build_session(build_utterance("P", text, 0))))
    ) as pilot:
        assert get_styled_text(pilot, "reverse") == ["w4000"]
        await pilot.press("down", "up")
        assert get_selected_text(pilot) == "w4000"
        await pilot.press("pagedown")
        assert 4050 < int(get_styled_text(pilot, "reverse")[0][1:]) < 4200
        await pilot.press("end")
        assert get_styled_text(pilot, "reverse") == ["w4999"]
        await pilot.resize_terminal(120, 36)
        assert get_styled_text(pilot, "reverse") == ["w4999"]


async def test_long_session_opens_at_index_and_lays_out_only_visible_rows(vault):
    content = build_session(*(Utterance(f"Turn {n}.", role="patient") for n in range(10_000)))
    async with run_app(vault, ReviewScreen(store_session(vault, content), 7000)) as pilot:
        assert "Turn 7000." in get_screen_text(pilot)
        assert len(pilot.app.screen.transcript._row_layout._wrap_cache) < 100


async def test_full_disk_shows_error_and_retains_input(vault, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    async with run_app(vault, ReviewScreen(store_session(vault, build_sample_session()))) as pilot:
        monkeypatch.setattr(vault.sessions, "apply_change", raise_disk_full)
        await pilot.press("a")
        await wait_until(pilot, "The disk is full")
        assert pilot.app.screen.cursor.entity.review == "open"
        await pilot.press("e", "y", "enter")
        assert "sleepy" in get_screen_text(pilot) and "enter save" in get_screen_text(pilot)


async def test_disabling_signals_hides_signals_and_emotion_label(vault):
    save_settings(Settings(signals=False))
    session_id = store_session(vault, build_sample_session())
    async with run_app(vault, ReviewScreen(session_id), size=(120, 36)) as pilot:
        await pilot.press("3")
        assert "Emotion" not in get_screen_text(pilot) and "wording relates to" not in get_screen_text(pilot)
        await pilot.press("i")
        await wait_until(pilot, "Signals are switched off")
        assert "suicide" not in get_screen_text(pilot)
    assert vault.sessions.list_revisions(session_id) == []


@pytest.mark.parametrize("session_exists", [True, False])
async def test_empty_or_erased_session_shows_message_and_ignores_keys(vault, session_exists):
    session_id = (
        store_session(vault, Session(warnings=("No speech was found.",))) if session_exists else "0" * 16
    )
    async with run_app(vault, ReviewScreen(session_id)) as pilot:
        await pilot.press("a", "down", "right", "end", "pagedown", "e", "p", "u", "1")
        assert ("No speech was found." if session_exists else "session") in get_screen_text(pilot)
        assert pilot.app.screen.is_loaded == session_exists


@requires_alsa
async def test_playback_starts_at_cursor_and_tracks_words(vault, tmp_path, monkeypatch):
    configure_realtime_device(tmp_path, monkeypatch)
    async with run_app(
        vault, ReviewScreen(store_session(vault, build_sample_session(), audio=generate_tone_blocks(20)), 1)
    ) as pilot:
        await pilot.press("plus", "p")
        assert "▶ 00:05 at 1.25×" in get_screen_text(pilot)
        await wait_until(pilot, lambda: get_selected_text(pilot) == "train to work")
        await pilot.press("p")
        assert "▶" not in get_screen_text(pilot)


@requires_alsa
async def test_missing_audio_and_missing_output_device_show_errors(vault, tmp_path, monkeypatch):
    configure_file_device(tmp_path, monkeypatch, None)
    async with run_app(vault, ReviewScreen(store_session(vault, build_sample_session()))) as pilot:
        await pilot.press("p")
        assert "no audio" in get_screen_text(pilot)
        await pilot.app.push_screen(
            ReviewScreen(store_session(vault, build_sample_session(), audio=generate_tone_blocks(3)))
        )
        await pilot.press("p")
        await wait_until(pilot, "Sound could not be played")


async def test_first_frame_is_wrapped_and_scrolled_to_cursor(vault, monkeypatch):
    first_rows, original_render_line = {}, Transcript.render_line

    def record_rendered_line(self, y):
        first_rows.setdefault(y, (strip := original_render_line(self, y)).text)
        return strip

    monkeypatch.setattr(Transcript, "render_line", record_rendered_line)
    text = "word " * 600 + "{here|Symptom} " + " ".join(f"w{n}" for n in range(30))
    async with run_app(vault, ReviewScreen(store_session(vault, build_session(build_utterance("P", text))))):
        assert all(f"w{n} " in " ".join(first_rows.values()) for n in range(30))


async def test_untimed_utterances_show_numbers_cited_by_notes(vault):
    async with run_app(
        vault,
        ReviewScreen(
            store_session(vault, build_session(build_utterance("T", "Why?"), build_utterance("P", "Work.")))
        ),
    ) as pilot:
        await wait_until(pilot, "#2 Client")


async def test_edit_is_reanalyzed_in_any_session_language(vault, monkeypatch):
    review_screen = ReviewScreen(
        store_session(vault, build_session(build_utterance("T", "Pourquoi?"), language="fr"))
    )
    async with run_app(vault, review_screen) as pilot:
        monkeypatch.setattr(
            pilot.app.jobs.text_worker, "analyze_text", lambda utterances, options: utterances
        )
        await pilot.press("r")
        await wait_until(
            pilot,
            lambda: (
                "Client" in get_screen_text(pilot) and "to be analysed again" not in get_screen_text(pilot)
            ),
        )
