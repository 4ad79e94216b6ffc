"""The title, status and key bars of every screen."""

from textual.content import Content
from textual.events import Click
from textual.screen import Screen
from textual.style import Style
from textual.widget import Widget

from tui.core.keymap import BoundAction, get_active_actions

PINNED_ACTION_IDS = ("page.back", "page.keys")


def justify_line(left: Content, right: Content, width: int) -> Content:
    """Return one line with `right` right-aligned. `left` is truncated if both do not fit."""
    left_width = max(width - right.cell_length - 1, 1)
    return Content.assemble(left.truncate(left_width, ellipsis=True, pad=True), " ", right)


class TextBar(Widget):
    """A line of left- and right-aligned text. The CSS type name `Bar` belongs to Textual's ProgressBar."""

    DEFAULT_CSS = "TextBar { height: 1; padding: 0 1; text-wrap: nowrap; background: $surface; }"

    left = right = Content()

    def set_text(self, left: Content, right: Content) -> None:
        if not (left.is_same(self.left) and right.is_same(self.right)):
            self.left, self.right = left, right
            self.refresh()

    def render(self) -> Content:
        return justify_line(self.left, self.right, self.size.width)


class KeyBar(TextBar):
    """Shows as many key hints as fit, in the order of BINDINGS. `PINNED_ACTION_IDS` are always shown."""

    DEFAULT_CSS = "KeyBar { background: $panel; }"

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, self._handle_bindings_updated)

    def _handle_bindings_updated(self, _: Screen[object]) -> None:
        self.refresh()

    def render(self) -> Content:
        visible_actions = [action for action in get_active_actions(self.screen) if action.binding.show]
        visible_actions.sort(key=lambda action: action.id.startswith("page."))
        pinned_hints = [
            self._render_hint(action)
            for action_id in PINNED_ACTION_IDS
            for action in visible_actions
            if action.id == action_id
        ]
        right = Content("  ").join(pinned_hints)
        left = Content()
        for hint in (
            self._render_hint(action) for action in visible_actions if action.id not in PINNED_ACTION_IDS
        ):
            if left.cell_length + hint.cell_length + 2 + right.cell_length > self.size.width:
                break
            left = Content.assemble(left, hint, "  ")
        return justify_line(left.rstrip(), right, self.size.width)

    @staticmethod
    def _render_hint(action: BoundAction) -> Content:
        hint = Content.assemble((action.key_label, "bold $accent"), " ", action.description)
        if not action.enabled:
            return hint.stylize("dim")
        return hint.stylize(Style.from_meta({"key": action.keys[0]}))

    def on_click(self, event: Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)
