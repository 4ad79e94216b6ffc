import contextlib
import random

import pytest
from msgspec.structs import replace

from engine.core.errors import UserError
from engine.core.risk import list_risk_findings
from engine.core.session import LABELS, Entity, RiskMention, Signal
from engine.review import speakers
from engine.review.navigation import ReviewFilter
from engine.review.state import MAX_UTTERANCE_CHARS, InapplicableActionError, ReviewState
from engine.review.utterance_versions import list_earlier_versions
from tests.support.sample_sessions import (
    build_sample_session,
    build_session,
    build_utterance,
    describe_entities,
    store_session,
)


@pytest.fixture
def review(vault):
    return ReviewState(vault, store_session(vault, build_sample_session()))


def move_cursor_to(review, words, index=None):
    index = index or next(n for n, u in enumerate(review.utterances) if words in u.text)
    review.cursor.move_to(index, review.utterances[index].text.index(words))


def get_selected_text(review):
    return review.cursor.utterance.text[slice(*review.cursor.selection.span)]


def load_utterances(review):
    return list(review.edit_history.vault.sessions.load(review.edit_history.session_id).utterances)


def build_analysis_response(batch):
    """Return an analysis that tags the first word of each utterance as a Person."""
    fields = {"signal": Signal("Stress", {"Stress": 0.9})}
    return build_session(
        *(
            replace(u, entities=(Entity(0, len(u.text.split()[0]), "Person"),), **fields)
            for u in batch.utterances
        )
    )


def run_pending_analysis(review):
    while batch := review.edit_history.build_analysis_batch():
        review.edit_history.apply_analysis(batch, build_analysis_response(batch))


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda r: r.review_entity("accepted"), ("panic attack", "Symptom", "present", "accepted")),
        (lambda r: r.review_entity("rejected"), ("panic attack", "Symptom", "present", "rejected")),
        (lambda r: r.set_label("Trigger"), ("panic attack", "Trigger", "present", "accepted")),
        (lambda r: r.cycle_status(), ("panic attack", "Symptom", "denied", "accepted")),
        (lambda r: r.resize_selection(start=-1), ("a panic attack", "Symptom", "present", "accepted")),
        (lambda r: r.resize_selection(end=-1), ("panic", "Symptom", "present", "accepted")),
    ],
)
def test_edited_entity_is_saved_as_reviewed(review, edit, expected):
    move_cursor_to(review, "attack")
    edit(review)
    assert describe_entities(load_utterances(review)[1])[0] == expected
    assert review.count_entities("open") == 8


def test_selected_words_become_an_entity(review):
    move_cursor_to(review, "breathing")
    review.resize_selection(end=1)
    review.set_label("Coping_Mechanism")
    assert describe_entities(load_utterances(review)[3])[-1] == (
        "breathing exercise",
        "Coping_Mechanism",
        "present",
        "accepted",
    )


def test_resize_cannot_overlap_an_accepted_entity(vault):
    review = ReviewState(
        vault,
        store_session(
            vault, build_session(build_utterance("P", "{a|Symptom} {b|Person} {c|Person|present|accepted}"))
        ),
    )
    review.resize_selection(end=1)
    with pytest.raises(InapplicableActionError):
        review.resize_selection(end=1)
    assert [words for words, *_ in describe_entities(load_utterances(review)[0])] == ["a b", "c"]


def test_bulk_review_preserves_statuses_and_rejections(vault):
    text = "{Pain|Trigger}, no {pain|Symptom|denied}, a {pain|Symptom|present|rejected}, {pains|Symptom}"
    review = ReviewState(
        vault,
        store_session(
            vault, build_session(build_utterance("P", text), build_utterance("P", "her {PAIN|Emotion|other}"))
        ),
    )
    review.set_label("Symptom")
    assert review.review_matching_entities("accepted") == 2
    assert [tag[1:] for u in load_utterances(review) for tag in describe_entities(u)] == [
        ("Symptom", "present", "accepted"),
        ("Symptom", "denied", "accepted"),
        ("Symptom", "present", "rejected"),
        ("Symptom", "present", "open"),
        ("Symptom", "other", "accepted"),
    ]


def test_entity_navigation_wraps_in_both_directions(review):
    move_cursor_to(review, "call a friend")
    review.cursor.move_to_next_entity()
    assert get_selected_text(review) == "sleep"
    review.cursor.move_to_next_entity(-1)
    review.cursor.move_to_next_entity(-1)
    assert get_selected_text(review) == "wish I would not wake up"


def test_confidence_order_visits_each_entity_once(review):
    review.cursor.set_order(sort_by_confidence=True)
    confidences = []
    for _ in range(9):
        confidences.append(review.cursor.entity.confidence)
        review.cursor.move_to_next_entity()
    assert confidences == sorted(e.confidence for u in review.utterances for e in u.entities)


def test_the_filter_limits_turns_and_entities(review):
    assert review.cursor.set_filter(ReviewFilter("Symptom", "patient", "open"))
    assert list(review.cursor.visible_indices) == [1, 3, 6]
    while True:
        review.review_entity("accepted")
        if not review.cursor.move_to_next_entity():
            break
    assert (review.count_entities("accepted"), review.count_entities("accepted", "Symptom")) == (4, 4)
    assert not review.cursor.set_filter(ReviewFilter(review="rejected"))


def test_uncertain_speakers_and_words_are_visited_until_confirmed(review):
    assert review.cursor.move_to_next_uncertain() and get_selected_text(review) == "Friday"
    review.correct_text(review.cursor.utterance.text)
    assert review.cursor.move_to_next_uncertain() and get_selected_text(review) == "Mm-hm"
    review.assign_speaker("patient")
    assert not review.cursor.move_to_next_uncertain()
    assert review.edit_history.build_analysis_batch() is None


def test_analysis_replaces_open_entities_and_keeps_concurrent_reviews(review):
    move_cursor_to(review, "panic attack")
    review.correct_text("Bad. I had a panic attack on the train to work.")
    assert review.cursor.utterance.signal is None
    batch = review.edit_history.build_analysis_batch()
    move_cursor_to(review, "train")
    review.review_entity("rejected")
    review.edit_history.apply_analysis(batch, build_analysis_response(batch))
    assert [(words, state) for words, _, _, state in describe_entities(load_utterances(review)[1])] == [
        ("Bad.", "open"),
        ("train to work", "rejected"),
    ]
    assert load_utterances(review)[1].signal.label == "Stress"
    assert load_utterances(review)[0] == build_sample_session().utterances[0]  # it was sent only as context


def test_role_correction_adds_a_risk_finding_once(review):
    def detect_risk(batch):
        mentions = (RiskMention(0, 3, 7, "suicide", "disclosed", 0.9),)
        text = review.utterances[3].text
        return build_session(
            *(replace(u, risk_mentions=mentions * (u.text == text)) for u in batch.utterances)
        )

    for role in ("therapist", "patient"):
        review.cursor.move_to(3, 0)
        review.assign_speaker(role)
        batch = review.edit_history.build_analysis_batch()
        review.edit_history.apply_analysis(batch, detect_risk(batch))
        findings = list_risk_findings(load_utterances(review))
        assert [(f.topic, f.review, f.utterances) for f in findings] == [("suicide", "open", [3])]
    while review.edit_history.undo():
        pass
    assert [u.role for u in load_utterances(review)] == [u.role for u in build_sample_session().utterances]


def test_stale_analysis_is_discarded(review):
    review.correct_text("First try")
    batch = review.edit_history.build_analysis_batch()
    review.correct_text("Second attempt")
    review.edit_history.apply_analysis(batch, build_analysis_response(batch))
    assert load_utterances(review)[0].entities == () and review.edit_history.is_analysis_pending(
        review.utterances[0]
    )


def test_pending_analysis_resumes_after_reopening(vault, review):
    review.correct_text("Something else")
    reopened = ReviewState(vault, review.edit_history.session_id)
    assert reopened.edit_history.build_analysis_batch().utterances[0].text == "Something else"
    run_pending_analysis(reopened)
    assert ReviewState(vault, review.edit_history.session_id).edit_history.build_analysis_batch() is None


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_round_trip_through_undo_and_redo(review, seed):
    rng = random.Random(seed)
    edits = [
        lambda: review.review_entity(rng.choice(["accepted", "rejected"])),
        lambda: review.review_matching_entities("accepted"),
        lambda: review.set_label(rng.choice(LABELS)),
        lambda: review.resize_selection(start=rng.randint(-1, 1), end=rng.randint(-1, 1)),
        lambda: review.correct_text(f"{rng.random()} {review.cursor.utterance.text[3:]}"),
        lambda: review.assign_speaker(rng.choice(["therapist", "patient"])),
        lambda: run_pending_analysis(review),
        *(
            review.cycle_status,
            review.split_utterance,
            review.join_utterances,
            review.swap_roles,
            review.undo,
            review.redo,
        ),
    ]
    for _ in range(50):
        review.cursor.move_to(rng.randrange(len(review.utterances)), rng.randrange(60))
        with contextlib.suppress(InapplicableActionError):
            rng.choice(edits)()
    while review.redo():
        pass
    end = list(review.utterances)
    assert load_utterances(review) == end
    assert review.count_entities("open") == sum(e.review == "open" for u in end for e in u.entities)
    while review.undo():
        pass
    assert [(u.text, u.role, u.words) for u in load_utterances(review)] == [
        (u.text, u.role, u.words) for u in build_sample_session().utterances
    ]
    assert review.count_entities("accepted") == review.count_entities("rejected") == 0
    while review.redo():
        pass
    assert load_utterances(review) == end


def test_role_change_reassigns_the_speaker_and_clears_the_signal(review):
    move_cursor_to(review, "Some nights")
    review.assign_speaker("therapist")
    turn = load_utterances(review)[6]
    assert (turn.role, turn.speaker, turn.role_confidence, turn.signal) == ("therapist", "A", None, None)
    assert review.edit_history.is_analysis_pending(turn)


def test_suggestion_does_not_override_a_manual_assignment(review):
    uncertain = review.utterances[4]
    suggestions = [
        speakers.SpeakerSuggestion(4, uncertain, replace(uncertain, role="therapist", speaker="A"))
    ]
    move_cursor_to(review, "Mm-hm")
    review.assign_speaker("patient")
    review.apply_suggestions(suggestions)
    assert load_utterances(review)[4].role == "patient"
    review.undo()
    review.apply_suggestions(suggestions)
    assert load_utterances(review)[4].role == "therapist"


def test_earlier_versions_are_tracked_across_splits_joins_and_reanalysis(vault, review):
    def list_earlier_texts(index):
        history = vault.sessions.list_revisions(review.edit_history.session_id)
        return [
            [u.text for u in v.utterances]
            for v in list_earlier_versions(load_utterances(review), index, history)
        ]

    move_cursor_to(review, "That shook")
    review.correct_text("That shocked you.")
    move_cursor_to(review, "I had")
    review.split_utterance()
    review.cursor.move_to(0)
    review.join_utterances()
    review.set_label("Person")
    assert list_earlier_texts(2) == [["That shook you."]]
    assert list_earlier_texts(1) == [[build_sample_session().utterances[1].text]]
    assert list_earlier_texts(3) == []
    vault.sessions.store_analysis(
        review.edit_history.session_id, build_session(build_utterance("T", "Hi", 0), *load_utterances(review))
    )
    assert list_earlier_texts(3) == [["That shook you."]]


def test_disabled_signals_hide_and_reject_the_emotion_label(vault):
    review = ReviewState(vault, store_session(vault, build_sample_session()), signals=False)
    move_cursor_to(review, "frightened")
    assert review.cursor.entity is None and review.count_entities("open") == 8
    with pytest.raises(UserError):
        review.set_label("Emotion")


def test_concurrently_modified_session_is_reloaded_not_overwritten(vault, review):
    other = ReviewState(vault, review.edit_history.session_id)
    other.join_utterances()
    other.correct_text("Changed elsewhere")
    with pytest.raises(UserError, match="reloaded"):
        review.correct_text("Changed here")
    assert review.utterances[0].text == load_utterances(review)[0].text == "Changed elsewhere"
    assert len(review.cursor.visible_indices) == 6


def test_corrected_text_is_sanitized_and_length_limited(review):
    review.correct_text("a\x1b[31m\u202e\nb")
    assert load_utterances(review)[0].text == "a[31m b"
    with pytest.raises(UserError, match="Split"):
        review.correct_text("x" * (MAX_UTTERANCE_CHARS + 1))


def test_role_swap_records_an_earlier_version_per_utterance(vault, review):
    review.swap_roles()
    history = vault.sessions.list_revisions(review.edit_history.session_id)
    assert [u.role for u in load_utterances(review)[:2]] == ["patient", "therapist"]
    assert [v.utterances for v in list_earlier_versions(load_utterances(review), 2, history)] == [
        (build_sample_session().utterances[2],)
    ]
