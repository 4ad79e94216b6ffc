"""Passphrase prompts: the unlock screen at startup and the idle lock screen."""

from __future__ import annotations

from asyncio import to_thread
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from engine.core.errors import UserError
from engine.core.formatting import format_timestamp
from engine.vault import CorruptFileError, Vault, WrongSecretError
from engine.vault.keys import CorruptKeyFileError
from localization import N_, _, translate_deferred
from tui.core.messages import format_message
from tui.dialogs.common import ConfirmDialog
from tui.screens.form import FormScreen
from tui.shell.base_app import RepairRequest
from tui.shell.base_screen import run_as_worker

DAMAGED_VAULT_MESSAGE = N_(
    "One of its files cannot be read. It can be rebuilt from its spare copies; "
    "what cannot be used is set aside, not deleted."
)


class PassphraseForm(FormScreen):
    CAN_GO_BACK = False
    DEFAULT_CSS = """
    PassphraseForm #body #form { width: 58; }
    PassphraseForm #body #wordmark { width: 58; display: block; }
    """
    HEADING = HINT = ""
    PROMPT = N_("Enter your passphrase.")

    def compose_content(self) -> ComposeResult:
        yield Static(_(self.HEADING), classes="heading")
        yield Static(_(self.PROMPT))
        yield Input(password=True, id="passphrase")
        yield self.create_feedback_line(translate_deferred(self.HINT))

    def pop_passphrase(self) -> str:
        """Return the entered passphrase and clear the input."""
        passphrase = self.get_field_value("passphrase")
        self.query_one(Input).clear()
        return passphrase


class UnlockScreen(PassphraseForm):
    """Dismisses with the unlocked vault."""

    TITLE = N_("Unlock")
    HEADING = N_("Welcome back")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "f2",
            "recover_vault",
            N_("Forgot passphrase"),
            id="unlock.recover",
            tooltip=N_("Use the recovery key"),
        ),
    ]

    def __init__(
        self,
        vault_directory: Path,
        passphrase: str | None,
        repair_request: RepairRequest | None,
        *,
        on_typing: Callable[[], None],
    ) -> None:
        super().__init__()
        self.vault_directory, self.repair_request = vault_directory, repair_request
        self._typing_callback = on_typing
        if repair_request:
            self.HEADING, self.HINT = N_("Repair the vault"), N_("It had to be closed for that.")
        if passphrase:
            self.call_after_refresh(self.unlock_vault, passphrase)

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.value:
            self._typing_callback()

    def submit_form(self) -> None:
        if passphrase := self.pop_passphrase():
            self.unlock_vault(passphrase)

    @run_as_worker
    async def unlock_vault(self, passphrase: str) -> None:
        try:
            self.dismiss(await self._unlock_or_repair(passphrase))
        except WrongSecretError:
            raise UserError(
                "Wrong passphrase. Try again, or press {key}.", key=self.get_key_label("unlock.recover")
            ) from None

    async def _unlock_or_repair(self, passphrase: str) -> Vault:
        if not self.repair_request:
            try:
                with self.show_busy_state(_("Unlocking…")):
                    return await to_thread(Vault.unlock, self.vault_directory, passphrase)
            except CorruptFileError, CorruptKeyFileError:
                if not await self.show_dialog(
                    ConfirmDialog(
                        _("The vault is damaged"),
                        _(DAMAGED_VAULT_MESSAGE),
                        confirm_label=_("Repair"),
                        cancel_label=_("Not now"),
                    )
                ):
                    raise UserError("Nothing was changed. Unlock again to repair.") from None
        from engine.maintenance.repair import repair_vault

        with self.show_busy_state(_("Repairing…")):
            return await to_thread(
                repair_vault,
                self.vault_directory,
                passphrase,
                backup_path=self.repair_request.backup if self.repair_request else None,
            )

    @run_as_worker
    async def action_recover_vault(self) -> None:
        from tui.screens.passphrase import RecoveryScreen

        if vault := await self.show_dialog(RecoveryScreen(partial(Vault.recover, self.vault_directory))):
            self.dismiss(vault)


class LockScreen(PassphraseForm):
    TITLE = N_("Locked")
    HEADING = N_("Locked")
    HINT = N_("Recording and analysis continue.")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "f2",
            "add_mark",
            N_("Mark this moment"),
            id="lock.mark",
            tooltip=N_("Mark the recording without unlocking"),
        )
    ]

    def on_mount(self) -> None:
        self._warning = ""
        self.set_interval(0.5, self._poll_recording_warning)
        self.run_worker(self.vault.refresh_snapshot, thread=True)

    def _poll_recording_warning(self) -> None:
        warning = self.shell.recording.capture.warning if self.shell.recording else ""
        if warning != self._warning:
            self._warning = warning
            self.show_feedback(format_message(warning) or _(self.HINT), is_error=bool(warning))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.shell.recording is not None if action == "add_mark" else action not in ("back", "keys")

    @run_as_worker
    async def action_add_mark(self) -> None:
        assert self.shell.recording
        await to_thread(self.shell.recording.add_mark)
        self.show_feedback(_("Marked at {time}.", time=format_timestamp(self.shell.recording.marks[-1])))

    @run_as_worker
    async def submit_form(self) -> None:
        if passphrase := self.pop_passphrase():
            with self.show_busy_state(_("Unlocking…")):
                if not await to_thread(self.vault.verify_passphrase, passphrase):
                    raise UserError("Wrong passphrase. Try again.")
            self.app.call_later(self.shell.exit_lock_mode)
