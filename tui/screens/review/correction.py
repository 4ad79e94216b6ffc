"""The dialog that edits the text of an utterance."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from engine.core.errors import describe_error
from engine.core.session import Utterance
from engine.core.words import Span
from localization import N_, _
from tui.core.messages import format_message
from tui.dialogs.common import Dialog
from tui.screens.review.dialogs import format_role_and_time
from tui.widgets.editors import ProseEditor
from tui.widgets.wrapping import sanitize_inline


class CorrectionDialog(Dialog[bool]):
    """Stays open and retains the input if `save` raises."""

    DEFAULT_CSS = """
    CorrectionDialog > #box { width: 90; }
    CorrectionDialog ProseEditor { height: auto; min-height: 3; max-height: 12; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "save_correction", "Save", priority=True)]
    HINT = N_("enter save · esc cancel · no text removes the turn")

    def __init__(self, utterance: Utterance, span: Span, save: Callable[[str], None]) -> None:
        super().__init__(_("Correct the words · {speaker}", speaker=format_role_and_time(utterance)))
        self.editor, self.span, self.save = ProseEditor(sanitize_inline(utterance.text)), span, save
        self.error_label = Static(classes="problem", markup=False)
        self.error_label.display = False

    def compose_body(self) -> ComposeResult:
        yield self.editor
        yield self.error_label

    def on_mount(self) -> None:
        self.call_after_refresh(self.editor.scroll_cursor_visible, center=True)
        self.editor.move_cursor((0, self.span[1]))

    def action_save_correction(self) -> None:
        try:
            if self.is_active:
                self.save(self.editor.text)
        except Exception as error:
            self.error_label.update(format_message(describe_error(error)))
            self.error_label.display = True
        else:
            self.dismiss_once(True)
