"""The start-up sequence: models, the network guard, then a new or unlocked vault."""

from asyncio import to_thread
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from audit.network_guard import get_guard_status
from engine.vault.paths import VaultPaths, get_default_vault_directory
from localization import _
from tui.shell.base_app import BaseApp, RepairRequest
from tui.startup.steps import activate_network_guard, offer_download, open_home_screen

if TYPE_CHECKING:
    from engine.vault import Vault


async def run_startup(
    app: BaseApp,
    vault: Vault | None,
    vault_directory: Path | None,
    passphrase: str | None,
    repair: RepairRequest | None,
) -> None:
    if app.demo:
        from tui.startup.demo import run_demo

        await run_demo(app)
    elif vault:
        app.status = replace(app.status, guard_enforced=get_guard_status().enforced)
        await open_home_screen(app, vault)
    else:
        had_missing_models = app.settings.download_at_start
        if vault := await _open_vault(
            app, vault_directory or get_default_vault_directory(), passphrase, repair
        ):
            home = await open_home_screen(app, app.exit_stack.enter_context(vault), repaired=bool(repair))
            if repair:
                home.action_verify_vault()
            if had_missing_models and not app.settings.download_at_start:
                await to_thread(_retry_failed_jobs, app)


def _retry_failed_jobs(app: BaseApp) -> None:
    for session in app.vault.sessions.all():
        if session.state == "failed":
            app.jobs.retry(session.id)


async def _open_vault(
    app: BaseApp, vault_directory: Path, passphrase: str | None, repair: RepairRequest | None
) -> Vault | None:
    vault_exists = VaultPaths(vault_directory).vault_exists()
    if not vault_exists or app.settings.download_at_start:
        app.update_settings(download_at_start=not await offer_download(app))
    activate_network_guard(app)
    if vault_exists:
        from tui.screens.unlock import UnlockScreen

        app.status = replace(app.status, vault=_("Locked"))
        screen = UnlockScreen(vault_directory, passphrase, repair, on_typing=_preload_screens)
        unlocked_vault: Vault = await app.push_screen_wait(screen)
        return unlocked_vault
    from tui.startup.first_run import run_first_setup

    return await run_first_setup(app, vault_directory)


def _preload_screens() -> None:
    """Import the most used screens while the user types the passphrase, so that none is delayed."""
    import tui.screens.briefing.screen
    import tui.screens.history
    import tui.screens.home.screen  # noqa: F401
