import json
import re
from dataclasses import replace

import pytest
import typer
from pyrage.x25519 import Identity
from typer.testing import CliRunner

from engine.core.errors import UserError
from tests.support.app_driver import PASSPHRASE, get_screen_text, run_app, wait_until
from tests.support.sample_caseload import concatenate_members, create_name_finder, read_zip_members
from tui.commands import export as command
from tui.screens.export.screen import ExportScreen


@pytest.fixture
def run_export(sessions, tmp_path, monkeypatch):
    (passphrase_path := tmp_path / "secret").write_text(PASSPHRASE)
    command.register_commands(app := typer.Typer())
    options = ["--passphrase-file", str(passphrase_path), "--out", str(tmp_path / "out.zip")]
    return lambda *arguments, **kwargs: CliRunner().invoke(
        app, [*arguments, *options], catch_exceptions=False, **kwargs
    )


def test_export_command_prints_only_passphrase_and_requires_overwrite_flag(run_export, sessions, tmp_path):
    members = read_zip_members(tmp_path / "out.zip", run_export(sessions[0]).stdout.removesuffix("\n"))
    assert json.loads(members["session-001/session.json"])["utterances"][0]["text"] == "Good morning, Mira."
    with pytest.raises(UserError, match="already exists"):
        run_export(sessions[0])
    result = run_export("--client", "-", "--for", "client", "--overwrite", input="mira okonkwo\n")
    assert {"session-002/history.json", "clients.json"} <= read_zip_members(
        tmp_path / "out.zip", result.stdout.strip()
    ).keys()


async def wait_for_passphrase(pilot):
    await wait_until(pilot, "Passphrase")
    return re.search(r"\w{4}(-\w{4}){5}", get_screen_text(pilot).partition("Passphrase")[2])[0]


async def test_linkage_table_is_not_encrypted_for_the_bundles_recipient(vault, sessions, tmp_path):
    async with run_app(vault, screen := ExportScreen(sessions, "research")) as pilot:
        screen.output_directory = tmp_path
        screen.options = replace(screen.options, recipients=(str(Identity.generate().to_public()),))
        await pilot.press("l")
        await wait_until(pilot, "Write the linkage table?")
        await pilot.press("y")
        passphrase = await wait_for_passphrase(pilot)
    [path] = tmp_path.glob("linkage-*.zip")
    assert read_zip_members(path, passphrase)["linkage.csv"].count(b"Mira Okonkwo") == len(sessions)


async def test_supervision_export_requires_pseudonym_preview(vault, sessions, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "engine.worker.Worker.find_names", lambda _, texts: create_name_finder(person="Tobias")(texts)
    )
    async with run_app(vault, screen := ExportScreen(sessions)) as pilot:
        screen.output_directory = tmp_path
        await pilot.press("enter")
        await wait_until(pilot, "Export for")
        await pilot.press("2")
        await wait_until(pilot, "Pseudonymised")
        await pilot.press("e")
        await wait_until(pilot, "[Person 1]")
        await pilot.press("a")
        await wait_until(pilot, "Replace as well")
        await pilot.press(*"dizzy", "enter")
        await wait_until(pilot, "What is it?")
        await pilot.press("2")
        await wait_until(pilot, "[Place 1]")
        await pilot.press("t")
        await wait_until(pilot, "Good morning, [Client].")
        await pilot.press("enter")
        passphrase = await wait_for_passphrase(pilot)
    bundle_bytes = concatenate_members(read_zip_members(screen.output_path, passphrase))
    assert b"[Place 1]" in bundle_bytes
    assert not re.search(b"dizzy|Tobias|Mira", bundle_bytes)
