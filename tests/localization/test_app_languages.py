"""The app in German, and in a pseudo-language that exposes the text which no catalog can reach."""

import gettext
import re

from engine import notes
from engine.core.settings import Settings, load_settings, save_settings
from localization import LOCALES
from tests.support.app_driver import add_session, get_screen_text, get_setting_keys, run_app, wait_until
from tests.support.app_fixtures import idle_queue, isolated_app  # noqa: F401
from tests.support.screen_walk import CLIENT_NAME, CODEBOOK_CSV, GOAL_TEXT, populate_practice, walk_screens

WORD_PATTERN = re.compile(r"[A-Za-zÄÖÜäöüß]{3,}")
RANDOM_TEXT_PATTERN = re.compile(r"\b[0-9a-f]{16}\b|export-\w+\.zip")  # a hash, a file name
UNTRANSLATED_TERMS = "therapy tui ctrl shift enter space esc bksp del tab CPU GPU Schlafstörungen"


class MaskingTranslations(gettext.NullTranslations):
    """Replaces each letter outside a field, so that the remaining words were never looked up."""

    def gettext(self, message):
        return re.sub(r"(\{.*?\})|[A-Za-z]", lambda match: match[1] or "ж", message)

    def pgettext(self, context, message):
        return self.gettext(message)

    def ngettext(self, singular, plural, count):
        return self.gettext(plural)


def list_data_words(vault, session_ids, directory):
    """Return the words of the vault's records, which a screen shows as they are."""
    texts = [UNTRANSLATED_TERMS, CLIENT_NAME, CODEBOOK_CSV, GOAL_TEXT, vault.user, str(directory.resolve())]
    texts += [locale.name for locale in LOCALES.values()] + [path.name for path in directory.iterdir()]
    for session_id in session_ids:
        texts += [utterance.text for utterance in vault.sessions.load(session_id).utterances]
        texts.append(notes.load_note(vault, session_id).text)
    return WORD_PATTERN.findall(" ".join(texts).casefold())


async def test_screens_show_no_unmarked_text_or_iso_date(vault, tmp_path, monkeypatch, idle_queue):
    session_ids = populate_practice(vault, tmp_path)
    data_words = list_data_words(vault, session_ids, tmp_path)
    monkeypatch.setattr("localization.translation._load_translations", lambda _: MaskingTranslations())
    save_settings(Settings(interface_language="de", prose=False))
    findings = {}
    async with run_app(vault) as pilot:
        async for name in walk_screens(pilot):
            text = RANDOM_TEXT_PATTERN.sub("", get_screen_text(pilot))
            # A dialog or a narrow column shows only a part of a word.
            unknown = [
                w for w in WORD_PATTERN.findall(text) if not any(w.casefold() in d for d in data_words)
            ]
            if name != "versions":  # it shows the note's stored title
                unknown += re.findall(r"\d{4}-\d\d-\d\d", text)
            findings |= {name: unknown} if unknown else {}
    assert not findings


async def test_app_follows_system_language_until_settings_override_it(vault, monkeypatch):
    monkeypatch.setenv("LANGUAGE", "de_DE")
    add_session(vault, "Settings")  # a name that is also a message
    async with run_app(vault) as pilot:
        await wait_until(pilot, "01.03.2026  Settings")
        await pilot.press("down", "down", "down", "C")
        await wait_until(pilot, "j ja · n nein")
        await pilot.press("j")
        await wait_until(pilot, "ohne Einwilligung")
        await pilot.press("s", *get_setting_keys("interface_language"), "2")
        await wait_until(pilot, "›  Settings")
        await pilot.press("escape")
        await wait_until(pilot, "2026-03-01  Settings")
        await wait_until(pilot, "Unlocked")
        await pilot.press("ctrl+p", *"zzz")
        await wait_until(pilot, "No matches found")
    assert load_settings().interface_language == "en"
