"""Undoable edits of risk findings and of review items."""

from collections.abc import Iterable

from msgspec.structs import replace

from engine.core.annotations import map_annotations, remove_coping_in_findings
from engine.core.passages import find_sentence_span
from engine.core.risk import get_next_finding_id, list_risk_findings
from engine.core.session import (
    Change,
    Medication,
    ReviewStatus,
    RiskMention,
    RiskStatus,
    RiskTopic,
    Utterance,
)
from engine.review.edit_history import build_splices
from engine.review.items import Mention, ReviewItem
from engine.review.risk_updates import insert_risk_mention
from engine.review.state import InapplicableActionError, ReviewState


def review_item(state: ReviewState, item: ReviewItem, review: ReviewStatus) -> None:
    """Set `review` on the open mentions of `item`, or on all of them if none is open."""
    mentions = [mention for mention in item.mentions if mention.annotation.review == "open"] or item.mentions
    action = f"{'accept' if review == 'accepted' else 'reject'}-{item.kind}"
    update_mentions(state, action, mentions, review=review)


def set_risk_topic(state: ReviewState, item: ReviewItem, topic: RiskTopic) -> None:
    update_mentions(state, "risk-topic", item.mentions, topic=topic, review="accepted")


def set_risk_status(state: ReviewState, item: ReviewItem, status: RiskStatus) -> None:
    update_mentions(state, "risk-status", item.mentions, status=status, review="accepted")


def accept_suggestion(state: ReviewState, item: ReviewItem) -> None:
    """Replace the medication's name with its suggestion. The transcript text is unchanged."""
    medication = item.annotation
    if not (isinstance(medication, Medication) and medication.suggestion):
        raise InapplicableActionError("There is no suggested drug here.")
    update_mentions(
        state,
        "accept-suggestion",
        item.mentions,
        name=medication.suggestion,
        suggestion=None,
        review="accepted",
    )


def add_risk_finding(state: ReviewState, topic: RiskTopic, status: RiskStatus) -> int:
    """Add an accepted finding on the cursor's utterance and a preceding therapist question. Return its id."""
    if not state.cursor.signals:
        raise InapplicableActionError("Risk findings are switched off with the signals, in the settings.")
    utterances, index = state.utterances, state.cursor.selection.index
    finding_id = get_next_finding_id(list_risk_findings(utterances))
    spans = {index: (0, len(utterances[index].text))}
    if index and utterances[index - 1].role == "therapist" != utterances[index].role:
        question = utterances[index - 1].text.rstrip()
        if question.endswith("?"):
            language = state.edit_history.session.language
            spans[index - 1] = find_sentence_span(question, (len(question) - 1, len(question)), language)
    changes = {
        span_index: insert_risk_mention(
            utterances[span_index], RiskMention(*span, finding_id, topic, status, review="accepted")
        )
        for span_index, span in spans.items()
    }
    _commit_changes(state, "add-risk", changes)
    return finding_id


def update_mentions(state: ReviewState, action: str, mentions: Iterable[Mention], **fields: object) -> None:
    changes: dict[int, Utterance] = {}
    for mention in mentions:
        changes[mention.utterance] = _update_annotation(
            changes.get(mention.utterance, state.utterances[mention.utterance]), mention, fields
        )
    _commit_changes(state, action, changes)


def _update_annotation(utterance: Utterance, mention: Mention, fields: dict[str, object]) -> Utterance:
    return map_annotations(
        utterance, lambda old: replace(old, **fields) if old == mention.annotation else old
    )


def _commit_changes(state: ReviewState, action: str, changes: dict[int, Utterance]) -> None:
    changes = {index: remove_coping_in_findings(utterance) for index, utterance in changes.items()}
    if splices := build_splices(state.utterances, changes):
        state.edit_history.commit(Change(action, splices), state.cursor.selection, state.cursor.selection)
