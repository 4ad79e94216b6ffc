"""The cursor position in a transcript, and the utterances that the filter leaves visible."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

from engine.core.mentions import get_entity_span
from engine.core.session import Entity, EntityLabel, RiskMention, Signal, Utterance, get_enabled_labels
from engine.core.words import Span, find_nearest_word, find_word_spans, spans_overlap
from engine.review.navigation import (
    ReviewFilter,
    TextSelection,
    cycle_indices,
    find_next_selection,
    find_uncertain_spans,
)


class ReviewCursor:
    """Selects a word or a whole entity. If `signals` is False, signals and Emotion entities are hidden."""

    def __init__(self, utterances: list[Utterance], *, signals: bool) -> None:
        self.utterances, self.signals = utterances, signals
        self.labels: tuple[EntityLabel, ...] = get_enabled_labels(signals=signals)
        self.filter = ReviewFilter()
        self.sort_by_confidence = False
        self.show_entities = True
        self.visible_indices: Sequence[int] = range(len(utterances))
        self.selection = TextSelection(0, 0, 0)

    @property
    def utterance(self) -> Utterance:
        return self.utterances[self.selection.index]

    @property
    def entity(self) -> Entity | None:
        entities = self.get_visible_entities(self.utterance) if self.utterances else ()
        return next((entity for entity in entities if get_entity_span(entity) == self.selection.span), None)

    @property
    def position(self) -> int:
        """The position of the cursor's utterance in `visible_indices`."""
        return bisect_left(self.visible_indices, self.selection.index)

    def get_visible_entities(self, utterance: Utterance) -> Sequence[Entity]:
        if not self.show_entities:
            return ()
        return (
            utterance.entities if self.signals else [e for e in utterance.entities if e.label in self.labels]
        )

    def get_visible_risk_mentions(self, utterance: Utterance) -> Sequence[RiskMention]:
        return utterance.risk_mentions if self.signals else ()

    def get_visible_signal(self, utterance: Utterance) -> Signal | None:
        return utterance.signal if self.signals else None

    def move_to(self, index: int, offset: int = 0) -> None:
        """Select the entity or word at `offset` of utterance `index`, even if the filter hides it."""
        if not self.utterances:
            self.selection = TextSelection(0, 0, 0)
            return
        index = max(0, min(index, len(self.utterances) - 1))
        utterance = self.utterances[index]
        spans = [get_entity_span(entity) for entity in self.get_visible_entities(utterance)]
        word = find_nearest_word(utterance.text, offset)
        exact = (span for span in spans if span[0] <= offset < span[1])
        overlapping = (span for span in spans if spans_overlap(span, word))
        self.selection = TextSelection(index, *(next(exact, None) or next(overlapping, word)))
        position = self.position
        if position == len(self.visible_indices) or self.visible_indices[position] != index:
            self.visible_indices = [*self.visible_indices[:position], index, *self.visible_indices[position:]]

    def set_filter(self, new_filter: ReviewFilter) -> bool:
        """Apply `new_filter`. Return False and change nothing if no utterance matches."""
        visible_indices = self._find_matching_indices(new_filter)
        if visible_indices:
            self.filter, self.visible_indices = new_filter, visible_indices
            index = visible_indices[min(self.position, len(visible_indices) - 1)]
            matching_entities = [
                e for e in self.get_visible_entities(self.utterances[index]) if new_filter.matches_entity(e)
            ]
            if (new_filter.label or new_filter.review) and self.entity not in matching_entities:
                self.move_to(index, matching_entities[0].start)
            elif index != self.selection.index:
                self.move_to(index)
        return bool(visible_indices)

    def refresh_indices(self) -> None:
        """Reapply the filter after utterances were added or removed.

        Reviewing an entity does not reapply it, so that the visible rows stay stable.
        """
        self.visible_indices = self._find_matching_indices(self.filter)
        self.move_to(self.selection.index, self.selection.start)

    def move_by_word(self, step: int) -> None:
        text = self.utterance.text
        spans = sorted(
            [*find_word_spans(text), *map(get_entity_span, self.get_visible_entities(self.utterance))]
        )
        if step > 0 and (later := [start for start, _ in spans if start >= self.selection.end]):
            self.move_to(self.selection.index, later[0])
        elif step < 0 and (earlier := [start for start, end in spans if end <= self.selection.start]):
            self.move_to(self.selection.index, earlier[-1])
        elif 0 <= self.position + step < len(self.visible_indices):
            index = self.visible_indices[self.position + step]
            self.move_to(index, 0 if step > 0 else len(self.utterances[index].text))

    def move_to_next_entity(self, step: int = 1) -> bool:
        """Select the next entity with the filter's review status (default: open). Return False if none."""
        if self.sort_by_confidence:
            return self._move_by_confidence(step)
        return self._move_to_next_span(
            lambda utterance: [get_entity_span(entity) for entity in self._get_target_entities(utterance)],
            step,
        )

    def move_to_next_uncertain(self) -> bool:
        return self._move_to_next_span(find_uncertain_spans, 1)

    def set_order(self, *, sort_by_confidence: bool) -> None:
        self.sort_by_confidence = sort_by_confidence
        if sort_by_confidence:
            self._move_by_confidence(1, restart=True)

    def _find_matching_indices(self, review_filter: ReviewFilter) -> Sequence[int]:
        if review_filter == ReviewFilter():
            return range(len(self.utterances))
        return [
            index
            for index, u in enumerate(self.utterances)
            if review_filter.matches_utterance(u.role, self.get_visible_entities(u))
        ]

    def _get_target_entities(self, utterance: Utterance) -> list[Entity]:
        if not utterance.entities or self.filter.role not in (None, utterance.role):
            return []
        state = self.filter.review or "open"
        return [
            e
            for e in self.get_visible_entities(utterance)
            if e.review == state and self.filter.matches_entity(e)
        ]

    def _move_to_next_span(self, get_spans: Callable[[Utterance], list[Span]], step: int) -> bool:
        indices = cycle_indices(self.visible_indices, self.position, step)
        candidates = (
            TextSelection(index, *span)
            for index in indices
            for span in get_spans(self.utterances[index])[::step]
        )
        if selection := find_next_selection(candidates, self.selection, step):
            self.move_to(selection.index, selection.start)
        return selection is not None

    def _move_by_confidence(self, step: int, *, restart: bool = False) -> bool:
        # Inlined, without a call per utterance: this scans the whole session on every key press.
        state, role = self.filter.review or "open", self.filter.role
        labels = [self.filter.label] if self.filter.label else self.labels
        ranks = [
            (entity.confidence, index, entity.start)
            for index, utterance in enumerate(self.utterances)
            if role is None or utterance.role == role
            for entity in utterance.entities
            if entity.review == state and entity.label in labels
        ]
        if not ranks:
            return False
        if not restart and (entity := self.entity):
            current_rank = entity.confidence, self.selection.index, entity.start
            ranks = [
                rank for rank in ranks if (rank > current_rank if step > 0 else rank < current_rank)
            ] or ranks
        _, index, start = min(ranks) if step > 0 else max(ranks)
        self.move_to(index, start)
        return True
