"""Row layout of a transcript. Utterances are wrapped lazily, when they enter the viewport."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from rich.cells import cell_len

from engine.core.formatting import (
    PRIORITY_SIGNAL_LABELS,
    SIGNAL_TOPICS,
    describe_signal_label,
    format_timestamp,
)
from engine.core.passages import find_utterance_at_time, measure_silence_before
from engine.core.session import Entity, RiskMention, Utterance
from engine.core.words import Span
from engine.review.state import ReviewState
from localization import _, translate_deferred
from tui.core.formatting import format_length
from tui.core.messages import format_message
from tui.widgets.risk import format_risk_mention
from tui.widgets.tags import format_tag
from tui.widgets.wrapping import sanitize_inline, wrap_text

RowAddress = tuple[int, int]  # (position among the visible utterances, row index within that utterance)


class AnnotationRow(NamedTuple):
    """A row that is not speech: tags, a warning, a silence, a mark or a separator."""

    text: str = ""
    style: str = "$muted"
    is_rule: bool = False  # drawn as a full-width horizontal rule


Row = Span | AnnotationRow


class WrappedUtterance(NamedTuple):
    utterance: Utterance
    text: str
    entities: Sequence[Entity]
    risk_mentions: Sequence[RiskMention]
    rows: list[Span]
    tag_rows: list[AnnotationRow]
    coded_spans: Sequence[Span] = ()


class TranscriptLayout:
    def __init__(self, review: ReviewState, width: int) -> None:
        self.review, self.width = review, width
        self._wrap_cache: dict[int, WrappedUtterance] = {}
        self._marks_by_utterance: dict[int, list[float]] = {}
        self._indexed_utterance_count = -1

    def wrap_utterance(self, index: int) -> WrappedUtterance:
        utterance = self.review.utterances[index]
        cached = self._wrap_cache.get(index)
        entities = self.review.cursor.get_visible_entities(utterance)
        if cached is None or cached.utterance is not utterance or len(cached.entities) != len(entities):
            if len(self._wrap_cache) > 500:
                self._wrap_cache.clear()
            text = sanitize_inline(utterance.text)
            cached = self._wrap_cache[index] = WrappedUtterance(
                utterance,
                text,
                entities,
                self.review.cursor.get_visible_risk_mentions(utterance),
                wrap_text(text, self.width),
                _build_tag_rows(text, entities, self.width),
            )
        return cached

    def get_rows(self, position: int) -> list[Row]:
        """Return the rows of the utterance at `position` among the visible ones, with its annotations."""
        index = self.review.cursor.visible_indices[position]
        return [
            *self._get_leading_annotations(position),
            *self.wrap_utterance(index).rows,
            *self._get_trailing_annotations(index),
        ]

    def get_row_index(self, position: int, offset: int) -> int:
        rows = self.wrap_utterance(self.review.cursor.visible_indices[position]).rows
        return (
            len(self._get_leading_annotations(position))
            + bisect_right(rows, offset, key=lambda row: row[0])
            - 1
        )

    def iterate_rows(self, start: RowAddress, step: int) -> Iterator[tuple[RowAddress, Row]]:
        position, first_row = start
        while 0 <= position < len(self.review.cursor.visible_indices):
            rows = self.get_rows(position)
            first_row = first_row if position == start[0] else 0 if step > 0 else len(rows) - 1
            for row_index in range(first_row, len(rows) if step > 0 else -1, step):
                yield (position, row_index), rows[row_index]
            position += step

    def offset_address(self, start: RowAddress, row_count: int) -> RowAddress:
        *_skipped, (address, _row) = islice(
            self.iterate_rows(start, 1 if row_count > 0 else -1), abs(row_count) + 1
        )
        return address

    def get_last_address(self) -> RowAddress:
        last = len(self.review.cursor.visible_indices) - 1
        return last, len(self.get_rows(last)) - 1

    def get_cursor_address(self) -> RowAddress:
        position = self.review.cursor.position
        return position, self.get_row_index(position, self.review.cursor.selection.start)

    def _get_leading_annotations(self, position: int) -> list[AnnotationRow]:
        visible_indices, utterances = self.review.cursor.visible_indices, self.review.utterances
        index = visible_indices[position]
        if position == 0:
            warnings = [
                f"! {sanitize_inline(format_message(warning))}"
                for warning in self.review.edit_history.session.warnings
            ]
            return [
                AnnotationRow(text[start:end], "$warning")
                for text in warnings
                for start, end in wrap_text(text, self.width)
            ]
        if visible_indices[position - 1] != index - 1:
            return [AnnotationRow("⋮")]
        if seconds := measure_silence_before(utterances, index):
            return [
                AnnotationRow(
                    _("{length} of silence", length=format_length(seconds)), "italic $muted", is_rule=True
                )
            ]
        previous, current = utterances[index - 1], utterances[index]
        return (
            [AnnotationRow()] if (previous.role, previous.speaker) != (current.role, current.speaker) else []
        )

    def _get_trailing_annotations(self, index: int) -> list[AnnotationRow]:
        utterance = self.review.utterances[index]
        wrapped = self.wrap_utterance(index)
        annotations = [
            AnnotationRow(
                f"▲ {format_risk_mention(mention)}",
                "$muted" if mention.review == "rejected" else "bold $warning",
            )
            for mention in wrapped.risk_mentions
        ]
        annotations += wrapped.tag_rows
        if utterance.doubtful:
            annotations.append(AnnotationRow(_("? perhaps never said: listen, then correct it"), "$warning"))
        if self.review.edit_history.is_analysis_pending(utterance):
            annotations.append(AnnotationRow(_("↻ to be analysed again")))
        signal = self.review.cursor.get_visible_signal(utterance)
        if signal and signal.label in SIGNAL_TOPICS:
            is_urgent = signal.label in PRIORITY_SIGNAL_LABELS
            text = f"{'!' if is_urgent else '≈'} {translate_deferred(describe_signal_label(signal.label))}"
            annotations.append(AnnotationRow(text, "bold $warning" if is_urgent else "$muted"))
        return annotations + [row for mark in self._get_marks(index) for row in self._build_mark_rows(mark)]

    def _build_mark_rows(self, seconds: float) -> list[AnnotationRow]:
        time = format_timestamp(seconds)
        notes = [note.text for note in self.review.edit_history.session.mark_notes if note.seconds == seconds]
        text = (
            _("⚑ marked at {time}: {note}", time=time, note=sanitize_inline("; ".join(notes)))
            if notes
            else _("⚑ marked at {time}", time=time)
        )
        return [AnnotationRow(text[start:end], "$accent") for start, end in wrap_text(text, self.width)]

    def _get_marks(self, index: int) -> list[float]:
        utterances = self.review.utterances
        if self._indexed_utterance_count != len(utterances):
            self._marks_by_utterance, self._indexed_utterance_count = {}, len(utterances)
            for mark in sorted(self.review.edit_history.session.marks):
                self._marks_by_utterance.setdefault(find_utterance_at_time(utterances, mark) or 0, []).append(
                    mark
                )
        return self._marks_by_utterance.get(index, [])


def _build_tag_rows(text: str, entities: Sequence[Entity], width: int) -> list[AnnotationRow]:
    """Return rows that list each entity's text and tag. Only an entry wider than `width` is split."""
    lines: list[str] = []
    for entity in entities:
        entry = text[entity.start : entity.end] + format_tag(entity)
        if lines and cell_len(joined := f"{lines[-1]}  {entry}") <= width:
            lines[-1] = joined
        else:
            lines += (entry[start:end] for start, end in wrap_text(entry, width))
    return [AnnotationRow(line, "italic $muted") for line in lines]
