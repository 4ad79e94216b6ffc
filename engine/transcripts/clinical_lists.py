"""Converts the top-level `risk`, `medications` and `measures` of session JSON to span annotations."""

import re
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from engine.core.errors import UserError
from engine.core.session import (
    Measure,
    Medication,
    ReviewStatus,
    RiskMention,
    RiskStatus,
    RiskTopic,
    Session,
)


class _RiskRecord(Struct):
    topic: RiskTopic
    status: RiskStatus
    utterances: Annotated[list[int], Meta(min_length=1)]
    confidence: Annotated[float, Meta(ge=0, le=1)] = 1.0
    review: ReviewStatus = "open"


class _MedicationRecord(Struct):
    utterance: int
    start: int
    end: int
    name: str | None = None
    dose: str | None = None
    review: ReviewStatus = "open"


class _MeasureRecord(Struct):
    utterance: int
    instrument: str
    score: int
    review: ReviewStatus = "open"


class ClinicalLists(Struct):
    risk: tuple[_RiskRecord, ...] = ()
    medications: tuple[_MedicationRecord, ...] = ()
    measures: tuple[_MeasureRecord, ...] = ()


def apply_clinical_lists(session: Session, lists: ClinicalLists) -> Session:
    """Add the entries of `lists`. A list is ignored if any utterance has annotations of its kind."""
    utterances = list(session.utterances)

    def get_text(index: int, json_path: str) -> str:
        if not 0 <= index < len(utterances):
            raise UserError(
                "{json_path} has an utterance index out of range (they count from 0). Correct the file.",
                json_path=json_path,
            )
        return utterances[index].text

    def append_annotation(index: int, name: str, annotation: RiskMention | Medication | Measure) -> None:
        annotations = sorted([*getattr(utterances[index], name), annotation], key=lambda a: a.start)
        utterances[index] = replace(utterances[index], **{name: tuple(annotations)})

    def is_absent(name: str) -> bool:
        return not any(getattr(utterance, name) for utterance in session.utterances)

    for number, risk in enumerate(lists.risk if is_absent("risk_mentions") else ()):
        for index in dict.fromkeys(risk.utterances):
            end = len(get_text(index, f"risk[{number}]"))
            mention = RiskMention(0, end, number, risk.topic, risk.status, risk.confidence, risk.review)
            append_annotation(index, "risk_mentions", mention)
    for number, drug in enumerate(lists.medications if is_absent("medications") else ()):
        text = get_text(drug.utterance, f"medications[{number}]")
        if not 0 <= drug.start < drug.end <= len(text):
            raise UserError(
                "medications[{number}] has offsets outside its utterance's text (they count code points). "
                "Correct the file.",
                number=number,
            )
        name = drug.name or text[drug.start : drug.end]
        medication = Medication(drug.start, drug.end, name, drug.dose, review=drug.review)
        append_annotation(drug.utterance, "medications", medication)
    for number, total in enumerate(lists.measures if is_absent("measures") else ()):
        text = get_text(total.utterance, f"measures[{number}]")
        match = re.search(rf"(?<![\w-]){total.score}\b", text)
        start, end = match.span() if match else (0, len(text))
        measure = Measure(start, end, total.instrument, total.score, review=total.review)
        append_annotation(total.utterance, "measures", measure)
    return replace(session, utterances=tuple(utterances))
