"""The demo: runs the bundled recording through the real pipeline in a temporary vault."""

from __future__ import annotations

import asyncio

from rich.text import Text

from engine.core.errors import describe_error
from engine.demo.vault import create_temporary_vault, import_sample
from localization import N_, _
from tui.core.formatting import quote_text, truncate_start
from tui.dialogs.progress import show_progress
from tui.shell.base_app import BaseApp
from tui.shell.routes import ReviewRoute
from tui.startup.steps import activate_network_guard, offer_download, open_home_screen

DEMO_DESCRIPTION = N_(
    "An invented session with synthetic voices is going through the real analysis, on this computer."
)


async def run_demo(app: BaseApp) -> None:
    if not await offer_download(app, "en"):
        return app.exit(message=_("The demo needs the models. Run it again to download them."))
    activate_network_guard(app)
    try:
        vault = app.exit_stack.enter_context(create_temporary_vault())
        session_id = await asyncio.to_thread(import_sample, vault)
    except Exception as error:
        return app.exit(return_code=1, message=Text(describe_error(error)))
    home = await open_home_screen(app, vault)
    home.select_session(session_id)
    async with show_progress(home, _("Analysing the sample"), _(DEMO_DESCRIPTION), cancelable=True) as dialog:
        while vault.sessions.get_info(session_id).state == "queued" and not dialog.cancel_requested:
            if (update := app.job_progress.get(session_id)) and update.text:
                dialog.text, dialog.fraction = (
                    f"{_(DEMO_DESCRIPTION)}\n\n{quote_text(truncate_start(update.text, 110))}",
                    update.fraction,
                )
            await asyncio.sleep(0.2)
    if vault.sessions.get_info(session_id).state == "ready":
        await app.push_screen(app.create_screen(ReviewRoute(session_id)))
