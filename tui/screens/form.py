"""The base class of screens that show one centered form, such as setup, unlock and key rotation."""

from collections.abc import Iterator
from contextlib import contextmanager

from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Input, Label, Static

from engine.core.errors import describe_error
from localization import _
from tui.core.messages import format_message
from tui.shell.base_screen import BaseScreen

WORDMARK = Content.assemble(("▁▂▅▃▇▄▂▆▃▁", "$primary"), ("  therapy-tui\n", "bold"))


class LabeledInput(Horizontal):
    """An `Input` with a label on its left."""

    DEFAULT_CSS = """
    LabeledInput { height: 3; }
    LabeledInput > Label { width: 19; height: 3; padding-right: 1; content-align: left middle; }
    LabeledInput > Input { width: 1fr; }
    """

    def __init__(self, label: str, id: str, *, password: bool = False, placeholder: str = "") -> None:
        super().__init__(Label(label), Input(id=id, password=password, placeholder=placeholder))


class FormScreen(BaseScreen):
    """Subclasses implement `compose_content`. Enter focuses the next field; the last calls `submit_form`."""

    DEFAULT_CSS = """
    FormScreen > #body { align: center middle; }
    FormScreen #wordmark { width: 70; max-width: 100%; height: 3; text-align: center; }
    FormScreen.-short #wordmark { display: none; }
    FormScreen #form {
        width: 70; max-width: 100%; height: auto; max-height: 100%; padding: 1 3;
        border: round $line; background: $background;
        & > .heading { margin-bottom: 1; }
        & > .gap { margin-bottom: 1; }
        & > #feedback { color: $muted; min-height: 1; }
        & > #feedback.problem { color: $error; }
    }
    """
    AUTO_FOCUS = "Input, Button.first"
    VERTICAL_BREAKPOINTS = [(0, "-short"), (28, "-tall")]  # noqa: RUF012
    CAN_GO_BACK = True
    title_action_ids = ("app.quit",)
    _is_busy = False

    def compose_content(self) -> ComposeResult:
        raise NotImplementedError

    def submit_form(self) -> None:
        raise NotImplementedError

    def compose_body(self) -> ComposeResult:
        tagline = (_("Your sessions stay on this computer"), "$muted")
        yield Static(Content.assemble(WORDMARK, tagline), id="wordmark")
        with VerticalScroll(id="form", can_focus=False):
            yield from self.compose_content()

    @staticmethod
    def create_feedback_line(hint: str = "") -> Static:
        return Static(hint, id="feedback", markup=False)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self._is_busy:  # the worker would keep running, then dismiss whichever screen is active
            return action not in ("back", "keys", "recover_vault")
        return self.CAN_GO_BACK or action != "back"

    def get_field_value(self, field_id: str) -> str:
        return self.query_one(f"#{field_id}", Input).value

    def show_feedback(self, text: str, *, is_error: bool = False) -> None:
        self.query_one("#feedback", Static).set_class(is_error, "problem").update(text)

    def show_error(self, error: BaseException) -> None:
        self.show_feedback(format_message(describe_error(error)), is_error=True)

    @contextmanager
    def show_busy_state(self, text: str) -> Iterator[None]:
        """Show `text` and disable the form inside the block, to prevent a second submission."""
        focused, form = self.focused, self.query_one("#form")
        self.show_feedback(text)
        form.disabled = self._is_busy = True
        try:
            yield
        finally:
            form.disabled = self._is_busy = False
            self.set_focus(focused)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is self.query(Input).last():
            self.submit_form()
        else:
            self.focus_next(Input)

    def key_down(self) -> None:
        self.focus_next()

    def key_up(self) -> None:
        self.focus_previous()

    key_right, key_left = key_down, key_up
