"""Operations on all span annotations of an utterance, regardless of their type."""

from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from engine.core.session import CodedSpan, Entity, KeySentence, Measure, Medication, RiskMention, Utterance
from engine.core.words import spans_overlap

Annotation = Entity | RiskMention | Medication | Measure | KeySentence | CodedSpan
PassageAnnotation = RiskMention | KeySentence | CodedSpan  # these span sentences; the others span a phrase

ANNOTATION_FIELDS = ("entities", "risk_mentions", "medications", "measures", "key_sentences", "coded_spans")


def iter_annotations(utterance: Utterance) -> Iterator[Annotation]:
    for name in ANNOTATION_FIELDS:
        yield from getattr(utterance, name)


def map_annotations(utterance: Utterance, transform: Callable[[Annotation], Annotation | None]) -> Utterance:
    """Return `utterance` with `transform` applied to each annotation. A result of None removes it."""
    fields: dict[str, Any] = {
        name: tuple(sorted(filter(None, map(transform, getattr(utterance, name))), key=attrgetter("start")))
        for name in ANNOTATION_FIELDS
    }
    return replace(utterance, **fields)


def concatenate_annotations(first: Utterance, second: Utterance) -> Utterance:
    """Return `first` with the annotations of `second` appended. Offsets are unchanged."""
    fields: dict[str, Any] = {
        name: getattr(first, name) + getattr(second, name) for name in ANNOTATION_FIELDS
    }
    return replace(first, **fields)


def annotations_overlap(first: Annotation, second: Annotation) -> bool:
    return spans_overlap((first.start, first.end), (second.start, second.end))


def merge_annotations[T: Annotation](existing: Iterable[T], *candidate_groups: Iterable[T]) -> tuple[T, ...]:
    """Return the reviewed annotations of `existing`, plus the candidates that overlap none of them.

    A candidate that overlaps one of an earlier group is omitted too. The result is sorted by offset.
    """
    merged = [annotation for annotation in existing if annotation.review != "open"]
    for candidates in candidate_groups:
        merged += [c for c in candidates if not any(annotations_overlap(c, other) for other in merged)]
    return tuple(sorted(merged, key=attrgetter("start")))


def remove_coping_in_findings(utterance: Utterance) -> Utterance:
    """Remove the open Coping_Mechanism entities that overlap a risk mention that is not rejected."""
    mentions = [mention for mention in utterance.risk_mentions if mention.review != "rejected"]
    entities = tuple(
        entity
        for entity in utterance.entities
        if (entity.label, entity.review) != ("Coping_Mechanism", "open")
        or not any(annotations_overlap(entity, mention) for mention in mentions)
    )
    return replace(utterance, entities=entities)
