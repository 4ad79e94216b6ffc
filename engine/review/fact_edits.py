"""Corrections of a drug, a dose or a questionnaire score that the user types. The transcript is unchanged."""

import re
from collections.abc import Mapping

from engine.core.errors import UserError
from engine.core.sanitization import sanitize_line
from engine.core.session import Measure, Medication
from engine.review.annotation_edits import update_mentions
from engine.review.items import Mention, list_items
from engine.review.state import InapplicableActionError, ReviewState
from models.entities.lexicons import get_generic_name, identify_instrument

MAX_VALUE_CHARS = 80


def find_fact_mentions(state: ReviewState) -> tuple[Mention, ...]:
    """Return the medication or measure nearest to the cursor in its turn, with all mentions of its item."""
    selection, utterance = state.cursor.selection, state.cursor.utterance
    facts: list[Medication | Measure] = [*utterance.medications, *utterance.measures]
    if not facts:
        raise InapplicableActionError("This turn has no drug or score to correct.")
    nearest = min(facts, key=lambda fact: max(fact.start - selection.start, selection.start - fact.end))
    mention = Mention(selection.index, nearest)
    items = list_items(state.utterances, (), signals=False)
    return next((item.mentions for item in items if mention in item.mentions), (mention,))


def correct_medication(state: ReviewState, mentions: tuple[Mention, ...], name: str, dose: str) -> str:
    """Accept `mentions` with these values. Return the stored name, which is generic for a listed drug."""
    if not (name := _normalize_value(name)):
        raise UserError("The drug’s name is empty. Type it, or cancel and reject the drug.")
    name = get_generic_name(name, state.edit_history.session.language) or name
    fields = {"name": name, "dose": _normalize_value(dose) or None, "suggestion": None}
    _accept_values(state, "correct-medication", mentions, fields)
    return name


def correct_measure(state: ReviewState, mentions: tuple[Mention, ...], name: str, score: str) -> str:
    """Accept `mentions` with these values. Return the stored name of the questionnaire."""
    if not (name := _normalize_value(name)):
        raise UserError("The questionnaire’s name is empty. Type it, or cancel and reject the score.")
    if not re.fullmatch(r"[0-9]{1,3}", score.strip()):
        raise UserError("The score must be a whole number from 0 to 999.")
    instrument = identify_instrument(name)
    if instrument.max_score is not None and int(score) > instrument.max_score:
        raise UserError(
            "A total of {name} is at most {max_score}.", name=instrument.name, max_score=instrument.max_score
        )
    _accept_values(state, "correct-measure", mentions, {"instrument": instrument.name, "score": int(score)})
    return instrument.name


def _accept_values(
    state: ReviewState, action: str, mentions: tuple[Mention, ...], fields: Mapping[str, object]
) -> None:
    """Background re-analysis can replace an open annotation while the user types."""
    for index, fact in mentions:
        if not any(fact in (*u.medications, *u.measures) for u in state.utterances[index : index + 1]):
            raise InapplicableActionError("This turn was analysed again meanwhile. Cancel, and try again.")
    update_mentions(state, action, mentions, **fields, review="accepted")


def _normalize_value(text: str) -> str:
    if len(value := sanitize_line(text)) > MAX_VALUE_CHARS:
        raise UserError(
            "A name or dose can hold {max_value_chars} characters. Shorten it.",
            max_value_chars=MAX_VALUE_CHARS,
        )
    return value
