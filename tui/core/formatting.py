"""Formatting of times, sizes and text for display."""

from datetime import datetime

from engine.core.sanitization import collapse_whitespace
from localization import N_, _, format_datetime, format_number

LANGUAGE_NAMES = {None: N_("Automatic"), "en": N_("English"), "de": N_("German")}


def format_local_time(time: datetime) -> str:
    return format_datetime(time.astimezone())


def format_length(seconds: float) -> str:
    return (
        _("{seconds:.0f} s", seconds=seconds)
        if seconds < 59.5
        else _("{minutes:.0f} min", minutes=seconds / 60)
    )


def format_file_size(size_bytes: float) -> str:
    for unit, factor in (("GB", 1e9), ("MB", 1e6)):
        if size_bytes >= factor:
            return (
                f"{format_number(size_bytes / factor, '.1f' if size_bytes < 10 * factor else '.0f')} {unit}"
            )
    return f"{-(-size_bytes // 1000):.0f} kB"


def quote_text(text: str) -> str:
    return _("“{text}”", text=text)


def truncate_start(text: str, max_chars: int) -> str:
    text = collapse_whitespace(text)
    return text if len(text) <= max_chars else "… " + text[-max_chars:].split(" ", 1)[-1]


def render_progress_bar(fraction: float, width: int) -> tuple[str, str]:
    """Return the filled and the unfilled part of a bar. Their glyphs differ, so color is not required."""
    filled_width = round(min(max(fraction, 0), 1) * width)
    return "━" * filled_width, "─" * (width - filled_width)
