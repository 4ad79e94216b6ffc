"""A Textual app hardened against data leaks through crash reports, the clipboard, screenshots and markup."""

from asyncio import to_thread
from typing import Any

from rich.text import Text
from textual.app import App
from textual.worker import WorkerFailed

from engine.core.errors import describe_error
from localization import _
from tui.core.clipboard import write_system_clipboard
from tui.core.messages import format_message


class SafeApp(App[None]):
    ALLOW_SELECT = False
    _internal_clipboard = ""

    def panic(self, *renderables: object) -> None:
        """Replace Textual's crash report, whose locals and messages may contain client data."""
        error = self._exception
        cause = error.error if isinstance(error, WorkerFailed) else error
        heading = _("therapy-tui had to stop. Everything you did is saved.")
        super().panic(Text(f"{heading}\n{describe_error(cause) if cause else ''}"))

    def _fatal_error(self) -> None:
        self.panic()

    @property
    def clipboard(self) -> str:
        return self._internal_clipboard

    def copy_to_clipboard(self, text: str) -> None:
        """Keep text that is cut or copied in an input field out of the system clipboard."""
        self._internal_clipboard = text

    async def copy_to_system_clipboard(self, text: str) -> None:
        """Copy `text`, and tell the user whether that is confirmed. A terminal never acknowledges OSC 52."""
        super().copy_to_clipboard(text)
        if await to_thread(write_system_clipboard, text):
            self.notify(_("Copied to the clipboard."))
        else:
            message = _(
                "The copy may have failed. Paste it somewhere to check. "
                "On Linux, install xclip if nothing arrives."
            )
            self.notify(message, severity="warning", timeout=12)

    def notify(self, message: str, **options: Any) -> None:
        super().notify(format_message(message), **{**options, "markup": False})

    def action_screenshot(self, filename: str | None = None, path: str | None = None) -> None:
        """Do nothing: a screenshot would write client data to an unencrypted file."""
