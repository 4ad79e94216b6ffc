"""The dialog in which the user types a drug and its dose, or a questionnaire and its score."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from engine.core.errors import describe_error
from engine.core.session import Measure, Medication
from localization import N_, _
from tui.core.messages import format_message
from tui.dialogs.common import Dialog
from tui.widgets.wrapping import sanitize_inline


class FactDialog(Dialog[str]):
    """Returns the result of `save(name, value)`. Stays open and retains the input if `save` raises."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("up,down", "app.focus_next", "Other field")]
    HINT = N_("tab other field · enter save · esc cancel")

    def __init__(self, fact: Medication | Measure, save: Callable[[str, str], str]) -> None:
        if isinstance(fact, Medication):
            title, fields = (
                _("Correct the medication"),
                {_("Medication"): fact.name, _("Dose"): fact.dose or ""},
            )
        else:
            title, fields = (
                _("Correct the score"),
                {_("Questionnaire"): fact.instrument, _("Score"): str(fact.score)},
            )
        super().__init__(title, _("This changes the note and the history. The transcript keeps its words."))
        self.save, self.inputs = save, [Input(sanitize_inline(value)) for value in fields.values()]
        for field, label in zip(self.inputs, fields, strict=True):
            field.border_title = label
        self.initial_input = self.inputs[isinstance(fact, Measure)]
        self.error_label = Static(classes="problem", markup=False)
        self.error_label.display = False

    def compose_body(self) -> ComposeResult:
        yield from (*self.inputs, self.error_label)

    def on_mount(self) -> None:
        self.initial_input.focus()

    def on_input_submitted(self) -> None:
        try:
            if self.is_active:
                self.dismiss_once(self.save(self.inputs[0].value, self.inputs[1].value))
        except Exception as error:
            self.error_label.update(format_message(describe_error(error)))
            self.error_label.display = True
