from typer.testing import CliRunner

from engine.core.settings import Settings, load_settings
from engine.model_management import downloads
from models.prose import DEFAULT_ENTRY
from tests.support.app_driver import get_screen_text, wait_until
from tests.support.app_fixtures import no_models  # noqa: F401
from tui.app import TherapyApp
from tui.cli import app


def record_downloads(monkeypatch):
    names = []
    monkeypatch.setattr(
        downloads, "download_models", lambda items, _: names.extend(i.name for i in items) or []
    )
    return names


async def test_first_run_offers_the_language_model(no_models, monkeypatch):
    names = record_downloads(monkeypatch)
    async with TherapyApp().run_test() as pilot:
        await wait_until(pilot, "Download with prose")
        assert "6.2 GB" in get_screen_text(pilot)
        await pilot.press("right", "enter")
        await wait_until(pilot, "Create your vault")
    assert names[-1] == DEFAULT_ENTRY


def test_language_model_is_downloaded_only_on_request(no_models, monkeypatch):
    names = record_downloads(monkeypatch)
    CliRunner().invoke(app, ["models", "download"], catch_exceptions=False)
    assert names and DEFAULT_ENTRY not in names
    assert downloads.list_missing(Settings(prose=True))[-1].name == DEFAULT_ENTRY
    for model, expected_entry in [("lab/chat", "prose-lab--chat"), ("built-in", DEFAULT_ENTRY)]:
        CliRunner().invoke(app, ["models", "use", "prose", model], catch_exceptions=False)
        CliRunner().invoke(app, ["models", "download", "--prose"], catch_exceptions=False)
        assert names[-1] == expected_entry
    assert load_settings().prose_model is None
