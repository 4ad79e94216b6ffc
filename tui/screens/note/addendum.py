"""The dialog that adds an addendum to a finalized note."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Button

from localization import N_, _
from tui.dialogs.common import ConfirmDialog, Dialog
from tui.shell.base_screen import notify_error
from tui.widgets.editors import ProseEditor


class AddendumDialog(Dialog[bool]):
    """Stays open and retains the input if `save` raises."""

    DEFAULT_CSS = "AddendumDialog ProseEditor { height: 8; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "save_addendum", "Sign and add", priority=True)
    ]
    HINT = N_("ctrl+s sign and add · esc cancel")

    def __init__(self, save: Callable[[str], None], text: str = "") -> None:
        super().__init__(_("Addendum"))
        self.save = save
        self.editor = ProseEditor(
            text, placeholder=_("It is added below the note, with your name and the time.")
        )

    def compose_body(self) -> ComposeResult:
        yield self.editor
        with Horizontal(classes="buttons"):
            yield Button(_("Sign and add"))

    def on_mount(self) -> None:
        self.editor.move_cursor(self.editor.document.end)

    def on_button_pressed(self) -> None:
        self.action_save_addendum()

    def action_save_addendum(self) -> None:
        try:
            if self.is_active:
                self.save(self.editor.text)
        except Exception as error:
            notify_error(self, error)
        else:
            self.dismiss_once(True)

    def action_cancel(self) -> None:
        if not self.editor.text.strip():
            self.dismiss_once(None)
            return
        confirmation = ConfirmDialog(
            _("Discard the addendum?"),
            confirm_label=_("Discard"),
            cancel_label=_("Keep writing"),
            danger=True,
        )
        self.app.push_screen(confirmation, lambda confirmed: self.dismiss_once(None) if confirmed else None)
