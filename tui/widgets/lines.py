"""Widgets for frequently updated text."""

from itertools import zip_longest

from textual.content import Content
from textual.geometry import Region
from textual.reactive import reactive
from textual.strip import Strip
from textual.visual import Visual
from textual.widget import Widget


class LineView(Widget):
    """Repaints only the changed lines and never triggers a layout pass."""

    DEFAULT_CSS = "LineView { text-wrap: nowrap; text-overflow: ellipsis; }"
    _lines: tuple[Content, ...] = ()

    def set_lines(self, *lines: Content | str) -> None:
        previous_lines = self._lines
        self._lines = tuple(Content(line) if isinstance(line, str) else line for line in lines)
        for y, (old, new) in enumerate(zip_longest(previous_lines, self._lines, fillvalue=Content())):
            if not new.is_same(old):
                self.refresh(Region(0, y, self.size.width, 1))

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else Content()
        padded = line.truncate(self.size.width, ellipsis=True, pad=True)
        return Visual.to_strips(self, padded, self.size.width, 1, self.visual_style)[0]


class BottomBorder(Widget):
    """The bottom border of the widget above, whose own subtitle would repaint all of it on each change."""

    DEFAULT_CSS = "BottomBorder { height: 1; color: $primary; text-wrap: nowrap; }"
    text = reactive("")

    def render(self) -> Content:
        label = Content.styled(f" {self.text} " if self.text else "", "$muted")
        return Content.assemble("╰", "─" * (self.size.width - label.cell_length - 3), label, "─╯")
