"""Saves screenshots to docs/images, from fictional sessions that the models analyze in a temporary vault.

python scripts/screenshots.py [--theme light] [--size 80x24] [--asr tiny] [--out DIRECTORY]
"""

import argparse
import asyncio
import datetime
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from audit.network_guard import enable_network_guard
from engine.core.options import AnalysisOptions
from engine.core.settings import Settings, save_settings
from engine.demo import SAMPLE_AUDIO_PATH
from engine.demo.vault import create_temporary_vault
from engine.ingest.file_import import import_file
from engine.maintenance.backup import create_backup
from engine.vault import Vault
from tui.app import TherapyApp

FIRST_DAY = datetime.date(2026, 3, 2)
CLIENT = "Sam Example"
TRANSCRIPTS = [
    (
        CLIENT,
        "What brings you here?",
        "I have panic attacks on the train, and I cannot sleep since my divorce.",
    ),
    (
        "Erika Muster",
        "Wie war Ihre Woche?",
        "Ich habe schlecht geschlafen und hatte Streit mit meiner Mutter.",
    ),
    ("Jo Sample", "How was the interview?", "I felt anxious and could not sleep, but running helped."),
    (
        CLIENT,
        "And this week?",
        "One panic attack at work. I tried the breathing exercises and called my sister.",
    ),
    ("Erika Muster", "Was hat geholfen?", "Spazierengehen hilft mir, aber die Kopfschmerzen sind noch da."),
    ("Jo Sample", "What has changed?", "I sleep better, though I still worry about my father."),
]
# (file stem, keys to press after the previous step, text to wait for)
SCREENSHOT_STEPS = [
    ("home", ["right"], "no note"),
    ("review", ["enter"], "Transcript"),
    ("insight", ["F", *"a" * 12, "escape", "t"], "Talk"),
    ("note", ["escape", "n", "tab", "space"], "What was said"),
    ("history", ["escape", "h"], "panic attack"),
]


def populate_vault(vault: Vault, directory: Path) -> None:
    def import_session(name: str, path: Path, index: int) -> None:
        client = vault.clients.find(name) or vault.clients.add(name)
        vault.clients.set_consent(client.id, True)
        import_file(vault, path, client.id, AnalysisOptions(), FIRST_DAY + datetime.timedelta(2 * index))

    for index, (name, question, answer) in enumerate(TRANSCRIPTS):
        path = directory / f"{index}.txt"
        path.write_text(f"T: {question}\nP: {answer}\n", "utf-8")
        import_session(name, path, index)
    import_session(CLIENT, SAMPLE_AUDIO_PATH, len(TRANSCRIPTS))
    create_backup(vault, directory)


def make_svg_self_contained(svg: str) -> str:
    """Remove web fonts, which a viewer would download, and preserve leading spaces in every renderer."""
    return re.sub(r"@font-face \{.*?\}", "", svg, flags=re.S).replace(
        "<svg ", '<svg xml:space="preserve" ', 1
    )


async def wait_until(condition: Callable[[], object], timeout_seconds: float) -> None:
    async with asyncio.timeout(timeout_seconds):
        while not condition():
            await asyncio.sleep(0.5)


async def capture_screenshots(vault: Vault, size: tuple[int, int], output_directory: Path) -> None:
    app = TherapyApp(vault)
    async with app.run_test(size=size) as pilot:
        await wait_until(lambda: all(session.state != "queued" for session in vault.sessions.all()), 1800)
        await pilot.pause(1)
        for name, keys, text in SCREENSHOT_STEPS:
            for key in keys:
                await pilot.press(key)
                await pilot.pause(0.2)
            await wait_until(lambda: text in app.export_screenshot().replace("&#160;", " "), 30)  # noqa: B023
            await pilot.pause(0.5)
            (output_directory / f"{name}.svg").write_text(
                make_svg_self_contained(app.export_screenshot()), "utf-8"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--theme", default="dark")
    parser.add_argument("--asr", help="a Whisper size other than the default")
    parser.add_argument("--size", default="100x30")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent.parent / "docs" / "images")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    width, height = map(int, arguments.size.split("x"))
    enable_network_guard()
    with tempfile.TemporaryDirectory() as directory, create_temporary_vault() as vault:
        os.environ["THERAPY_TUI_CONFIG"] = directory
        save_settings(Settings(theme=arguments.theme, asr=arguments.asr, idle_lock_minutes=0))
        populate_vault(vault, Path(directory))
        asyncio.run(capture_screenshots(vault, (width, height), arguments.out))


if __name__ == "__main__":
    main()
