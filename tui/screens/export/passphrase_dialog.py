"""The dialog that displays a bundle's generated passphrase once. The passphrase is not stored."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from localization import N_, _
from tui.dialogs.common import MessageDialog
from tui.shell.base_screen import run_as_worker


class PassphraseDialog(MessageDialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("c", "copy_passphrase", "Copy")]
    HINT = N_("c copy · enter close")

    def __init__(
        self, output_path: Path, passphrase: str, copy_to_clipboard: Callable[[], Awaitable[None]]
    ) -> None:
        instructions = _("Write it down now: it is stored nowhere. Send it by another route than the file.")
        message = Content.assemble(
            _("{output_path}\n\nPassphrase   ", output_path=output_path),
            (passphrase, "bold $accent"),
            f"\n\n{instructions}",
        )
        super().__init__(_("Exported"), message)
        self._copy_to_clipboard = copy_to_clipboard

    @run_as_worker
    async def action_copy_passphrase(self) -> None:
        await self._copy_to_clipboard()
