"""Settings workflows: microphone selection, model download and fine-tuning."""

from asyncio import to_thread

from engine import finetuning
from engine.audio.input_devices import list_microphones
from engine.model_management import downloads
from localization import _
from tui.core.formatting import format_file_size
from tui.dialogs.common import MessageDialog, SelectDialog
from tui.dialogs.progress import show_progress
from tui.shell.base_screen import BaseScreen


async def select_microphone(screen: BaseScreen, message: str = "") -> bool:
    names = await to_thread(list_microphones)
    options = [(_("The system's microphone"), ""), *((name, name) for name in names)]
    message = message if names else _("No microphone was found. Plug one in and look again.")
    name = await screen.show_dialog(
        SelectDialog(_("Microphone"), options, message, current=screen.settings.microphone or "")
    )
    if name is not None:
        screen.shell.update_settings(microphone=name or None)
    return name is not None


async def schedule_download(screen: BaseScreen, *, include_optional: bool = False) -> bool:
    """Schedule missing models for download at the next start, as the network guard cannot be disabled."""
    missing = await to_thread(downloads.list_missing, screen.settings)
    optional = downloads.list_missing_optional() if missing or include_optional else []
    screen.shell.update_settings(download_at_start=bool(missing + optional))
    size = format_file_size(sum(item.megabytes for item in missing + optional) * 1e6)
    if missing and missing == downloads.list_missing_language_model(screen.settings):
        screen.notify(
            _("Quit and start again to download the language model. Until then, drafts are quotations."),
            timeout=10,
        )
    elif missing:
        screen.notify(
            _("Quit and start again to download {size}. Until then, analyses that need it fail.", size=size),
            timeout=10,
        )
    elif optional:
        screen.notify(
            _("Quit and start again to download {size}, which tells voices apart better.", size=size),
            timeout=10,
        )
    return bool(missing)


async def manage_finetuning(screen: BaseScreen) -> None:
    options = [(_("Learn from the tags that I have reviewed"), "learn")]
    options += [(_("Forget what was learnt"), "forget")] * await to_thread(
        finetuning.has_finetuned_weights, screen.vault
    )
    description = _("Learning takes some minutes. If you stop it, it resumes next time.")
    choice = await screen.show_dialog(SelectDialog(_("Learn from my review"), options, description))
    if choice == "forget":
        await to_thread(finetuning.delete_finetuned_weights, screen.vault)
        screen.notify(_("Forgotten. New analyses suggest the standard tags."))
    elif choice:
        async with show_progress(
            screen, _("Learning"), _("Reading your decisions."), cancelable=True
        ) as dialog:

            def report_progress(progress: finetuning.TrainingProgress) -> None:
                fraction = progress.fraction
                dialog.text = (
                    _("Learning from your decisions.") if fraction < 1 else _("Testing what was learnt.")
                )
                dialog.set_progress(fraction)

            result = await to_thread(
                finetuning.finetune_tagger,
                screen.vault,
                screen.settings.build_analysis_options(),
                report_progress,
            )
        await screen.show_dialog(MessageDialog(_("Learning is done"), result.message))
