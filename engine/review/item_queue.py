"""The position in the items of review by exception."""

from collections.abc import Iterable

from engine.core.annotations import Annotation
from engine.core.session import Utterance
from engine.review.items import ItemKey, ReviewItem, list_items, select_concept_keys
from engine.review.navigation import TextSelection
from engine.review.state import ReviewState


class ItemQueue:
    """The concepts are selected once, so that decisions never add items to the queue."""

    def __init__(self, state: ReviewState, draft_sources: Iterable[tuple[int, Annotation]]) -> None:
        self.utterances, self.cursor = state.utterances, state.cursor
        self._concept_keys = select_concept_keys(self.utterances, draft_sources, signals=self.cursor.signals)
        self._cached_utterances: list[Utterance] = []
        self._cached_items: list[ReviewItem] = []
        self._current_key: ItemKey | None = None

    @property
    def items(self) -> list[ReviewItem]:
        if self._cached_utterances != self.utterances:
            self._cached_utterances = self.utterances.copy()
            self._cached_items = list_items(self.utterances, self._concept_keys, signals=self.cursor.signals)
        return self._cached_items

    @property
    def open_items(self) -> list[ReviewItem]:
        return [item for item in self.items if item.review == "open"]

    @property
    def current(self) -> ReviewItem | None:
        """None at the end of the queue, or if an edit removed the selected item."""
        return next((item for item in self.items if item.key == self._current_key), None)

    @property
    def position(self) -> int:
        """The index of `current` in `items`, or the item count if it is None."""
        return self.items.index(item) if (item := self.current) else len(self.items)

    def select_key(self, key: ItemKey | None) -> None:
        """Select the item with `key`, and move the cursor to its first mention."""
        self._current_key = key
        if item := self.current:
            index, annotation = item.mentions[0]
            self.cursor.move_to(index, annotation.start)
            if item.kind != "risk":
                self.cursor.selection = TextSelection(index, annotation.start, annotation.end)

    def select_next_open(self) -> None:
        """Select the next open item, wrapping around, or the end if none is open."""
        position = self.position + 1
        items = self.items[position:] + self.items[:position]
        self.select_key(next((item.key for item in items if item.review == "open"), None))

    def select_adjacent(self, step: int) -> None:
        """Move by `step` through all items, including decided ones, and the end."""
        keys = [*(item.key for item in self.items), None]
        self.select_key(keys[(self.position + step) % len(keys)])

    def select_changed(self, previous_items: list[ReviewItem]) -> None:
        """Select the first item that is not in `previous_items`, if there is one."""
        if changed := [item for item in self.items if item not in previous_items]:
            self.select_key(changed[0].key)
