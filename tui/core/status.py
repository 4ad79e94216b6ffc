"""The status bar's text. It is visible on the lock screen, so it contains no client data."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.content import Content

from engine.core.errors import UserError
from engine.core.formatting import format_timestamp
from localization import _

if TYPE_CHECKING:
    from engine.audio.capture import Capture
    from engine.jobs import JobUpdate

MAX_DISPLAYED_FRACTION = 0.995  # the fraction covers transcription only; tagging follows it


@dataclass(frozen=True)
class AppStatus:
    vault: str = ""
    guard_enforced: bool | None = None  # None until the network guard is enabled
    device: str = ""
    recording: str = ""
    analysis: str = ""

    def render_segments(self) -> tuple[Content, Content]:
        """Return the left- and the right-aligned text of the status bar."""
        guard = {
            True: (_("Private and offline"), "$muted"),
            False: (_("Offline, not enforced"), "$warning"),
            None: (_("Online for the download"), "$warning"),
        }[self.guard_enforced]
        state = [(self.vault, "$muted"), guard, (self.device, "$muted")]
        activity = [(self.recording, "bold $error"), (self.analysis, "$primary")]
        separator = Content.styled(" · ", "$muted")
        left, right = (
            separator.join(Content.styled(*part) for part in segment if part[0])
            for segment in (state, activity)
        )
        return left, right


def describe_recording(capture: Capture) -> str:
    state = (
        _("Check the recording!")
        if capture.current_error
        else _("Paused")
        if capture.paused
        else _("Recording")
    )
    return f"● {state} {format_timestamp(capture.seconds)}"


def describe_analysis(running_jobs: Iterable[JobUpdate]) -> str:
    update = next(iter(running_jobs), None)
    if update is None:
        return ""
    return (
        _("Analysing {fraction:.0%}", fraction=update.fraction)
        if 0 < update.fraction < MAX_DISPLAYED_FRACTION
        else _("Analysing…")
    )


def describe_device(requested: str) -> tuple[str, str | None]:
    """Return the status bar's device label, and the reason for a fallback to the CPU."""
    from engine.core.device import resolve_device

    try:
        device = resolve_device(requested)
    except UserError as error:
        return _("GPU unusable"), error.message
    return "GPU" if device.kind == "cuda" else "CPU", device.fallback_reason
