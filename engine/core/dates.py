"""Parses the dates that users type."""

import datetime

from engine.core.errors import UserError


def parse_date(text: str) -> datetime.date:
    """Parse YYYY-MM-DD or DD.MM.YYYY. Slashes are rejected: the order in 03/04 depends on the locale."""
    for pattern in ("%Y-%m-%d", "%d.%m.%Y"):
        try:
            date = datetime.datetime.strptime(text.strip(), pattern).date()
        except ValueError:
            continue
        if not datetime.date(1900, 1, 1) <= date <= datetime.date.today():
            raise UserError("That date is in the future, or before 1900. Check the year.")
        return date
    raise UserError("That is not a date. Write it as 2026-03-31 or 31.03.2026.")
