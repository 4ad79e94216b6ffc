"""Two windows that review one session."""

import pytest

from engine.core.errors import UserError
from engine.core.session import Session, Utterance
from engine.review.edit_history import StaleSessionError
from engine.review.state import ReviewState
from tests.support.sample_sessions import store_session


def open_two_reviews(vault, *texts):
    session_id = store_session(
        vault, Session(utterances=tuple(Utterance(text, role="patient") for text in texts))
    )
    return ReviewState(vault, session_id), ReviewState(vault, session_id)


def load_texts(review):
    return [
        item.text
        for item in review.edit_history.vault.sessions.load(review.edit_history.session_id).utterances
    ]


def test_an_edit_is_not_applied_to_an_identical_turn_that_moved_to_its_index(vault):
    first, second = open_two_reviews(vault, "One", "Yes", "Yes")
    first.correct_text("")
    second.cursor.move_to(1)
    with pytest.raises(StaleSessionError):
        second.correct_text("No")
    assert load_texts(first) == ["Yes", "Yes"]


def test_undoing_a_removal_does_not_insert_at_a_stale_index(vault):
    first, _ = open_two_reviews(vault, "One", "Two", "Three")
    first.cursor.move_to(1)
    first.correct_text("")
    ReviewState(vault, first.edit_history.session_id).correct_text("")
    with pytest.raises(StaleSessionError):
        first.undo()
    assert load_texts(first) == ["Three"]


def test_a_retried_correction_follows_its_turn(vault):
    first, second = open_two_reviews(vault, "One", "Two", "Three")
    second.cursor.move_to(1)
    save_correction = second.prepare_correction()
    first.correct_text("")
    with pytest.raises(StaleSessionError):
        save_correction("Corrected")
    save_correction("Corrected")
    assert load_texts(first) == ["Corrected", "Three"]


def test_a_retried_correction_does_not_overwrite_another_correction(vault):
    first, second = open_two_reviews(vault, "One", "Two")
    save_correction = second.prepare_correction()
    first.correct_text("First")
    with pytest.raises(StaleSessionError):
        save_correction("Second")
    with pytest.raises(UserError, match="another window"):
        save_correction("Second")
    assert load_texts(first) == ["First", "Two"]


def test_a_stale_window_does_not_drop_pending_analysis(vault):
    first, second = open_two_reviews(vault, "One", "Two")
    first.correct_text("First")
    with pytest.raises(StaleSessionError):
        second.correct_text("Second")
    edit_history = ReviewState(vault, first.edit_history.session_id).edit_history
    assert edit_history.is_analysis_pending(edit_history.utterances[0])
