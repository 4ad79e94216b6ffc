"""Model download and device selection, shared by the `models` subcommands."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tui.commands.common import print_stderr
from tui.commands.device import report_device_fallback
from tui.commands.progress import ProgressReporter

if TYPE_CHECKING:
    from engine.model_management.downloads import Download


def download_models(items: Iterable[Download]) -> None:
    """Download `items`. Call this before the network guard is enabled, and with no vault open."""
    from engine.model_management import downloads, text_models

    for item in items:
        title = text_models.get_display_name(item) + (f" ({item.megabytes:,} MB)" if item.megabytes else "")
        print_stderr(f"Downloading and preparing {title}.")
        with ProgressReporter() as progress:
            warnings = downloads.download_models(
                [item], lambda _, fraction: progress.update("Downloading", fraction)
            )
        for warning in warnings:
            print_stderr(warning)


def get_requested_device(device: str | None) -> str:
    from engine.core.settings import load_settings

    requested = device or load_settings().device
    report_device_fallback(requested)
    return requested
