"""Parses the date column of a table or manifest."""

import datetime
import re
from collections.abc import Iterable

from engine.core.dates import parse_date
from engine.core.errors import UserError

_MONTH_PREFIXES = "jan|jän feb mar|mär|mrz apr may|mai jun jul aug sep oct|okt nov dec|dez".split()  # noqa: SIM905
_MONTH = rf"(?P<month>(?:{'|'.join(_MONTH_PREFIXES)})[a-z]{{0,6}})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY_OR_TIME = re.compile(
    r"^(?i:(?:mo|tu|we|th|fr|sa|su|di|mi|do|so)[a-z]{0,8}\.?,? (?:den )?)|(,? |T)\d\d?:\d\d.*"
)
_UNORDERED_DATE = re.compile(rf"(?P<first>\d\d?)[/-](?P<second>\d\d?)[/-]{_YEAR}")
_ORDERED_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)",
        rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[ -]?{_MONTH},?[ -]?{_YEAR}",
        rf"{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?,? {_YEAR}",
    )
]


def strip_weekday_and_time(cell: str) -> str:
    return _WEEKDAY_OR_TIME.sub("", cell)


def is_date_cell(cell: str) -> bool:
    text = strip_weekday_and_time(cell)
    return any(pattern.fullmatch(text) for pattern in (_UNORDERED_DATE, *_ORDERED_DATES))


class DateColumn:
    """Reads 03/04/2026 only if another of `cells`, such as 25/04/2026, shows the order of day and month."""

    def __init__(self, cells: Iterable[str]) -> None:
        matches = list(
            filter(None, (_UNORDERED_DATE.fullmatch(strip_weekday_and_time(c)) for c in set(cells)))
        )
        self._day_groups = {group for group in ("first", "second") for m in matches if int(m[group]) > 12}

    def parse_cell(self, cell: str) -> datetime.date:
        text = strip_weekday_and_time(cell)
        if match := _UNORDERED_DATE.fullmatch(text):
            if len(self._day_groups) != 1:
                raise UserError(
                    "That is not a date with a clear order of day and month. "
                    "Write it as 2026-03-31 or 31.03.2026."
                )
            day, month = ("first", "second") if "first" in self._day_groups else ("second", "first")
            text = _format_iso_date(match["year"], match[month], match[day])
        elif match := next(filter(None, (pattern.fullmatch(text) for pattern in _ORDERED_DATES)), None):
            text = _format_iso_date(match["year"], match["month"], match["day"])
        return parse_date(text)


def _format_iso_date(year: str, month: str, day: str) -> str:
    if len(year) == 2:
        year = str(datetime.datetime.strptime(year, "%y").year)
    numbers = (n for n, prefix in enumerate(_MONTH_PREFIXES, 1) if re.match(prefix, month, re.IGNORECASE))
    return f"{year}-{next(numbers, month)}-{day}"
