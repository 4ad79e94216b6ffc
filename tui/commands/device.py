"""The command line's notice that a GPU is present but not used."""

from contextlib import suppress

from engine.core.errors import UserError
from tui.commands.common import print_stderr


def report_device_fallback(requested: str) -> None:
    from engine.core.device import resolve_device

    with suppress(UserError):  # raised again by the job that needs the device
        if reason := resolve_device(requested).fallback_reason:
            print_stderr(reason)
