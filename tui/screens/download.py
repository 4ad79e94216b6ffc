"""The model download screen. It is the only network use, and runs before any vault is open."""

import asyncio
from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Button, Static

from engine.model_management import downloads
from localization import N_, _, format_number, translate_deferred
from tui.core.formatting import format_file_size, render_progress_bar
from tui.core.messages import format_message
from tui.screens.form import FormScreen
from tui.shell.base_screen import run_as_worker

MODEL_TITLES = {
    "text-encoder": N_("Text"),
    "speaker-embedding": N_("Voices"),
    "prose-smollm3-3b": N_("Prose drafts"),
}


def _format_model_title(name: str) -> str:
    if name.startswith("whisper-"):
        return _("Speech, {model}", model=name.removeprefix("whisper-"))
    return translate_deferred(MODEL_TITLES.get(name, name))


class DownloadScreen(FormScreen):
    """Dismisses with True if the required models are installed, or False if the user postpones them."""

    TITLE = N_("Models")
    CAN_GO_BACK = False

    def __init__(
        self, items: Sequence[downloads.Download], prose_items: Sequence[downloads.Download] = ()
    ) -> None:
        """`prose_items` are offered with a button of their own."""
        super().__init__()
        self.items, self.prose_items = items, prose_items
        self.progress_by_name: dict[str, float] = {}

    def compose_content(self) -> ComposeResult:
        total_size = format_file_size(sum(item.megabytes for item in self.items) * 1e6)
        yield Static(_("Download the speech and language models"), classes="heading")
        yield Static(
            _(
                "Sessions are transcribed on this computer, so it needs its own copy of the models. They "
                "come from huggingface.co, once. After that the network is switched off."
            ),
            classes="gap",
        )
        yield Static(self._format_progress(), id="progress", classes="gap")
        yield self.create_feedback_line(_("Without them you can record and import, but not analyse."))
        if self.prose_items:
            size = format_file_size(sum(item.megabytes for item in self.prose_items) * 1e6)
            yield Static(_("Drafting notes in prose, not quotations, takes {size} more.", size=size))
        with Horizontal(classes="buttons"):
            yield Button(_("Later"), id="later")
            yield Button(_("Download {size}", size=total_size), id="download", classes="first")
            if self.prose_items:
                yield Button(_("Download with prose"), id="prose")

    def _format_progress(self) -> Content:
        lines = []
        for item in self.items:
            fraction = self.progress_by_name.get(item.name, 0)
            filled, unfilled = render_progress_bar(fraction, 20)
            percentage = format_number(fraction, ".0%") if item.name in self.progress_by_name else ""
            state = "✓" if fraction >= 1 else percentage
            size = (f"{format_file_size(item.megabytes * 1e6):>8}  ", "$muted")
            name = f"{_format_model_title(item.name):<26.26}"
            lines.append(
                Content.assemble(name, size, (filled, "$primary"), (unfilled, "$line"), f" {state:>4}")
            )
        return Content("\n").join(lines)

    def _update_progress(self, name: str, fraction: float) -> None:
        self.progress_by_name[name] = fraction
        self.query_one("#progress", Static).update(self._format_progress())

    @run_as_worker
    async def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.id != "later":
            if event.button.id == "prose":
                self.items = list(dict.fromkeys([*self.items, *self.prose_items]))
            installed = downloads.list_installed()
            missing = [
                item
                for item in self.items
                if item not in installed and (event.button.id == "prose" or item not in self.prose_items)
            ]
            with self.show_busy_state(_("Downloading and preparing. This can take some minutes.")):
                warnings = await asyncio.to_thread(downloads.download_models, missing, self._post_progress)
            for warning in warnings:
                self.notify(format_message(warning), severity="warning", timeout=20)
        self.dismiss(event.button.id != "later")

    def _post_progress(self, name: str, fraction: float) -> None:
        """Forward progress from the download thread. Raises after the app exits, aborting the download."""
        self.app.call_from_thread(self._update_progress, name, fraction)
