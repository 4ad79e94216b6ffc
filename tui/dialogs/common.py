"""Modal dialogs. Escape dismisses with None, and text is never parsed as markup."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Input, OptionList, Static
from textual.widgets.option_list import Option

from engine.core.errors import UserError
from localization import N_, _, pgettext, translate_deferred
from tui.core.messages import format_message

MAX_NUMBERED_OPTIONS = 9


def format_option_labels(rows: Sequence[tuple[str, str]]) -> list[Content]:
    """Return a `SelectDialog` label for each (name, description), with the descriptions aligned."""
    name_width = max((len(name) for name, _description in rows), default=0) + 2
    return [Content.assemble(name.ljust(name_width), (description, "$muted")) for name, description in rows]


class Dialog[T](ModalScreen[T | None]):
    """A modal dialog with a title. Subclasses yield their widgets from `compose_body`."""

    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        background: $background 70%;

        & > #box {
            width: 72; max-width: 96%; height: auto; max-height: 100%; overflow-y: auto;
            padding: 1 2;
            background: $surface;
            border: round $primary;
            border-title-style: bold;
            border-subtitle-color: $muted;
        }
        &.-danger > #box { border: round $error; }
        #message { margin-bottom: 1; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel", "Cancel")]
    HINT = N_("enter OK · esc cancel")

    def __init__(self, title: str, message: str | Content = "", *, danger: bool = False) -> None:
        super().__init__(classes="-danger" if danger else "")
        self.heading, self.message = title, message

    def compose_body(self) -> ComposeResult:
        yield from ()

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title, box.border_subtitle = (
                Content(self.heading),
                Content(translate_deferred(self.HINT)),
            )
            if self.message:
                text = format_message(self.message) if isinstance(self.message, str) else self.message
                yield Static(text, id="message", markup=False)
            yield from self.compose_body()

    def dismiss_once(self, value: T | None) -> None:
        if self.is_active:  # a second key event may arrive before the dialog is removed
            self.dismiss(value)

    def action_cancel(self) -> None:
        self.dismiss_once(None)


class MessageDialog(Dialog[None]):
    """A message that stays until it is dismissed, unlike a notification."""

    DEFAULT_CSS = "MessageDialog.-danger > #box #message, MessageDialog > #box #message { margin-bottom: 0; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "cancel", "Close"),
        Binding("up,pageup", "scroll_message(-3)"),
        Binding("down,pagedown", "scroll_message(3)"),
    ]
    HINT = N_("enter close")

    def action_scroll_message(self, lines: int) -> None:
        self.query_one("#box").scroll_relative(y=lines, animate=False)


class ConfirmDialog(Dialog[bool]):
    """Returns True if confirmed. With `danger` or `default_to_cancel`, the cancel button has the focus."""

    DEFAULT_CSS = "ConfirmDialog > #box #message { margin-bottom: 0; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,right", "app.focus_next", "Other button"),
    ]

    def __init__(
        self,
        title: str,
        message: str = "",
        *,
        confirm_label: str = "",
        cancel_label: str = "",
        danger: bool = False,
        default_to_cancel: bool = False,
    ) -> None:
        super().__init__(title, message, danger=danger)
        self.confirm_label, self.cancel_label = confirm_label or _("Yes"), cancel_label or _("Cancel")
        self.danger, self.default_to_cancel = danger, default_to_cancel or danger
        yes_key, no_key = pgettext("key for yes", "y"), pgettext("key for no", "n")
        self.HINT = _("{yes_key} yes · {no_key} no", yes_key=yes_key, no_key=no_key)
        self.answers_by_key = {"y": True, "n": False, yes_key: True, no_key: False}

    def compose_body(self) -> ComposeResult:
        with Horizontal(classes="buttons"):
            yield Button(Content(self.cancel_label), id="no")
            yield Button(Content(self.confirm_label), id="yes", variant="error" if self.danger else "default")

    def on_mount(self) -> None:
        self.query_one("#no" if self.default_to_cancel else "#yes").focus()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss_once(event.button.id == "yes")

    def on_key(self, event: events.Key) -> None:
        if event.key in self.answers_by_key:
            event.stop()
            self.dismiss_once(self.answers_by_key[event.key])


class InputDialog(Dialog[str]):
    """Returns one line of text, or None. If `validate` raises, the dialog stays open and shows the error."""

    def __init__(
        self,
        title: str,
        message: str = "",
        *,
        value: str = "",
        placeholder: str = "",
        password: bool = False,
        validate: Callable[[str], object] | None = None,
        danger: bool = False,
    ) -> None:
        super().__init__(title, message, danger=danger)
        self.value, self.placeholder, self.password, self.validate = value, placeholder, password, validate

    def compose_body(self) -> ComposeResult:
        yield Input(self.value, self.placeholder, password=self.password)
        error_label = Static(classes="problem", markup=False)
        error_label.display = False
        yield error_label

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            if self.validate:
                self.validate(event.value)
        except UserError as error:
            error_label = self.query_one(".problem", Static)
            error_label.update(format_message(error.message))
            error_label.display = True
        else:
            self.dismiss_once(event.value)


class SelectDialog[T](Dialog[T]):
    """Returns the selected option's value, or None. Digits select in a short list; long lists filter."""

    DEFAULT_CSS = """
    SelectDialog OptionList, SelectDialog OptionList:focus {
        height: auto; max-height: 12; border: none; padding: 0;
        background: transparent; background-tint: transparent; text-wrap: nowrap; text-overflow: ellipsis;
        & > .option-list--option { padding: 0 1; }
        & > .option-list--option-highlighted { background: $cursor-row; color: $foreground; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move_cursor(-1)", "Up"),
        Binding("down", "move_cursor(1)", "Down"),
        *(Binding(str(index + 1), f"select_index({index})", "Pick") for index in range(MAX_NUMBERED_OPTIONS)),
    ]
    HINT = N_("↑↓ move · enter choose · esc cancel")

    def __init__(
        self,
        title: str,
        options: Sequence[tuple[str | Content, T]],
        message: str = "",
        *,
        current: T | None = None,
        danger: bool = False,
    ) -> None:
        super().__init__(title, message, danger=danger)
        self.labels = [Content(label) if isinstance(label, str) else label for label, _value in options]
        self.values = [value for _label, value in options]
        self.initial_index = self.values.index(current) if current in self.values else 0
        self.is_filterable = len(options) > MAX_NUMBERED_OPTIONS

    def compose_body(self) -> ComposeResult:
        if self.is_filterable:
            yield Input(placeholder=_("Type to narrow the list"))
        yield OptionList()

    def on_mount(self) -> None:
        self._populate_options("", self.initial_index)

    def _populate_options(self, query: str, highlighted: int = 0) -> None:
        options = self.query_one(OptionList).set_options(
            Option(
                label if self.is_filterable else Content.assemble((f"{index + 1}  ", "$accent"), label),
                id=str(index),
            )
            for index, label in enumerate(self.labels)
            if query.casefold() in label.plain.casefold()
        )
        options.highlighted = highlighted

    def on_input_changed(self, event: Input.Changed) -> None:
        self._populate_options(event.value)

    def on_input_submitted(self) -> None:
        self.query_one(OptionList).action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss_once(self.values[int(event.option_id or 0)])

    def action_move_cursor(self, step: int) -> None:
        options = self.query_one(OptionList)
        options.action_cursor_down() if step > 0 else options.action_cursor_up()

    def action_select_index(self, index: int) -> None:
        if not self.is_filterable and index < len(self.values):
            self.dismiss_once(self.values[index])
