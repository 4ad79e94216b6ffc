"""First-run screens: user name and passphrase, recovery key, signals setting and demo prompt."""

import secrets
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Button, Static

from engine.core.errors import UserError
from engine.vault.clients import normalize_name
from engine.vault.keys import normalize_recovery_key
from localization import N_, _
from tui.screens.form import FormScreen, LabeledInput
from tui.screens.passphrase import NewPassphraseForm
from tui.shell.base_screen import run_as_worker

SIGNALS_DESCRIPTION = N_(
    "Risk findings quote what was said about suicide or harm. Signals point to wording that relates to a "
    "topic such as anxiety. Both can be wrong, and are no diagnosis or alarm.\n\nSome places, such as "
    "Illinois, bar AI detection of emotions or mental states in therapy. With signals off, no signals, risk "
    "findings or Emotion tags are produced or stored."
)


class WelcomeScreen(NewPassphraseForm):
    """Dismisses with (name, passphrase), or None to restore a backup instead."""

    TITLE = N_("Welcome")
    SUB_TITLE = N_("step 1 of 3")
    CAN_GO_BACK = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "f2",
            "dismiss",
            N_("Restore a backup instead"),
            id="welcome.restore",
            tooltip=N_("Bring your records over from another computer"),
        )
    ]

    def compose_content(self) -> ComposeResult:
        yield Static(_("Create your vault"), classes="heading")
        yield Static(
            _("Recordings, transcripts and notes are kept encrypted on this computer."), classes="gap"
        )
        yield LabeledInput(_("Your name"), "name", placeholder=_("Signs your corrections and notes"))
        yield from self.compose_passphrase_fields(_("Passphrase"))
        yield self.create_feedback_line(_("Press enter after each line."))

    @run_as_worker
    async def submit_form(self) -> None:
        if not self.get_field_value("name").strip():
            self.query_one("#name").focus()
            raise UserError("Enter your name: the log records who did what.")
        self.dismiss((normalize_name(self.get_field_value("name")), self.read_new_passphrase()))


class ChoiceScreen(FormScreen):
    """Dismisses with True for the `yes_label` button and False for the `no_label` button."""

    CAN_GO_BACK = False
    DEFAULT_CSS = """
    ChoiceScreen #key {
        margin-top: 1; padding: 1 0; background: $surface;
        text-align: center; text-style: bold; color: $accent;
    }
    """

    def __init__(
        self,
        step_label: str,
        heading: str,
        text: str,
        yes_label: str,
        no_label: str = "",
        recovery_key: str = "",
    ) -> None:
        super().__init__()
        self.title, self.sub_title = _("Welcome"), step_label
        self.heading, self.text, self.yes_label, self.no_label, self.recovery_key = (
            heading,
            text,
            yes_label,
            no_label,
            recovery_key,
        )

    def compose_content(self) -> ComposeResult:
        yield Static(self.heading, classes="heading")
        yield Static(self.text)
        if self.recovery_key:
            yield Static(self.recovery_key, id="key")
        with Horizontal(classes="buttons"):
            if self.no_label:
                yield Button(self.no_label, id="no")
            yield Button(self.yes_label, id="yes", classes="first")

    def on_button_pressed(self, event: Button.Pressed) -> None:
        if self.is_active:
            self.dismiss(event.button.id == "yes")


def create_recovery_key_screen(recovery_key: str) -> ChoiceScreen:
    text = _(
        "If you forget your passphrase, this key is the only way back in. Nobody can reset it for you, and "
        "it is never shown again.\n\nKeep it on paper, locked up and away from this computer."
    )
    return ChoiceScreen(
        _("step 2 of 3"),
        _("Write down your recovery key"),
        text,
        _("I have written it down"),
        recovery_key=recovery_key,
    )


def create_signals_screen() -> ChoiceScreen:
    return ChoiceScreen(
        _("step 3 of 3"),
        _("Show risk findings and signals?"),
        _(SIGNALS_DESCRIPTION),
        _("Signals on"),
        _("Signals off"),
    )


def create_demo_screen() -> ChoiceScreen:
    text = _(
        "Would you like to try a sample first? It is a one-minute invented session with synthetic voices, "
        "and it stays out of your vault."
    )
    return ChoiceScreen("", _("Your vault is ready"), text, _("Try the sample"), _("Start working"))


class KeyCheckScreen(FormScreen):
    """Dismisses with True when two random groups of the key are entered, or None to show it again."""

    TITLE = N_("Welcome")
    SUB_TITLE = N_("step 2 of 3")

    def __init__(self, recovery_key: str) -> None:
        super().__init__()
        groups = list(enumerate(recovery_key.split("-"), 1))
        self.expected_groups = dict(sorted(secrets.SystemRandom().sample(groups, 2)))

    def compose_content(self) -> ComposeResult:
        yield Static(_("Check your copy"), classes="heading")
        yield Static(_("From your paper, type two of the key's eight groups."), classes="gap")
        for group_number in self.expected_groups:
            yield LabeledInput(
                _("Group {number}", number=group_number),
                f"group-{group_number}",
                placeholder=_("Four characters"),
            )
        yield self.create_feedback_line(_("Press esc to see the key again."))

    def submit_form(self) -> None:
        for group_number, group in self.expected_groups.items():
            if normalize_recovery_key(self.get_field_value(f"group-{group_number}")) != group:
                self.query_one(f"#group-{group_number}").focus()
                return self.show_error(
                    UserError(
                        "Group {number} does not match. Press esc to see the key again.",
                        number=str(group_number),
                    )
                )
        self.dismiss(True)
