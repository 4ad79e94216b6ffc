"""A virtualized table with a row cursor. Only the visible rows are rendered."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from localization import translate_deferred

Cells = Sequence[str | Content]


@dataclass(frozen=True)
class Column:
    title: str = ""
    width: int = 0  # 0: an equal share of the remaining width
    align_right: bool = False
    max_width: int = 1000


class Table[T](ScrollView, can_focus=True, inherit_bindings=False):
    DEFAULT_CSS = "Table { height: 1fr; overflow-x: hidden; overflow-y: auto; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home", "move(-1000000000)"),
        Binding("end", "move(1000000000)"),
    ]

    @dataclass
    class Moved(Message):
        table: Table[Any]

    @dataclass
    class Opened(Message):
        """Posted on a double click. Screens bind enter themselves, so that the footer can describe it."""

        table: Table[Any]

    def __init__(
        self,
        columns: Sequence[Column],
        format_row: Callable[[T], Cells],
        *,
        title: str = "",
        id: str | None = None,
    ) -> None:
        super().__init__(id=id, classes="panel")
        self.columns, self.format_row = columns, format_row
        self.border_title = Content(title)
        self.items: Sequence[T] = ()
        self.cursor = 0
        self.empty_message = ""

    @property
    def selected_item(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    @property
    def _header_height(self) -> int:
        return int(any(column.title for column in self.columns))

    def set_items(self, items: Sequence[T], *, empty_message: str = "", cursor: int | None = None) -> None:
        """Replace the items. `empty_message` is displayed if there are none."""
        self.items, self.empty_message = items, empty_message
        self.virtual_size = Size(0, len(items) + self._header_height)
        self.refresh()
        self.move_cursor(self.cursor if cursor is None else cursor)

    def move_cursor(self, index: int) -> None:
        self.refresh_cursor_row()
        self.cursor = max(0, min(index, len(self.items) - 1))
        self.call_after_refresh(self._scroll_to_cursor)
        self._scroll_to_cursor()
        self.refresh_cursor_row()
        self.post_message(self.Moved(self))

    def refresh_cursor_row(self) -> None:
        self.refresh_line(self.cursor + self._header_height)

    def _scroll_to_cursor(self) -> None:
        visible_row_count = max(self.size.height - self._header_height, 1)
        top = min(max(self.scroll_offset.y, self.cursor - visible_row_count + 1), self.cursor)
        self.scroll_to(y=top, animate=False, immediate=True)

    def action_move(self, step: int) -> None:
        self.move_cursor(self.cursor + step)

    def action_page(self, step: int) -> None:
        self.action_move(step * (self.size.height - self._header_height))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        row = offset.y - self._header_height if offset else -1
        if row >= 0 and self.scroll_offset.y + row < len(self.items):
            self.move_cursor(self.scroll_offset.y + row)
            if event.chain == 2:
                self.post_message(self.Opened(self))

    def render_line(self, y: int) -> Strip:
        width = self.scrollable_content_region.width
        line = self._build_line(y, width).truncate(width, pad=True)
        # `Visual.to_strips` would also wrap the line and create a style per segment for text selection.
        return Strip(line.render_segments(self.visual_style), width)

    def _build_line(self, y: int, width: int) -> Content:
        if not self.items:
            lines = self.empty_message.split("\n")
            row = y - (self.size.height - len(lines)) // 2
            return Content.styled(lines[row].center(width), "$muted") if 0 <= row < len(lines) else Content()
        if y < self._header_height:
            titles = [translate_deferred(column.title) for column in self.columns]
            return self._build_row(" ", titles, width).stylize("$muted")
        index = self.scroll_offset.y + y - self._header_height
        if index >= len(self.items):
            return Content()
        if index != self.cursor:
            return self._build_row(" ", self.format_row(self.items[index]), width)
        is_active = self.has_focus or not self.can_focus  # if unfocusable, its screen moves the cursor
        cursor_marker = Content.styled("▌", "$primary") if is_active else Content.styled("▏", "$muted")
        row_style = "bold on $cursor-row" if is_active else "on $surface"
        return self._build_row(cursor_marker, self.format_row(self.items[index]), width).stylize_before(
            row_style
        )

    def _build_row(self, cursor_marker: str | Content, cells: Cells, width: int) -> Content:
        flexible_count = sum(not column.width for column in self.columns) or 1
        free_width = width - sum(column.width + 2 for column in self.columns)
        parts = []
        for column, cell in zip(self.columns, cells, strict=True):
            column_width = column.width or min(max(free_width // flexible_count, 1), column.max_width)
            text = _create_cell_content(cell).truncate(column_width, ellipsis=True)
            padding = " " * (column_width - text.cell_length)
            parts.append(
                Content.assemble(padding, text) if column.align_right else Content.assemble(text, padding)
            )
        return Content.assemble(cursor_marker, Content("  ").join(parts)).truncate(width, pad=True)


def _create_cell_content(cell: str | Content) -> Content:
    """Replace tabs and line breaks with spaces, since `render_line` outputs the text unprocessed."""
    content = Content(cell) if isinstance(cell, str) else cell
    if content.plain.isprintable():
        return content
    return Content(re.sub(r"[\t\n]", " ", content.plain), list(content.spans))
