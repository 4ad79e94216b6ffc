"""Validates imported session JSON, preserving its content and offsets."""

import math
import re
from typing import Any

import msgspec
from msgspec.structs import replace

from engine.core.annotations import iter_annotations
from engine.core.errors import UserError
from engine.core.given_labels import mark_labels_as_given
from engine.core.messages import UserMessage
from engine.core.sanitization import mask_unsafe_characters, sanitize_text
from engine.core.session import MAX_RATER, SESSION_VERSION, Session, Utterance
from engine.transcripts.clinical_lists import ClinicalLists, apply_clinical_lists
from engine.transcripts.raw_transcript import check_line_count
from engine.transcripts.speaker_labels import parse_role
from localization import N_

_LANGUAGE_NAMES = {"english": "en", "german": "de", "deutsch": "de"}


def parse_language_code(value: object) -> str | None:
    name = str(value).strip().casefold()
    code = re.fullmatch(r"([a-z]{2})([-_]\w+)?", name)
    return code[1] if code else _LANGUAGE_NAMES.get(name)


def _decode_warning(_value_type: type, value: object) -> UserMessage:
    """Accept only text: a template with fields from a file would be evaluated as a format string."""
    return UserMessage(msgspec.convert(value, str))


def parse_session(record: dict[str, Any], *, is_from_bundle: bool = False) -> Session:
    """Every label counts as given, unless `is_from_bundle`: a bundle records which ones a model predicted."""
    if record.get("version") != SESSION_VERSION:
        raise UserError(
            '"version" must be the number {session_version}. A newer file needs a newer therapy-tui.',
            session_version=SESSION_VERSION,
        )
    if not isinstance(record.get("utterances"), list):
        raise UserError('"utterances" must be a list. Correct the file.')
    check_line_count(len(record["utterances"]))
    try:
        sanitized = _sanitize_value(record)
        session = msgspec.convert(sanitized, Session, strict=False, dec_hook=_decode_warning)
        clinical_lists = msgspec.convert(sanitized, ClinicalLists, strict=False)
    except msgspec.ValidationError as error:
        # The message may quote a value, so only its JSON path is reported.
        json_path = re.search(r"at `\$\.([\w.\[\]]+)`$", str(error))
        missing = re.match(r"Object missing required field (`\w+`)", str(error))
        subject = json_path[1] if json_path else N_("the session")
        if missing:
            raise UserError(
                "{subject} lacks {field}. Correct the file.", subject=subject, field=missing[1]
            ) from None
        raise UserError(
            "{subject} has a value that is not allowed. Correct the file.", subject=subject
        ) from None
    if not all(_is_valid_time(time) for time in (session.duration, *session.marks)):
        raise UserError('"duration" and "marks" must be seconds, from 0. Correct the file.')
    if not {note.seconds for note in session.mark_notes} <= set(session.marks):
        raise UserError('The "seconds" of each of "mark_notes" must be one of "marks". Correct the file.')
    for index, utterance in enumerate(session.utterances):
        if error_message := _find_validation_error(utterance):
            raise UserError(
                "utterances[{index}] {problem}. Correct the file.", index=index, problem=error_message
            )
    _validate_findings(session)
    if not is_from_bundle:
        session = replace(session, utterances=tuple(map(mark_labels_as_given, session.utterances)))
    return apply_clinical_lists(
        replace(session, language=parse_language_code(session.language)), clinical_lists
    )


def _validate_findings(session: Session) -> None:
    attributes_by_finding: dict[int, tuple[str, ...]] = {}
    for index, utterance in enumerate(session.utterances):
        for mention in utterance.risk_mentions:
            attributes = mention.topic, mention.status, mention.review
            if attributes_by_finding.setdefault(mention.finding, attributes) != attributes:
                raise UserError(
                    "utterances[{index}] has a risk mention whose topic, status or review differs from an "
                    'earlier mention with the same "finding". Correct the file.',
                    index=index,
                )


def _sanitize_value(value: Any, name: str = "") -> Any:
    """Drop null fields, and replace unsafe characters. Text keeps its length, since offsets refer to it."""
    if isinstance(value, dict):
        present_fields = {
            field: item for field, item in value.items() if item is not None or field == "label"
        }
        return {sanitize_text(field): _sanitize_value(item, field) for field, item in present_fields.items()}
    if isinstance(value, list):
        return value if name == "words" else [_sanitize_value(item) for item in value]
    if isinstance(value, str) and name == "role":
        return parse_role(value) or value.strip() or None
    return mask_unsafe_characters(value) if isinstance(value, str) else value


def _is_valid_time(seconds: float | None) -> bool:
    return seconds is None or 0 <= seconds < 1e7


def _find_validation_error(utterance: Utterance) -> str | None:
    word_times = [time for word in utterance.words for time in (word.start, word.end)]
    if not all(map(_is_valid_time, (utterance.start, utterance.end, *word_times))):
        return N_("has a time that is not a number of seconds from 0")
    if utterance.end is not None and utterance.end < (utterance.start or 0):
        return N_("ends before it starts")
    spans = [(annotation.start, annotation.end) for annotation in iter_annotations(utterance)]
    spans += [(word.first, word.last) for word in utterance.words]
    spans += utterance.signal.evidence if utterance.signal else ()
    if not all(0 <= first <= last <= len(utterance.text) for first, last in spans):
        return N_("has offsets outside its text (they count code points)")
    rating_keys = {rating.key for rating in utterance.ratings}
    if len(rating_keys) < len(utterance.ratings) or not all(0 <= r <= MAX_RATER for _, r in rating_keys):
        return N_(
            "must have at most one rating for each scheme and rater from 0 to {max_rater}",
            max_rater=MAX_RATER,
        )
    if any(span.rating_key not in rating_keys for span in utterance.coded_spans):
        return N_("has a coded span without a rating of the same scheme and rater")
    numbers = [
        item.confidence
        for items in (utterance.entities, utterance.risk_mentions, utterance.key_sentences, utterance.words)
        for item in items
    ] + [sentence.importance for sentence in utterance.key_sentences]
    numbers += [rating.confidence or 0 for rating in utterance.ratings]
    numbers += utterance.signal.scores.values() if utterance.signal else ()
    if not all(map(math.isfinite, [*numbers, utterance.role_confidence or 0])):
        return N_("has a confidence or score that is not a finite number")
    return None
