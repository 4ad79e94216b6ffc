"""The form for a new passphrase, and the screen that sets one with the recovery key."""

from asyncio import to_thread
from collections.abc import Callable

from textual.app import ComposeResult
from textual.widgets import Input, Static

from engine.core.errors import UserError
from engine.vault import Vault, WrongSecretError, validate_passphrase
from localization import N_, _
from tui.screens.form import FormScreen, LabeledInput
from tui.shell.base_screen import run_as_worker


class NewPassphraseForm(FormScreen):
    def compose_passphrase_fields(self, label: str = "") -> ComposeResult:
        yield LabeledInput(
            label or _("New passphrase"), "new", password=True, placeholder=_("Five random words are good")
        )
        yield LabeledInput(_("Repeat"), "confirmation", password=True)

    def read_new_passphrase(self) -> str:
        passphrase_input, confirmation_input = (
            self.query_one("#new", Input),
            self.query_one("#confirmation", Input),
        )
        try:
            validate_passphrase(passphrase_input.value)
            if passphrase_input.value != confirmation_input.value:
                raise UserError("The two passphrases differ. Type them again.")
        except UserError:
            passphrase_input.value = confirmation_input.value = ""
            self.set_focus(passphrase_input)
            raise
        return passphrase_input.value


class RecoveryScreen(NewPassphraseForm):
    """Dismisses with the unlocked vault, or None."""

    TITLE = N_("Recovery")

    def __init__(self, recover_vault: Callable[[str, str], Vault]) -> None:
        """`recover_vault` takes the recovery key and the new passphrase."""
        super().__init__()
        self.recover_vault = recover_vault

    def compose_content(self) -> ComposeResult:
        yield Static(_("Set a new passphrase"), classes="heading")
        yield Static(_("Use the recovery key that you wrote down."), classes="gap")
        yield LabeledInput(_("Recovery key"), "key", placeholder=_("Eight groups of four characters"))
        yield from self.compose_passphrase_fields()
        yield self.create_feedback_line()

    @run_as_worker
    async def submit_form(self) -> None:
        new_passphrase = self.read_new_passphrase()
        try:
            with self.show_busy_state(_("Unlocking…")):
                self.dismiss(await to_thread(self.recover_vault, self.get_field_value("key"), new_passphrase))
        except WrongSecretError:
            self.set_focus(self.query_one("#key"))
            raise
