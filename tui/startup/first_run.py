"""First-run setup: creates or restores a vault. Nothing is created until the recovery key is confirmed."""

from __future__ import annotations

from asyncio import to_thread
from pathlib import Path

from engine.core.errors import describe_error
from engine.vault import Vault, generate_recovery_key
from engine.vault.rotation import RESTORED_SECRETS_NOTICE
from localization import _
from tui.core.messages import format_message
from tui.dialogs.common import MessageDialog
from tui.dialogs.file_picker import FilePicker
from tui.screens import setup
from tui.screens.restore import RestoreScreen
from tui.shell.base_app import BaseApp


async def run_first_setup(app: BaseApp, vault_directory: Path) -> Vault | None:
    """Return the unlocked vault, or None if the user chose to restart into the demo."""
    while True:
        credentials = await app.push_screen_wait(setup.WelcomeScreen())
        try:
            vault = await (
                _create_vault(app, vault_directory, *credentials)
                if credentials
                else _restore_vault(app, vault_directory)
            )
        except Exception as error:
            await app.push_screen_wait(
                MessageDialog(_("The vault was not created"), describe_error(error), danger=True)
            )
            continue
        if not vault:
            continue
        if not credentials:
            app.notify(
                _("Your vault is restored. {notice}", notice=format_message(RESTORED_SECRETS_NOTICE)),
                timeout=15,
            )
        elif not app.settings.download_at_start and await app.push_screen_wait(setup.create_demo_screen()):
            await to_thread(vault.close)
            app.restart("demo")
            return None
        return vault


async def _create_vault(app: BaseApp, vault_directory: Path, user_name: str, passphrase: str) -> Vault:
    recovery_key = generate_recovery_key()
    await app.push_screen_wait(setup.create_recovery_key_screen(recovery_key))
    while not await app.push_screen_wait(setup.KeyCheckScreen(recovery_key)):
        await app.push_screen_wait(setup.create_recovery_key_screen(recovery_key))
    app.update_settings(signals=await app.push_screen_wait(setup.create_signals_screen()))
    vault, _recovery_key = await to_thread(
        Vault.create, vault_directory, user_name, passphrase, recovery_key=recovery_key
    )
    return vault


async def _restore_vault(app: BaseApp, vault_directory: Path) -> Vault | None:
    files = await app.push_screen_wait(FilePicker(_("Restore"), "file", _("choose the backup file")))
    return await app.push_screen_wait(RestoreScreen(files[0], vault_directory)) if files else None
