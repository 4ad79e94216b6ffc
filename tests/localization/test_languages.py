import datetime
import plistlib
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from babel import dates, numbers

from localization import (
    LOCALES,
    _,
    detect_system_language,
    format_date,
    format_number,
    get_language,
    set_language,
    use_language,
)


@pytest.fixture
def no_locale_variables(monkeypatch):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"LANG": "de_AT.UTF-8"}, "de"),
        ({"LANG": "de_DE.UTF-8", "LC_ALL": "C"}, "en"),
        ({"LANG": "en_US.UTF-8", "LANGUAGE": "fr:de:en"}, "de"),
        ({"LANG": "fr_FR.UTF-8"}, "en"),
    ],
)
def test_language_from_environment(no_locale_variables, monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert detect_system_language() == expected


def test_language_from_macos_preferences(no_locale_variables, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path)
    assert detect_system_language() == "en"
    path = tmp_path / "Library/Preferences/.GlobalPreferences.plist"
    path.parent.mkdir(parents=True)
    path.write_bytes(plistlib.dumps({"AppleLanguages": ["fr-CH", "de-CH"]}, fmt=plistlib.FMT_BINARY))
    assert detect_system_language() == "de"


def test_override_is_limited_to_its_thread():
    set_language("de")
    with use_language("en"), ThreadPoolExecutor() as executor:
        assert (get_language(), executor.submit(get_language).result()) == ("en", "de")
    assert get_language() == "de"


@pytest.mark.parametrize("language", LOCALES)
def test_formats_match_cldr(language):
    date = datetime.date(2026, 3, 1)
    with use_language(language):
        assert format_number(1234567.5) == numbers.format_decimal(1234567.5, locale=language)
        assert format_number(0.25, ".0%") == numbers.format_percent(0.25, locale=language)
        expected_date = date.isoformat() if language == "en" else dates.format_date(date, locale=language)
        assert format_date(date) == expected_date


def test_fields_are_localized_and_text_is_unchanged():
    fields = {"size": 1234.5, "time": datetime.datetime(2026, 3, 1, 9, 5), "name": "1.5 {size}"}
    with use_language("de"):
        assert _("{size:,.1f} {time} {name}", **fields) == "1.234,5 01.03.2026 09:05 1.5 {size}"
