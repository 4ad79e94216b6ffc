"""Steps shared by a normal start and the demo: model download, network guard and home screen."""

from __future__ import annotations

from asyncio import to_thread
from dataclasses import replace
from typing import TYPE_CHECKING

from audit.network_guard import enable_network_guard
from localization import _
from tui.shell.base_app import BaseApp

if TYPE_CHECKING:
    from engine.vault import Vault
    from tui.screens.home.screen import HomeScreen


async def offer_download(app: BaseApp, language: str | None = None) -> bool:
    """Offer to download the missing models. Return True if all required models are installed afterwards."""
    from engine.model_management import downloads
    from tui.screens.download import DownloadScreen

    missing = await to_thread(downloads.list_missing, app.settings, language)
    optional = downloads.list_missing_optional() if missing or app.settings.download_at_start else []
    offers_prose = app.settings.prose is None and not app.demo
    prose_items = downloads.list_missing_language_model(app.settings) if offers_prose else []
    items = missing + optional
    is_accepted = bool(items and await app.push_screen_wait(DownloadScreen(items, prose_items)))
    return is_accepted or not missing


def activate_network_guard(app: BaseApp) -> None:
    app.status = replace(app.status, guard_enforced=enable_network_guard().enforced)


async def open_home_screen(app: BaseApp, vault: Vault, *, repaired: bool = False) -> HomeScreen:
    from engine.core.errors import UserError
    from engine.services.access import record_listing
    from engine.services.sessions import recover_recordings
    from tui.dialogs.common import MessageDialog
    from tui.screens.home.screen import HomeScreen

    notices = vault.notices + await to_thread(recover_recordings, vault)
    app.attach_vault(vault)
    await app.push_screen(home := HomeScreen())
    notice_dismissed = None
    if notices:
        from tui.workflows.maintenance import format_messages

        notice = MessageDialog(
            _("Repaired") if repaired else _("Since last time"), await format_messages(home, notices)
        )
        notice_dismissed = app.push_screen(notice, wait_for_dismiss=True)
    try:
        await to_thread(record_listing, vault)
    except UserError as error:  # a full disk must not prevent reading
        home.show_error(error)
    await app.update_device_status()
    await to_thread(_preload_review_screen)
    if notice_dismissed:
        await notice_dismissed
    return home


def _preload_review_screen() -> None:
    """Import the review screen in advance, so that the first session opens without delay."""
    import tui.screens.review.screen  # noqa: F401
