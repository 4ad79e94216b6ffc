"""Styled fragments of one transcript row. Client text goes into segments and is never parsed as markup."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from rich.cells import set_cell_size

from engine.core.formatting import ROLE_NAMES, SIGNAL_TOPICS, format_position, format_timestamp
from engine.core.session import Entity, Signal, Utterance
from engine.core.words import Span, spans_overlap
from engine.review.navigation import find_low_confidence_words
from localization import _
from tui.widgets.tags import ROLE_STYLES, get_label_color
from tui.widgets.transcript_layout import WrappedUtterance
from tui.widgets.wrapping import sanitize_inline


class TextFragment(NamedTuple):
    text: str
    style: str = ""
    offset: int | None = None  # character offset in the utterance, for hit testing


def get_role_width() -> int:
    """Return the width of the longest role name, with the mark of an uncertain role."""
    return max(len(_(name)) for name in ROLE_NAMES.values()) + 1


def format_utterance_position(index: int, utterance: Utterance) -> str:
    """Return the start time, else the end time, else the turn number: transcripts may lack timestamps."""
    if utterance.start is None and utterance.end is not None:
        return f"–{format_timestamp(utterance.end)}"
    return format_position(index, utterance.start)


def render_gutter(
    index: int,
    utterance: Utterance,
    speaker_name: str,
    time_width: int,
    role_width: int,
    *,
    is_first_row: bool,
    is_current: bool,
) -> list[TextFragment]:
    style = ROLE_STYLES[utterance.role]
    time = (
        format_utterance_position(index, utterance)
        if is_first_row and len(format_utterance_position(index, utterance)) <= time_width
        else ""
    )
    suffix = "?" * utterance.is_role_uncertain
    name = set_cell_size(sanitize_inline(speaker_name), role_width - len(suffix)).rstrip() + suffix
    return [
        TextFragment(f"{time:>{time_width}} ", "bold" if is_current else "$muted"),
        TextFragment(
            set_cell_size(name if is_first_row else "", role_width),
            "italic $warning" if utterance.is_role_uncertain else style,
        ),
        TextFragment("┃ " if is_current else "│ ", style if is_current else "$line"),
    ]


def render_speech_row(
    wrapped: WrappedUtterance,
    row: Span,
    signal: Signal | None,
    cursor: Span | None,
    playback_span: Span | None,
    dark: bool,
) -> Iterator[TextFragment]:
    utterance, text = wrapped.utterance, wrapped.text
    row_start = row[0]
    row_end = row_start + len(text[row_start : row[1]].rstrip())
    entities = [entity for entity in wrapped.entities if entity.start < row[1] and entity.end > row_start]
    words = utterance.words
    row_words = words[
        bisect_right(words, row_start, key=lambda word: word.last) : bisect_left(
            words, row_end, key=lambda word: word.first
        )
    ]
    # Later layers override earlier ones.
    layers: list[tuple[Span, str]] = [(row, "italic $muted")] if utterance.doubtful else []
    if signal and signal.label in SIGNAL_TOPICS:
        layers += [(span, "bold") for span in signal.evidence if spans_overlap(span, row)]
    layers += [
        ((mention.start, mention.end), "on $warning 18%")
        for mention in wrapped.risk_mentions
        if mention.review != "rejected"
    ]
    layers += [
        ((entity.start, entity.end), _get_entity_style(entity, dark))
        for entity in entities
        if entity.review != "rejected"
    ]
    layers += [(span, "underline on $accent 16%") for span in wrapped.coded_spans]
    layers += [(span, "italic $warning") for span in find_low_confidence_words(utterance, row_words)]
    if playback_span:
        layers.append((playback_span, "on $cursor-row"))
    if cursor:
        layers.append((cursor, "bold reverse on $background"))

    boundaries = {boundary for span, _style in layers for boundary in span}
    for start, end in pairwise(
        sorted({row_start, row_end, *(boundary for boundary in boundaries if row_start < boundary < row_end)})
    ):
        styles = [
            style for (span_start, span_end), style in layers if span_start <= start and end <= span_end
        ]
        yield TextFragment(text[start:end], "|".join(styles), start)


def _get_entity_style(entity: Entity, dark: bool) -> str:
    color = get_label_color(entity.label, dark)
    return f"underline {color} on {color} 16%" if entity.review == "open" else f"underline {color}"
