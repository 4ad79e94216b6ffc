"""Exports exclude withdrawn clients, removed text and other clients' ids, and leave no temporary file."""

import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from engine import api
from engine.core.errors import UserError
from engine.core.session import Change, Splice
from engine.export import FORMATS, ExportOptions, export_bundle
from engine.maintenance.erasure import erase_session
from engine.notes import save_draft
from engine.vault import Vault
from engine.vault.partial_exports import reserve_partial_path
from tests.support.app_driver import PASSPHRASE, add_session, run_app, wait_until
from tests.support.paths import REPOSITORY_ROOT
from tests.support.sample_caseload import (
    SECOND_SESSION,
    concatenate_members,
    create_name_finder,
    read_zip_members,
)
from tui.commands import export as export_command
from tui.screens.export.screen import ExportScreen

NOTICE = "Left out: 1 session of 1 client who withdrew consent."
KILLED_EXPORT = """
import os, sys
from engine import api
from engine.export import encryption

encryption.shutil.copyfileobj = lambda *_: os._exit(9)
api.export(api.unlock(sys.argv[1]), sys.argv[2], sys.argv[3], formats="json")
"""


@pytest.fixture(autouse=True)
def stub_name_model(monkeypatch):
    monkeypatch.setattr("engine.worker.Worker.find_names", lambda _, texts: create_name_finder()(texts))


@pytest.fixture
def output_path(tmp_path):
    return tmp_path / "out.zip"


@pytest.fixture
def withdrawn_session(vault, sessions):
    session_id = add_session(vault, "Other Client", "i keep a xylophone.")
    vault.clients.set_consent(vault.sessions.get_info(session_id).client_id, False)
    return session_id


@pytest.fixture
def run_export(output_path, monkeypatch):
    export_command.register_commands(app := typer.Typer())
    return lambda *arguments: CliRunner().invoke(
        app, [*arguments, "--out", str(output_path), "--overwrite"], input=PASSPHRASE, catch_exceptions=False
    )


@pytest.mark.parametrize("purpose", ["research", "supervision"])
@pytest.mark.parametrize("pseudonymise", [False, True])
def test_api_excludes_withdrawn_client(
    vault, sessions, withdrawn_session, output_path, purpose, pseudonymise
):
    with pytest.warns(UserWarning, match=NOTICE) as caught:
        passphrase = api.export(
            vault, [*sessions, withdrawn_session], output_path, purpose=purpose, pseudonymise=pseudonymise
        )
    assert caught[0].filename == __file__
    contents = concatenate_members(read_zip_members(output_path, passphrase))
    assert b"dizzy" in contents and b"xylophone" not in contents
    assert not vault.list_audit_entries(withdrawn_session, action="export")


def test_command_reports_exclusion(run_export, withdrawn_session, output_path):
    result = run_export("--all", "--for", "research")
    assert NOTICE in result.stderr
    assert b"xylophone" not in concatenate_members(read_zip_members(output_path, result.stdout.strip()))
    preview = run_export("--all", "--for", "research", "--preview")
    assert NOTICE in preview.stderr and "Other Client" not in preview.stdout
    with pytest.raises(UserError, match="Nothing remains"):
        run_export(withdrawn_session, "--for", "supervision")
    for purpose in ("record", "client"):
        result = run_export(withdrawn_session, "--for", purpose)
        assert b"xylophone" in concatenate_members(read_zip_members(output_path, result.stdout.strip()))


async def test_app_reports_exclusion(vault, sessions, withdrawn_session, tmp_path):
    async with run_app(vault, screen := ExportScreen([*sessions, withdrawn_session])) as pilot:
        screen.output_directory, screen.options = (
            tmp_path,
            ExportOptions(purpose="research", pseudonymise=False),
        )
        await pilot.press("e")
        await wait_until(pilot, "Left out: 1 session")
        await pilot.press("y")
        await wait_until(pilot, "Passphrase")
    assert vault.list_audit_entries(sessions[0], action="export")
    assert not vault.list_audit_entries(withdrawn_session, action="export")


def test_withdrawal_during_export_aborts_it(vault, sessions, output_path):
    def withdraw_consent(done, total):
        vault.clients.set_consent(vault.sessions.get_info(sessions[0]).client_id, False)

    with pytest.raises(UserError, match="during the export"):
        export_bundle(
            vault, sessions, output_path, ExportOptions(purpose="research"), on_progress=withdraw_consent
        )
    assert not list(output_path.parent.iterdir())


def test_client_copy_has_removed_text_only_on_request(vault, sessions, run_export, output_path):
    def export_contents(*arguments):
        return concatenate_members(
            read_zip_members(output_path, run_export(sessions[1], *arguments).stdout.strip())
        )

    vault.sessions.apply_change(
        sessions[1], Change("remove-utterance", (Splice(0, SECOND_SESSION.utterances, ()),))
    )
    for text in ("deleted sentence", "current note"):
        save_draft(vault, sessions[1], text)
    contents = export_contents("--for", "client", "--format", ",".join(FORMATS))
    assert b"remove-utterance" in contents and b"current note" in contents
    assert b"496 0123" not in contents and b"deleted sentence" not in contents
    for arguments in (("--for", "client", "--removed-text"), ("--format", "history")):
        contents = export_contents(*arguments)
        assert b"496 0123" in contents
    with pytest.raises(UserError, match="history format"):
        export_contents("--for", "research", "--removed-text")


@pytest.mark.parametrize("purpose", ["client", "record"])
def test_no_member_contains_ids_of_other_clients(vault, sessions, output_path, purpose):
    client_id = vault.sessions.get_info(sessions[0]).client_id
    other_session, other_erased = (add_session(vault, "Other Client") for _ in range(2))
    moved_session, own_erased = (add_session(vault, "Mira Okonkwo") for _ in range(2))
    other_client = vault.sessions.get_info(other_session).client_id
    vault.sessions.move(moved_session, other_client)
    vault.log("search", sessions[0], sessions[1], other_session, other_erased)
    vault.log("export.abandon", client_id, other_client)
    for session_id in (other_erased, own_erased):
        erase_session(vault, session_id)
    options = ExportOptions(purpose=purpose, formats=tuple(FORMATS))
    members = read_zip_members(output_path, export_bundle(vault, sessions, output_path, options))
    contents = concatenate_members(members).decode("latin-1")
    assert [
        other_id
        for other_id in (other_session, other_erased, moved_session, other_client)
        if other_id in contents
    ] == []
    assert own_erased in contents
    entries = {
        entry["action"]: entry for entry in map(json.loads, members["session-001/audit.jsonl"].splitlines())
    }
    assert (entries["search"]["ids"], entries["search"]["redacted"]) == (sessions, True)
    assert "redacted" not in entries["session.create"]


def test_client_copy_of_several_clients_is_rejected(vault, sessions, output_path):
    with pytest.raises(UserError, match="one client"):
        export_bundle(
            vault,
            [*sessions, add_session(vault, "Other Client")],
            output_path,
            ExportOptions(purpose="client"),
        )


@pytest.mark.parametrize("next_step", ["unlock", "export elsewhere", "unlock after remount"])
def test_partial_file_of_killed_export_is_removed(vault, sessions, tmp_path, next_step):
    (directory := tmp_path / "Okonkwo").mkdir()
    command = [sys.executable, "-c", KILLED_EXPORT, PASSPHRASE, sessions[0], directory / "out.zip"]
    assert subprocess.run(command, cwd=REPOSITORY_ROOT).returncode == 9
    assert [path.suffix for path in directory.iterdir()] == [".partial"]
    state_directory = vault.database.trusted_state.directory.parent
    assert not any(b"Okonkwo" in path.read_bytes() for path in state_directory.rglob("*") if path.is_file())
    if next_step == "unlock after remount":
        unmounted = directory.rename(tmp_path / "unmounted")
        Vault.unlock(vault.directory, PASSPHRASE).close()
        unmounted.rename(directory)
    if next_step == "export elsewhere":
        export_bundle(vault, sessions, tmp_path / "out.zip")
    else:
        Vault.unlock(vault.directory, PASSPHRASE).close()
    assert not list(directory.iterdir()) and not list(state_directory.rglob("*partial*"))


def test_export_removes_untracked_partial_file_but_not_an_active_one(vault, sessions, output_path):
    directory = output_path.parent
    (directory / ".export-k3j_9xq1.partial").touch()  # as left by version 0.1.0
    (unrelated_path := directory / "download.partial").touch()
    with reserve_partial_path(vault.database, directory) as active_path:
        active_path.touch()
        export_bundle(vault, sessions, output_path)
        assert set(directory.iterdir()) == {unrelated_path, active_path, output_path}
