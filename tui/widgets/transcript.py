"""The transcript widget. It scrolls by utterance and row, so off-screen utterances need no layout."""

from itertools import islice
from typing import ClassVar

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from engine.review.navigation import TextSelection
from engine.review.state import ReviewState
from tui.widgets.transcript_layout import AnnotationRow, Row, RowAddress, TranscriptLayout
from tui.widgets.transcript_rendering import (
    TextFragment,
    format_utterance_position,
    get_role_width,
    render_gutter,
    render_speech_row,
)
from tui.widgets.wrapping import sanitize_inline, wrap_text

SCROLL_MARGIN_ROWS = 3  # rows kept in view around the cursor
MAX_LINE_WIDTH = 100  # longer lines are hard to read


class Transcript(Widget, can_focus=True):
    DEFAULT_CSS = """
    Transcript {
        width: 1fr; height: 1fr; padding-left: 1;
        border: round $primary; border-bottom: none; border-title-style: bold;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "word(-1)"),
        Binding("right", "word(1)"),
        Binding("up", "rows(-1)"),
        Binding("down", "rows(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home", "edge(0)"),
        Binding("end", "edge(-1)"),
    ]

    class Moved(Message):
        """The user moved the cursor."""

    def __init__(self, review: ReviewState) -> None:
        super().__init__()
        self.review, self.cursor = review, review.cursor
        self.playback_selection: TextSelection | None = None
        self.empty_messages: list[str] = []  # shown if no utterance is visible
        self._top_row: RowAddress = (0, 0)
        self._preferred_column: tuple[TextSelection, int] | None = None  # kept during vertical moves
        self._lines: list[tuple[int, tuple[TextFragment, ...]]] = []
        self._strip_cache: dict[tuple[TextFragment, ...], Strip] = {}
        self._style_cache: dict[str, Style] = {}
        last_utterance = max(
            review.utterances, key=lambda utterance: utterance.start or utterance.end or 0, default=None
        )
        self._time_width = (
            len(format_utterance_position(len(review.utterances), last_utterance)) if last_utterance else 0
        )
        self._role_width = get_role_width()
        self._gutter_width = self._time_width + self._role_width + 3
        self._row_layout = self.create_layout(MAX_LINE_WIDTH)
        self._layout_size = Size()

    def create_layout(self, width: int) -> TranscriptLayout:
        return TranscriptLayout(self.review, width)

    def _update_row_layout(self) -> None:
        """Rebuild the layout if the size changed. Textual paints a new size before it sends `Resize`."""
        if self._layout_size != self.size:
            self._layout_size = self.size
            self._row_layout = self.create_layout(
                max(20, min(MAX_LINE_WIDTH, self.size.width - self._gutter_width - 2))
            )
            self._strip_cache.clear()
            self._lines = []
            if self.cursor.visible_indices:
                self._clamp_scroll(scroll_to_cursor=True)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._style_cache.clear()
        self._strip_cache.clear()
        self._lines = []

    def redraw(self, *, scroll_to_cursor: bool = True) -> None:
        """Repaint the changed rows, by default after scrolling to the cursor."""
        if not self.size.height or not self.cursor.visible_indices:
            self._lines = []
            self.refresh()
            return
        self._update_row_layout()
        self._clamp_scroll(scroll_to_cursor)
        previous_lines, self._lines = self._lines, self._build_lines()
        for y, (_, fragments) in enumerate(self._lines):
            if y >= len(previous_lines) or previous_lines[y][1] != fragments:
                self.refresh(Region(0, y, self.size.width, 1))

    def _clamp_scroll(self, scroll_to_cursor: bool) -> None:
        position = min(self._top_row[0], len(self.cursor.visible_indices) - 1)
        self._top_row = position, min(self._top_row[1], len(self._row_layout.get_rows(position)) - 1)
        if scroll_to_cursor:
            self._scroll_to_cursor()
        self._top_row = min(
            self._top_row,
            self._row_layout.offset_address(self._row_layout.get_last_address(), 1 - self.size.height),
        )

    def render_line(self, y: int) -> Strip:
        self._update_row_layout()
        if not self._lines:
            self._lines = self._build_lines() if self.cursor.visible_indices else self._build_empty_lines()
        fragments = self._lines[y][1] if y < len(self._lines) else (TextFragment(""),)
        if fragments not in self._strip_cache:
            if len(self._strip_cache) > 500:
                self._strip_cache.clear()
            *text, scrollbar = (
                Segment(fragment.text, self._resolve_style(fragment.style)) for fragment in fragments
            )
            line = Strip(text).adjust_cell_length(
                self.size.width - scrollbar.cell_length, self._resolve_style("")
            )
            self._strip_cache[fragments] = Strip([*line, scrollbar], self.size.width)
        return self._strip_cache[fragments]

    def _resolve_style(self, layers: str) -> Style:
        if layers not in self._style_cache:
            style = self.visual_style
            for layer in filter(None, layers.split("|")):
                style += self.app.stylesheet.parse_style(layer)
            self._style_cache[layers] = style.rich_style
        return self._style_cache[layers]

    def _build_lines(self) -> list[tuple[int, tuple[TextFragment, ...]]]:
        height, visible_indices = self.size.height, self.cursor.visible_indices
        visible = list(islice(self._row_layout.iterate_rows(self._top_row, 1), height))
        thumb = self._get_thumb_rows(visible[-1][0]) if visible else range(0)
        lines = [
            (visible_indices[position], self._build_fragments(visible_indices[position], row))
            for (position, _), row in visible
        ]
        lines += [(visible_indices[-1], [])] * (height - len(lines))
        return [
            (index, (*fragments, TextFragment("▐" if y in thumb else " ", "$line")))
            for y, (index, fragments) in enumerate(lines)
        ]

    def _build_empty_lines(self) -> list[tuple[int, tuple[TextFragment, ...]]]:
        rows = [
            text[start:end]
            for text in map(sanitize_inline, self.empty_messages)
            for start, end in wrap_text(text, self.size.width - 4)
        ]
        rows = [""] * ((self.size.height - len(rows)) // 2) + rows
        return [(0, (TextFragment(row.center(self.size.width), "$muted"), TextFragment(""))) for row in rows]

    def _build_fragments(self, index: int, row: Row) -> list[TextFragment]:
        if isinstance(row, AnnotationRow) and row.is_rule:
            left_rule, right_rule = (
                "┄" * (self._gutter_width - 1) + " ",
                " " + "┄" * (self._row_layout.width - len(row.text) - 1),
            )
            return [
                TextFragment(left_rule, "$line"),
                TextFragment(row.text, row.style),
                TextFragment(right_rule, "$line"),
            ]
        if isinstance(row, AnnotationRow):
            return [TextFragment(" " * self._gutter_width), TextFragment(row.text, row.style)]
        wrapped, selection = self._row_layout.wrap_utterance(index), self.cursor.selection
        cursor = selection.span if selection.index == index else None
        playback_span = (
            self.playback_selection.span
            if self.playback_selection and self.playback_selection.index == index
            else None
        )
        signal = self.cursor.get_visible_signal(wrapped.utterance)
        return [
            *render_gutter(
                index,
                wrapped.utterance,
                self.review.format_speaker_name(wrapped.utterance),
                self._time_width,
                self._role_width,
                is_first_row=row[0] == 0,
                is_current=selection.index == index,
            ),
            *render_speech_row(wrapped, row, signal, cursor, playback_span, self.app.current_theme.dark),
        ]

    def _get_thumb_rows(self, bottom: RowAddress) -> range:
        if self._top_row == (0, 0) and bottom == self._row_layout.get_last_address():
            return range(0)
        scale = self.size.height / len(self.cursor.visible_indices)
        first, last = (
            scale * (position + row / len(self._row_layout.get_rows(position)))
            for position, row in (self._top_row, bottom)
        )
        return range(int(first), int(last) + 1)

    def _scroll_to_cursor(self) -> None:
        """Scroll minimally. A cursor outside the viewport is placed a third of the height from the top."""
        cursor_row, height = self._row_layout.get_cursor_address(), self.size.height
        margin = min(SCROLL_MARGIN_ROWS, (height - 1) // 2)
        if not self._top_row <= cursor_row <= self._row_layout.offset_address(self._top_row, height - 1):
            self._top_row = self._row_layout.offset_address(cursor_row, -(height // 3))
        self._top_row = min(
            max(self._top_row, self._row_layout.offset_address(cursor_row, margin + 1 - height)),
            self._row_layout.offset_address(cursor_row, -margin),
        )

    def _move_cursor_to_cell(
        self, index: int, fragments: list[TextFragment] | tuple[TextFragment, ...], x: int
    ) -> None:
        offset = None
        for fragment in fragments:
            if fragment.offset is not None and (x >= 0 or offset is None):
                char_index = len(set_cell_size(fragment.text, max(x, 0)))
                offset = fragment.offset + min(char_index, len(fragment.text) - 1)
            x -= cell_len(fragment.text)
        self.cursor.move_to(index, offset or 0)

    def _publish_cursor_move(self) -> None:
        self.redraw()
        self.post_message(self.Moved())

    def action_word(self, step: int) -> None:
        if self.cursor.visible_indices:
            self.cursor.move_by_word(step)
            self._publish_cursor_move()

    def action_rows(self, count: int) -> None:
        if not self.cursor.visible_indices:
            return
        step, selection, cursor_row = (
            (1 if count > 0 else -1),
            self.cursor.selection,
            self._row_layout.get_cursor_address(),
        )
        rows = self._row_layout.iterate_rows(self._row_layout.offset_address(cursor_row, count), step)
        if not self._preferred_column or self._preferred_column[0] != selection:
            fragments = self._build_fragments(
                selection.index, self._row_layout.get_rows(cursor_row[0])[cursor_row[1]]
            )
            left_fragments = [
                fragment
                for fragment in fragments
                if fragment.offset is None or fragment.offset < selection.start
            ]
            self._preferred_column = selection, sum(cell_len(fragment.text) for fragment in left_fragments)
        column = self._preferred_column[1]
        for (position, _), row in rows:  # an entity can fill several rows
            if not isinstance(row, AnnotationRow):
                index = self.cursor.visible_indices[position]
                self._move_cursor_to_cell(index, self._build_fragments(index, row), column)
                if self.cursor.selection != selection:
                    break
        self._preferred_column = self.cursor.selection, column
        self._publish_cursor_move()

    def action_page(self, step: int) -> None:
        if self.cursor.visible_indices:
            row_count = step * max(1, self.size.height - SCROLL_MARGIN_ROWS)
            self._top_row = self._row_layout.offset_address(self._top_row, row_count)
            if self._row_layout.offset_address(self._row_layout.get_cursor_address(), row_count) in (
                (0, 0),
                self._row_layout.get_last_address(),
            ):
                self.action_edge(0 if step < 0 else -1)
            else:
                self.action_rows(row_count)

    def action_edge(self, position: int) -> None:
        if self.cursor.visible_indices:
            index = self.cursor.visible_indices[position]
            self.cursor.move_to(index, len(self.review.utterances[index].text) if position else 0)
            self._publish_cursor_move()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y >= len(self._lines) or not self.cursor.visible_indices:
            return
        if offset.x == self.size.width - 1:
            self.cursor.move_to(
                self.cursor.visible_indices[
                    (len(self.cursor.visible_indices) - 1) * offset.y // max(1, self.size.height - 1)
                ]
            )
        else:
            self._move_cursor_to_cell(*self._lines[offset.y], offset.x)
        self._publish_cursor_move()

    def on_mouse_scroll_down(self) -> None:
        self._scroll_rows(SCROLL_MARGIN_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self._scroll_rows(-SCROLL_MARGIN_ROWS)

    def _scroll_rows(self, row_count: int) -> None:
        if self.cursor.visible_indices:
            self._top_row = self._row_layout.offset_address(self._top_row, row_count)
            self.redraw(scroll_to_cursor=False)
