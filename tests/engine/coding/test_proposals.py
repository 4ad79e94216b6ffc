"""Proposals from the real encoder and classifier, in the worker."""

from itertools import product

import pytest

from engine.core.errors import UserError
from engine.core.ratings import get_codes
from engine.core.session import FINAL_RATER
from engine.services.code_proposals import propose_missing_codes
from engine.services.codes import set_codes
from tests.support.sample_codes import apply_code, open_coding, store_coding_session
from tests.support.sample_sessions import build_session, build_utterance, store_session

TOPICS = ["work", "sleep", "your sister", "money", "the flat"]


def store_rated_session(vault, topics):
    rows = [
        row
        for topic, variant in product(topics, (0, 1))
        for row in [
            (
                "T",
                ["How do you feel about {}?", "What is hard about {}?"][variant].format(topic),
                "Exploration",
            ),
            ("P", f"I don't want to talk about {topic}.", "Withdrawal"),
            ("T", ["You should plan {}.", "Try to make notes on {}."][variant].format(topic), "Advice"),
            ("P", f"Yes, that is a good idea for {topic}.", None),
        ]
    ]
    session_id = store_session(vault, build_session(*(build_utterance(role, text) for role, text, _ in rows)))
    state = open_coding(vault, session_id, 1)
    for index, (_, _, code) in enumerate(rows):
        if code:
            apply_code(state, index, code)
    state.finish(whole_session=True)
    return session_id


def test_proposals_are_learnt_from_final_codes_and_shown_least_certain_first(vault, tmp_path):
    barely_rated_id = store_coding_session(vault, tmp_path)
    with pytest.raises(UserError, match="too little to learn from"):
        propose_missing_codes(vault, None, "cpu")
    rated_id = store_rated_session(vault, TOPICS)
    set_codes(vault, barely_rated_id, "Technique", 1, {1: "Exploration"})  # must not spoil the kappa
    rows = [
        ("T", "How do you feel about school?"),
        ("P", "Good idea. I don't want to talk about school."),
        ("T", "You should try a walk."),
    ]
    session_id = store_session(vault, build_session(*(build_utterance(*row) for row in rows)))
    reports, outcomes = propose_missing_codes(vault, [rated_id, session_id], "cpu")
    assert [(r.code, r.examples) for r in reports] == [(None, 21), ("Withdrawal", 20), ("Confrontation", 20)]
    assert reports[0].kappa > 0.7 and reports[2].kappa is None
    assert [outcome[:2] for outcome in outcomes] == [(session_id, 3)]

    state = open_coding(vault, session_id, FINAL_RATER)
    utterances = state.review.utterances
    assert [get_codes(u, u.ratings[0]) for u in utterances] == [{"Exploration"}, {"Withdrawal"}, {"Advice"}]
    assert [span.start for span in utterances[1].coded_spans] == [11]
    assert not any(map(open_coding(vault, session_id, 1).list_visible_ratings, utterances))
    confidences = []
    while state.list_pending():
        confidences.append(state.cursor.utterance.ratings[0].confidence)
        state.accept_candidate(0)
    assert len(confidences) == 3 and confidences == sorted(confidences)
