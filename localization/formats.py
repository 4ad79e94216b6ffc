"""Dates and numbers in the current language."""

import datetime

from localization.languages import LOCALES, get_language


def format_number(value: float, format_spec: str = ",") -> str:
    """Return `format(value, format_spec)` with the current language's separators and percent sign."""
    locale = LOCALES[get_language()]
    symbols = {".": locale.decimal_separator, ",": locale.group_separator, "%": locale.percent_sign}
    return "".join(symbols.get(character, character) for character in format(value, format_spec))


def format_date(date: datetime.date) -> str:
    return date.strftime(LOCALES[get_language()].date_format)


def format_datetime(time: datetime.datetime, *, seconds: bool = False) -> str:
    """Return the date and the 24-hour time, without converting `time` to another time zone."""
    return f"{format_date(time)} {time.strftime('%H:%M:%S' if seconds else '%H:%M')}"
