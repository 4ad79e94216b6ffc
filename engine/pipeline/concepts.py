"""The stage that links entities to concepts and marks those that are over."""

from msgspec.structs import replace

from engine.core.session import Entity, Utterance
from models.concepts.linker import ConceptLinker
from models.concepts.past import PastClassifier
from models.concepts.states import Mention


def annotate_concepts(
    utterances: list[Utterance], linker: ConceptLinker, past_classifier: PastClassifier
) -> list[Utterance]:
    """Set `concept` and `past` of every entity.

    A reviewed entity keeps its `past`, unless it is unset and was never predicted (it has no `concept`).
    """
    mentions = [Mention(e.label, u.text, e.start, e.end) for u in utterances for e in u.entities]
    predictions = zip(linker.link(mentions), past_classifier.classify(mentions), strict=True)

    def annotate_entity(entity: Entity) -> Entity:
        concept, is_past = next(predictions)
        is_decided = entity.past or (entity.review != "open" and entity.concept is not None)
        return replace(entity, concept=concept, past=entity.past if is_decided else is_past)

    return [replace(u, entities=tuple(map(annotate_entity, u.entities))) for u in utterances]
