"""The view of a structured note: a cursor over its rows, and an editor that replaces one row in place."""

from collections.abc import Sequence

from textual import events
from textual.containers import VerticalScroll
from textual.content import Content
from textual.geometry import Region
from textual.message import Message
from textual.style import Style
from textual.widgets import Static

from engine.core.sanitization import sanitize_text
from engine.notes import Note
from engine.notes.entries import ENTRY_TEMPLATE, SUMMARY_SECTION_ID
from tui.screens.note import layout
from tui.screens.note.layout import OutlineRow
from tui.widgets.editors import ProseEditor

SCROLL_LINE_COUNT = 3
SCROLL_MARGIN_LINES = 2


class NoteOutline(VerticalScroll):
    DEFAULT_CSS = f"""
    NoteOutline {{
        scrollbar-gutter: stable;
        & > Static {{ text-wrap: nowrap; }}
        & > ProseEditor, & > ProseEditor:focus {{
            height: auto; max-height: 80%; display: none;
            border-left: outer $accent; padding-left: {layout.INDENT_WIDTH - 1}; background: $surface;
        }}
    }}
    """

    class Moved(Message):
        pass

    def __init__(self) -> None:
        self._above, self.editor, self._below = Static(), ProseEditor(), Static()
        super().__init__(self._above, self.editor, self._below, id="outline")
        self.rows: list[OutlineRow] = []
        self.cursor = 0
        self.editing_row: OutlineRow | None = None
        self._note = Note(text="")
        self._notices: Sequence[str] = ()
        self._cursor_region = Region()

    @property
    def selected_row(self) -> OutlineRow:
        return self.rows[self.cursor]

    def show_note(self, note: Note, notices: Sequence[str]) -> None:
        """Keep the cursor on its row, or on its index if the row is gone."""
        assert note.content
        selected = self.editing_row or (self.selected_row if self.rows else None)
        is_opening_entry = not self.rows and bool(note.edits and note.edits.template == ENTRY_TEMPLATE)
        self._note, self._notices = note, notices
        self.rows = layout.list_rows(note.content.sections, self.editing_row)
        keys = [row.key for row in self.rows]
        if selected and selected.key in keys:
            self.cursor = keys.index(selected.key)
        elif self.editing_row:  # the draft lost the statement that is being edited
            self.rows.insert(self.cursor, self.editing_row)
        elif is_opening_entry and not (self.rows[0].statement or self.rows[0].section.text):
            self.select_section(SUMMARY_SECTION_ID)  # text under Risk would reach the briefing as such
        self.move_cursor_to(self.cursor)

    def move_cursor_to(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.rows) - 1))
        self._redraw()
        self.call_after_refresh(self.scroll_to_cursor)
        self.post_message(self.Moved())

    def move_cursor(self, step: int) -> None:
        """Scroll instead while the selected row continues beyond the viewport."""
        region, viewport = self._cursor_region, self.window_region
        if viewport.overlaps(region) and (
            region.bottom > viewport.bottom if step > 0 else region.y < viewport.y
        ):
            self.scroll_relative(y=step * SCROLL_LINE_COUNT, animate=False)
        elif 0 <= self.cursor + step < len(self.rows):
            self.move_cursor_to(self.cursor + step)
        else:
            self.scroll_relative(y=step * SCROLL_LINE_COUNT, animate=False)

    def move_section(self, step: int) -> None:
        section_ids = list(dict.fromkeys(row.section.id for row in self.rows))
        self.select_section(
            section_ids[(section_ids.index(self.selected_row.section.id) + step) % len(section_ids)]
        )

    def select_section(self, section_id: str) -> None:
        self.move_cursor_to([row.section.id for row in self.rows].index(section_id))

    def start_editing(self, row: OutlineRow) -> None:
        self.editing_row = row
        text = (row.statement.text or row.statement.draft_text) if row.statement else row.section.text
        self.editor.load_text(sanitize_text(text))
        self.editor.move_cursor(self.editor.document.end)
        self.editor.display = True
        self.show_note(self._note, self._notices)
        self.screen.set_focus(self.editor, scroll_visible=False)

    def stop_editing(self) -> None:
        """Call `show_note` afterwards."""
        self.editing_row = None
        self.screen.set_focus(self, scroll_visible=False)
        self.editor.display = False

    def scroll_to_cursor(self) -> None:
        region = self.editor.virtual_region if self.editing_row else self._cursor_region
        top = region.y if self.cursor or self.editing_row else 0  # the notices precede the first row
        is_last = self.cursor == len(self.rows) - 1 and not self.editing_row  # the signature follows
        bottom = self.virtual_size.height if is_last else region.bottom + SCROLL_MARGIN_LINES
        height = min(bottom - top, self.scrollable_content_region.height)
        self.scroll_to_region(Region(0, top, 1, height), animate=False, immediate=True)

    def on_resize(self) -> None:
        if self.rows:
            self.move_cursor_to(self.cursor)

    def on_text_area_changed(self) -> None:
        self.call_after_refresh(self.scroll_to_cursor)

    def on_click(self, event: events.Click) -> None:
        if self.editing_row:
            self.editor.focus()
        elif (index := event.style.meta.get("row")) is not None:
            self.move_cursor_to(index)

    def _redraw(self) -> None:
        if not self.size:  # not laid out yet; `on_resize` redraws
            return
        width, sections = self.scrollable_content_region.width - 1, self._note.list_sections()
        citation_width = layout.measure_citation_width(sections)
        lines = [
            " " + line
            for notice in self._notices
            for line in layout.wrap_paragraphs(notice, width - 1, "$warning")
        ]
        cursor_start = cursor_end = 0
        for index, row in enumerate(self.rows):
            has_heading = index == 0 or row.section.id != self.rows[index - 1].section.id
            if has_heading:
                lines += [Content()] * bool(lines) + [layout.render_heading(row.section)]
            placeholder = layout.get_placeholder(row.section, self._note)
            row_lines = layout.render_row(row, width, citation_width, placeholder)
            if index == self.cursor:
                cursor_start, cursor_end = len(lines), len(lines) + len(row_lines)
                self._cursor_region = Region(0, cursor_start - has_heading, 1, len(row_lines) + has_heading)
                lines += [
                    Content.assemble(("▌", "$primary"), line).stylize_before("on $cursor-row")
                    for line in row_lines
                ]
            else:
                lines += [(" " + line).stylize(Style.from_meta({"row": index})) for line in row_lines]
        lines += layout.render_signed_blocks(self._note.list_signed_blocks(), width)
        above, below = (lines[:cursor_start], lines[cursor_end:]) if self.editing_row else (lines, [])
        self._above.update(Content("\n").join(above))
        self._below.update(Content("\n").join(below))
        self._below.display = bool(below)
