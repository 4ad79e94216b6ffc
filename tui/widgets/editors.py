"""Multi-line text editors for notes and corrections."""

import re

from rich.text import Text
from textual import events
from textual.widgets import TextArea

from engine.core.sanitization import sanitize_text


class ProseEditor(TextArea):
    DEFAULT_CSS = """
    ProseEditor, ProseEditor:focus { border: none; padding: 0; background: transparent; }
    ProseEditor > .text-area--placeholder { color: $muted; text-style: italic; }
    """

    def __init__(self, text: str = "", *, placeholder: str = "", id: str | None = None) -> None:
        super().__init__(text, placeholder=placeholder, highlight_cursor_line=False, id=id)
        self.match_cursor_bracket = False

    def on_paste(self, event: events.Paste) -> None:
        event.text = sanitize_text(event.text)  # before TextArea's own handler inserts it


class NoteEditor(ProseEditor):
    """Highlights headings and dims each statement's citation. The note itself stays plain text."""

    def get_line(self, line_index: int) -> Text:
        line, colors = super().get_line(line_index), self.app.theme_variables
        if line.plain.isupper() and not line.plain.startswith("- "):
            line.stylize(f"bold {colors['primary']}")
        elif citation := re.fullmatch(r"- .*( \([^()]*\d\))", line.plain):
            line.stylize(colors["muted"], *citation.span(1))
        return line
