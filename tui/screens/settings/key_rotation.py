"""Screens that change the passphrase or recovery key. The user must confirm a new key before its use."""

from asyncio import to_thread

from textual.app import ComposeResult
from textual.widgets import Input, Static

from engine.core.errors import UserError
from engine.vault import generate_recovery_key, rotation
from localization import N_, _
from tui.screens.form import FormScreen, LabeledInput
from tui.screens.passphrase import NewPassphraseForm
from tui.screens.setup import ChoiceScreen, KeyCheckScreen
from tui.shell.base_screen import BaseScreen, run_as_worker

TITLE = N_("Recovery key")
INSTRUCTIONS = N_(
    "It replaces your current recovery key, and is never shown again. Keep it on paper, locked up and away "
    "from this computer. Keep the old key for as long as you keep older backups."
)


async def present_recovery_key(parent_screen: BaseScreen, key: str) -> bool:
    """Display `key`. Return True when the user has entered two of its groups, or False if cancelled."""
    while True:
        key_screen = ChoiceScreen(
            "",
            _("Write down your new recovery key"),
            _(INSTRUCTIONS),
            _("I have written it down"),
            _("Cancel"),
            key,
        )
        confirmation_screen = KeyCheckScreen(key)
        for screen in (key_screen, confirmation_screen):
            screen.title, screen.sub_title = _(TITLE), ""
        if not await parent_screen.show_dialog(key_screen):
            return False
        if await parent_screen.show_dialog(confirmation_screen):
            return True


class ChangePassphraseScreen(NewPassphraseForm):
    TITLE = N_("Passphrase")

    def __init__(self, *, needs_recovery_key: bool) -> None:
        super().__init__()
        self.needs_recovery_key = needs_recovery_key

    def compose_content(self) -> ComposeResult:
        yield Static(_("Change your passphrase"), classes="heading")
        yield Static(_("The old one stops working, except for older backups."), classes="gap")
        yield LabeledInput(_("Old passphrase"), "old", password=True)
        yield from self.compose_passphrase_fields()
        if self.needs_recovery_key:
            yield LabeledInput(_("Recovery key"), "key", placeholder=_("Needed once; empty for a new key"))
        yield self.create_feedback_line()

    @run_as_worker
    async def submit_form(self) -> None:
        new_passphrase, current_key, new_key = self.read_new_passphrase(), None, None
        with self.show_busy_state(_("Checking…")):
            is_passphrase_valid = await to_thread(self.vault.verify_passphrase, self.get_field_value("old"))
            await to_thread(rotation.require_rotation_possible, self.vault.database)
        if not is_passphrase_valid:
            old_passphrase_input = self.query_one("#old", Input)
            old_passphrase_input.clear()
            self.set_focus(old_passphrase_input)
            raise UserError("The old passphrase is wrong. Type it again.")
        if self.needs_recovery_key and not (current_key := self.get_field_value("key").strip() or None):
            self.show_feedback("")
            if not await present_recovery_key(self, new_key := generate_recovery_key()):
                return
        with self.show_busy_state(_("Encrypting the vault with a new key…")):
            await to_thread(
                self.vault.change_passphrase,
                new_passphrase,
                recovery_key=current_key,
                new_recovery_key=new_key,
            )
        self.notify(_("The passphrase is changed. Make a new backup."))
        self.dismiss()


class ReplaceRecoveryKeyScreen(FormScreen):
    TITLE = TITLE

    def compose_content(self) -> ComposeResult:
        yield Static(_("Replace your recovery key"), classes="heading")
        yield Static(_("The old one stops working, except for older backups."), classes="gap")
        yield LabeledInput(_("Passphrase"), "passphrase", password=True)
        yield self.create_feedback_line()

    @run_as_worker
    async def submit_form(self) -> None:
        passphrase, key = self.get_field_value("passphrase"), generate_recovery_key()
        self.query_one(Input).clear()
        with self.show_busy_state(_("Checking…")):
            if not await to_thread(self.vault.verify_passphrase, passphrase):
                raise UserError("Wrong passphrase. Try again.")
            await to_thread(rotation.require_rotation_possible, self.vault.database)
        if await present_recovery_key(self, key):
            with self.show_busy_state(_("Encrypting the vault with a new key…")):
                await to_thread(self.vault.replace_recovery_key, passphrase, key)
            self.notify(_("The recovery key is replaced. Make a new backup."))
        self.dismiss()
