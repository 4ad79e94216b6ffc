"""The position and normalized text of an entity in its utterance."""

from engine.core.sanitization import collapse_whitespace
from engine.core.session import Entity, Utterance
from engine.core.words import Span


def get_entity_span(entity: Entity) -> Span:
    return entity.start, entity.end


def normalize_mention(utterance: Utterance, entity: Entity) -> str:
    """Return the entity's text with case and whitespace normalized, for comparing mentions."""
    return collapse_whitespace(utterance.text[entity.start : entity.end].casefold())
