"""The catalogs are complete and current, and the script that checks them finds each kind of fault."""

import pytest
from babel.messages.catalog import Catalog

from localization.translation import DOMAINS
from scripts.translations import extract_python_messages, list_translation_problems, process_domain


@pytest.mark.parametrize("domain", DOMAINS)
def test_catalog_is_complete_and_current(domain):
    problems = process_domain(domain, write=False)
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize(
    ("message_id", "translation", "flags", "expected"),
    [
        ("Moved to {name}.", "Zu {name} verschoben.", (), None),
        ("Moved to {name}.", "", (), "untranslated"),
        (("{count} row", "{count} rows"), ("{count} Zeile", ""), (), "untranslated"),
        ("Moved to {name}.", "Zu {name} verschoben.", ("fuzzy",), "fuzzy"),
        ("Moved to {name}.", "Zu {Name} verschoben.", (), "fields differ"),
        ("{share:.0%} sure", "{share} sicher", (), "fields differ"),
        ("Note", "Vermerk", (), "translated differently in another catalog"),
    ],
)
def test_translation_problem_is_reported(message_id, translation, flags, expected):
    catalog, other_catalog = Catalog("de"), Catalog("de")
    catalog.add(message_id, translation, flags=flags)
    other_catalog.add("Note", "Notiz")
    kinds = [problem.partition(":")[0] for problem in list_translation_problems(catalog, [other_catalog])]
    assert kinds == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("source", "expected_ids", "problem_count"),
    [
        ('_("Outer {inner}", inner=_("Inner"))', ["Outer {inner}", "Inner"], 0),
        ('_(NAMES["key"])', [], 0),
        ('_(f"Moved to {name}.")', [], 1),
        ('_("On" if enabled else "Off")', [], 1),
        ("from localization import _\nfor _ in rows: pass", [], 1),
    ],
)
def test_extraction(tmp_path, source, expected_ids, problem_count):
    path, problems = tmp_path / "module.py", []
    path.write_text(source)
    assert [message.id for message in extract_python_messages(path, problems)] == expected_ids
    assert len(problems) == problem_count
