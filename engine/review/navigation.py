"""Text selections, the review filter, and search for the next item to review."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from engine.core.session import Entity, EntityLabel, ReviewStatus, Role, Utterance, Word
from engine.core.words import Span, find_nearest_word

WORD_CONFIDENCE_THRESHOLD = 0.4


class TextSelection(NamedTuple):
    """`text[start:end]` of the utterance at `index`: a word, several, or an entity."""

    index: int  # type: ignore[assignment]
    start: int
    end: int

    @property
    def span(self) -> Span:
        return self.start, self.end


@dataclass(frozen=True)
class ReviewFilter:
    """A field that is None matches any value."""

    label: EntityLabel | None = None
    role: Role | None = None
    review: ReviewStatus | None = None

    def matches_entity(self, entity: Entity) -> bool:
        return self.label in (None, entity.label) and self.review in (None, entity.review)

    def matches_utterance(self, role: Role | None, entities: Iterable[Entity]) -> bool:
        if self.role not in (None, role):
            return False
        return not (self.label or self.review) or any(map(self.matches_entity, entities))


def cycle_indices(indices: Sequence[int], position: int, step: int) -> Iterator[int]:
    """Yield one full cycle of `indices` in direction `step`, starting and ending at `position`."""
    return (indices[(position + n * step) % len(indices)] for n in range(len(indices) + 1 if indices else 0))


def find_next_selection(
    candidates: Iterable[TextSelection], current: TextSelection, step: int
) -> TextSelection | None:
    """Return the first candidate beyond `current` in direction `step`, wrapping around.

    `candidates` must be one cycle that starts at the utterance of `current`.
    """
    skipped = []
    for candidate in candidates:
        if candidate.index != current.index or (candidate.start - current.start) * step > 0:
            return candidate
        skipped.append(candidate)
    return skipped[0] if skipped else None


def find_low_confidence_words(utterance: Utterance, words: Sequence[Word] | None = None) -> list[Span]:
    """Return the spans of `words` (default: all words) with confidence below WORD_CONFIDENCE_THRESHOLD."""
    words = utterance.words if words is None else words
    return [(word.first, word.last) for word in words if word.confidence < WORD_CONFIDENCE_THRESHOLD]


def find_uncertain_spans(utterance: Utterance) -> list[Span]:
    """Return the low-confidence words, plus the first word if the role or the utterance is uncertain."""
    starts = [start for start, _ in find_low_confidence_words(utterance)]
    if utterance.is_role_uncertain or utterance.doubtful:
        starts.insert(0, 0)
    return sorted({find_nearest_word(utterance.text, start) for start in starts})
