"""The keymap screen: lists and edits the key bindings of the previous screen."""

from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.keys import key_to_character
from textual.screen import Screen
from textual.widgets import Static

from engine.core.errors import UserError
from localization import N_, _
from tui.core.keymap import BoundAction, format_key_label, get_all_actions
from tui.dialogs.common import Dialog
from tui.shell.base_screen import BaseScreen, run_as_worker
from tui.widgets.table import Cells, Column, Table

NAVIGATION_KEYS = {"up", "down", "pageup", "pagedown", "home", "end", "tab", "shift+tab"}


class KeyCaptureDialog(Dialog[str]):
    HINT = N_("esc cancel")

    def on_key(self, event: events.Key) -> None:
        if event.key != "escape":
            event.stop()
            self.dismiss_once(event.key)


class KeymapScreen(BaseScreen):
    TITLE = N_("Keys")
    DEFAULT_CSS = "KeymapScreen #help { height: 1; padding: 0 2; color: $muted; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter",
            "change_key",
            N_("Change key"),
            id="keys.change",
            tooltip=N_("Give this action another key"),
        ),
        Binding(
            "delete,backspace",
            "reset_key",
            N_("Default key"),
            id="keys.reset",
            tooltip=N_("Restore the default key"),
        ),
    ]

    def __init__(self, target_screen: Screen[Any]) -> None:
        super().__init__()
        self.target_screen, self.sub_title = target_screen, target_screen.title
        self.table = Table(
            [Column(_("Key"), 9), Column(_("Action"), 20), Column(_("What it does"))], self._format_row
        )
        self.table.border_subtitle = _("↑↓ move · tab goes to the next field or list")

    def compose_body(self) -> ComposeResult:
        yield self.table
        yield Static(id="help", markup=False)

    def on_mount(self) -> None:
        self._update_table()

    def _update_table(self) -> None:
        self.table.set_items(get_all_actions(self.target_screen, self.settings.keys))

    def _format_row(self, action: BoundAction) -> Cells:
        key = Content.styled(action.key_label, "bold $accent")
        return key, action.description, Content.styled(action.tooltip, "$muted")

    def on_table_moved(self) -> None:
        """Repeat the selected action's tooltip, which a narrow table truncates."""
        if action := self.table.selected_item:
            self.query_one("#help", Static).update(action.tooltip, layout=False)

    def on_table_opened(self) -> None:
        self.action_change_key()

    @run_as_worker
    async def action_change_key(self) -> None:
        action = self.table.selected_item
        assert action
        key = await self.show_dialog(
            KeyCaptureDialog(
                _("Change key"), _("Press the new key for “{description}”.", description=action.description)
            )
        )
        if key:
            self._apply_keymap(action, {**self.settings.keys, action.id: key})

    @run_as_worker
    async def action_reset_key(self) -> None:
        action = self.table.selected_item
        assert action
        self._apply_keymap(
            action,
            {binding_id: key for binding_id, key in self.settings.keys.items() if binding_id != action.id},
        )

    def _apply_keymap(self, action: BoundAction, keymap: dict[str, str]) -> None:
        actions_by_id = {other.id: other for other in get_all_actions(self.target_screen, keymap)}
        requested_keys = set(actions_by_id.pop(action.id).keys)
        if action.id in keymap and requested_keys & NAVIGATION_KEYS:
            raise UserError("That key moves the cursor. Choose another.")
        if action.id in keymap and action.binding.priority and any(map(key_to_character, requested_keys)):
            raise UserError("That key is needed for typing. Choose one with ctrl, or a function key.")
        for other in actions_by_id.values():
            if conflicting_keys := requested_keys.intersection(other.keys):
                key_label = format_key_label(conflicting_keys.pop())
                raise UserError(
                    "{key} is “{action}”. Change that one first.", key=key_label, action=other.description
                )
        self.shell.update_settings(keys=keymap)
        self._update_table()

    def action_keys(self) -> None:
        self.dismiss()
