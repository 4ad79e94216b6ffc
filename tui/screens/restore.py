"""The screen that restores a backup on a computer without a vault."""

from asyncio import to_thread
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType

from engine.core.errors import UserError
from engine.core.sanitization import sanitize_text
from engine.maintenance.backup import restore_backup
from engine.vault import Vault, WrongSecretError
from localization import N_, _
from tui.screens.passphrase import RecoveryScreen
from tui.screens.unlock import PassphraseForm
from tui.shell.base_screen import run_as_worker


class RestoreScreen(PassphraseForm):
    """Dismisses with the restored, unlocked vault, or None."""

    TITLE = N_("Restore")
    HEADING = N_("Restore your vault")
    PROMPT = N_("Enter the passphrase from the day of the backup.")
    CAN_GO_BACK = True
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "f2",
            "recover_vault",
            N_("Forgot passphrase"),
            id="restore.recover",
            tooltip=N_("Use the recovery key"),
        )
    ]

    def __init__(self, backup_path: Path, vault_directory: Path) -> None:
        super().__init__()
        self.backup_path, self.vault_directory, self.sub_title = (
            backup_path,
            vault_directory,
            sanitize_text(backup_path.name),
        )

    @run_as_worker
    async def submit_form(self) -> None:
        try:
            with self.show_busy_state(_("Restoring. A large vault takes some minutes.")):
                vault = await to_thread(
                    restore_backup, self.backup_path, self.vault_directory, self.pop_passphrase()
                )
        except WrongSecretError:
            raise UserError(
                "Wrong passphrase. Try again, or press {key}.", key=self.get_key_label("restore.recover")
            ) from None
        self.dismiss(vault)

    @run_as_worker
    async def action_recover_vault(self) -> None:
        def restore_with_recovery_key(recovery_key: str, passphrase: str) -> Vault:
            return restore_backup(
                self.backup_path, self.vault_directory, passphrase, recovery_key=recovery_key
            )

        if vault := await self.show_dialog(RecoveryScreen(restore_with_recovery_key)):
            self.dismiss(vault)
