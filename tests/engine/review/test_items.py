"""Review by exception in the engine: items, decisions, the unread count and finalization."""

import msgspec
import pytest

from engine.core.errors import UserError
from engine.notes import finalize_note, save_draft
from engine.review import annotation_edits
from engine.review.item_queue import ItemQueue
from engine.review.items import MAX_ITEM_COUNT
from engine.review.state import ReviewState
from engine.vault import SessionInfo
from tests.support.review_items import add_key_sentence, add_risk_mention, build_item_session
from tests.support.sample_sessions import build_session, build_utterance, store_session


def create_queue(vault, session, *, signals=True):
    session_id = store_session(vault, session)
    state = ReviewState(vault, session_id, signals=signals)
    sources = [(index, s) for index, u in enumerate(session.utterances) for s in u.key_sentences]
    return session_id, state, ItemQueue(state, sources)


def test_finalization_requires_a_decision_on_each_finding(vault):
    session_id, state, queue = create_queue(vault, build_item_session())
    save_draft(vault, session_id, "Seen today.")
    with pytest.raises(UserError, match="2 unread risk findings"):
        finalize_note(vault, session_id)
    annotation_edits.review_item(state, queue.items[0], "accepted")
    annotation_edits.review_item(state, queue.items[1], "rejected")
    state.undo()
    with pytest.raises(UserError, match="1 unread risk finding"):
        finalize_note(vault, session_id)
    state.redo()
    assert finalize_note(vault, session_id).finalised


def test_hidden_findings_do_not_block_finalization(vault):
    session_id, _, queue = create_queue(vault, build_item_session(), signals=False)
    assert [item.kind for item in queue.items] == ["medication", "measure", "concept"]
    save_draft(vault, session_id, "Seen today.")
    assert finalize_note(vault, session_id, signals=False).finalised


def test_unread_count_is_per_finding_when_utterances_are_removed(vault):
    session_id, state, _ = create_queue(vault, build_item_session())
    for expected_count in (2, 1):
        state.cursor.move_to(4)
        state.correct_text("")
        assert vault.sessions.get_info(session_id).open_risk_findings == expected_count


def test_session_info_without_unread_count_decodes():
    stored = b'{"id": "s", "client_id": "c", "date": "2026-03-02"}'
    assert msgspec.json.decode(stored, type=SessionInfo).open_risk_findings == 0


@pytest.mark.parametrize(("finding_count", "concept_count"), [(3, MAX_ITEM_COUNT - 3), (30, 0)])
def test_item_limit_omits_only_the_rarest_concepts(vault, finding_count, concept_count):
    findings = [
        add_risk_mention(build_utterance("P", "Yes."), n, "abuse", "unclear") for n in range(finding_count)
    ]
    concepts = [add_key_sentence(build_utterance("P", f"My {{pain{n}|Symptom}}.")) for n in [*range(60), 59]]
    _, _, queue = create_queue(vault, build_session(*concepts, *findings))
    assert [item.kind for item in queue.items] == ["risk"] * finding_count + ["concept"] * concept_count
    assert not concept_count or len(queue.items[-1].mentions) == 2


def test_concept_decision_keeps_earlier_entity_decisions(vault):
    _, state, queue = create_queue(vault, build_item_session())
    state.cursor.move_to(6, 4)
    state.review_entity("rejected")
    annotation_edits.review_item(state, queue.items[-1], "accepted")
    assert [state.utterances[index].entities[0].review for index in (0, 1, 6)] == [
        "open",
        "accepted",
        "rejected",
    ]
