"""A modal progress dialog for slow operations that run in a thread."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from textual.app import ComposeResult
from textual.widgets import ProgressBar, Static

from engine.core.errors import UserError
from engine.core.messages import UserMessage
from localization import _
from tui.dialogs.common import Dialog
from tui.shell.base_screen import BaseScreen


class CanceledByUserError(UserError):
    def __init__(self) -> None:
        super().__init__(UserMessage("Stopped. What was finished is kept."))


class ProgressDialog(Dialog[None]):
    """Any thread may set `text` and call `set_progress`."""

    DEFAULT_CSS = """
    ProgressDialog {
        #text { margin-bottom: 1; }
        ProgressBar, Bar { width: 1fr; }
        #bar > .bar--bar, #bar > .bar--indeterminate, #bar > .bar--complete {
            color: $primary;
            background: $line;
        }
        #percentage { display: none; }
    }
    """

    def __init__(self, title: str, text: str, *, cancelable: bool) -> None:
        super().__init__(title)
        self.HINT = _("esc stop") if cancelable else ""
        self.text, self.cancelable = text, cancelable
        self.fraction: float | None = None
        self.cancel_requested = False

    def compose_body(self) -> ComposeResult:
        yield Static(self.text, id="text", markup=False)
        yield ProgressBar(show_eta=False)

    def on_mount(self) -> None:
        self.set_interval(0.15, self._refresh_progress)

    def on_unmount(self) -> None:
        self.cancel_requested = True

    def _refresh_progress(self) -> None:
        text = self.query_one("#text", Static)
        if text.content != self.text:
            text.update(self.text)
        fraction = self.fraction
        self.query_one("#percentage").display = fraction is not None
        self.query_one(ProgressBar).update(total=None if fraction is None else 1, progress=fraction or 0)

    def set_progress(self, fraction: float | None) -> None:
        """Set the progress (None is indeterminate). Raise `CanceledByUserError` if the user has canceled."""
        if self.cancel_requested:
            raise CanceledByUserError
        self.fraction = fraction

    def action_cancel(self) -> None:
        self.cancel_requested = self.cancelable


@asynccontextmanager
async def show_progress(
    screen: BaseScreen, title: str, text: str, *, cancelable: bool = False
) -> AsyncIterator[ProgressDialog]:
    dialog, shell = ProgressDialog(title, text, cancelable=cancelable), screen.shell
    await shell.push_screen(dialog)
    try:
        yield dialog
    finally:
        while dialog.is_running and shell.is_running and shell.top_main_screen is not dialog:
            await asyncio.sleep(0.1)  # another dialog is on top, and `dismiss` would pop that one
        if dialog.is_running and shell.is_running:
            await dialog.dismiss()


async def run_with_progress[T](
    screen: BaseScreen, title: str, operation: Callable[[], T], text: str = ""
) -> T:
    async with show_progress(screen, title, text or _("This may take a moment.")):
        return await asyncio.to_thread(operation)
