"""Changes to the entities of one utterance. Entities stay in order and never overlap."""

from bisect import bisect_left
from collections.abc import Iterable

from msgspec.structs import replace

from engine.core.annotations import merge_annotations, remove_coping_in_findings
from engine.core.given_labels import set_predicted_labels
from engine.core.mentions import get_entity_span
from engine.core.session import Entity, Utterance
from engine.core.words import spans_overlap


def remove_overlaps(entities: Iterable[Entity]) -> tuple[Entity, ...]:
    """Return `entities` sorted by offset. Of two that overlap, the earlier in the input is kept."""
    kept: list[Entity] = []
    for entity in entities:
        index = bisect_left(kept, entity.start, key=lambda other: other.start)
        if not any(
            spans_overlap(get_entity_span(entity), get_entity_span(other))
            for other in kept[max(0, index - 1) : index + 1]
        ):
            kept.insert(index, entity)
    return tuple(kept)


def insert_entity(utterance: Utterance, entity: Entity) -> Utterance:
    """Return `utterance` with `entity` added and all entities that overlap it removed."""
    others = [
        other
        for other in utterance.entities
        if not spans_overlap(get_entity_span(other), get_entity_span(entity))
    ]
    return replace(utterance, entities=tuple(sorted([*others, entity], key=get_entity_span)))


def merge_analysis(utterance: Utterance, analyzed: Utterance) -> Utterance:
    """Merge the model output for the same text and role into `utterance`, keeping reviewed annotations.

    `analyzed` lacks the session's context, so it changes no risk mention and removes only entities.
    """
    concepts = {(get_entity_span(entity), entity.label): entity.concept for entity in analyzed.entities}
    reviewed = [
        replace(entity, concept=entity.concept or concepts.get((get_entity_span(entity), entity.label)))
        for entity in utterance.entities
        if entity.review != "open"
    ]
    merged = replace(
        set_predicted_labels(utterance, behaviour=analyzed.behaviour, talk_type=analyzed.talk_type),
        entities=remove_overlaps([*reviewed, *analyzed.entities]),
        signal=analyzed.signal,
        medications=merge_annotations(utterance.medications, analyzed.medications, utterance.medications),
        measures=merge_annotations(utterance.measures, analyzed.measures, utterance.measures),
        key_sentences=merge_annotations(
            utterance.key_sentences, analyzed.key_sentences, utterance.key_sentences
        ),
    )
    return remove_coping_in_findings(merged)
