"""The supported languages, the current one, and the one that the operating system asks for."""

import locale
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

SOURCE_LANGUAGE = "en"


class Locale(NamedTuple):
    """A language's own name and its formats. They follow CLDR, except that English dates are ISO 8601."""

    name: str
    date_format: str
    decimal_separator: str
    group_separator: str
    percent_sign: str


LOCALES = {
    "en": Locale("English", "%Y-%m-%d", ".", ",", "%"),
    "de": Locale("Deutsch", "%d.%m.%Y", ",", ".", "\N{NO-BREAK SPACE}%"),
}

_process_language = SOURCE_LANGUAGE
_language_override: ContextVar[str | None] = ContextVar("language_override", default=None)


def get_language() -> str:
    return _language_override.get() or _process_language


def set_language(language: str) -> None:
    """Set the language of all threads. A code that is not in `LOCALES` selects English."""
    global _process_language
    _process_language = _select_language([language])


@contextmanager
def use_language(language: str) -> Iterator[None]:
    """Override the language in the current thread or task. A code not in `LOCALES` selects English."""
    token = _language_override.set(_select_language([language]))
    try:
        yield
    finally:
        _language_override.reset(token)


def detect_system_language() -> str:
    """Return the first supported language among the user's preferences, or English."""
    for variable in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):  # gettext's order of precedence
        if value := os.environ.get(variable):
            return _select_language(value.split(":"))
    return _select_language(_list_desktop_languages())


def _list_desktop_languages() -> list[str]:
    if sys.platform == "win32":
        import ctypes

        return [locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")]
    if sys.platform == "darwin":
        import plistlib

        path = Path.home() / "Library/Preferences/.GlobalPreferences.plist"
        try:
            return list(plistlib.loads(path.read_bytes()).get("AppleLanguages", []))
        except (OSError, ValueError):
            return []
    return []


def _select_language(locale_names: list[str]) -> str:
    """Return the first supported language in names such as `de_AT.UTF-8` or `de-CH`."""
    languages = (re.split(r"[-_.@]", name)[0].lower() for name in locale_names)
    return next((language for language in languages if language in LOCALES), SOURCE_LANGUAGE)
