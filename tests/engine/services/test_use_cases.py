"""The rules that the app, the command line and the Python API share."""

import pytest
import typer
from typer.testing import CliRunner

from engine import api, notes
from engine.core.errors import UserError
from engine.demo import SAMPLE_AUDIO_PATH
from engine.services import consent, erasure, exports
from engine.services.search import VaultSearch
from engine.services.sessions import attach_recording, move_session
from tests.support.app_driver import PASSPHRASE, run_app, wait_until
from tui.commands import analysis, export, queries
from tui.screens.review.screen import ReviewScreen


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    (passphrase_file := tmp_path / "passphrase").write_text(PASSPHRASE)
    # The guard cannot be removed from this process.
    app = typer.Typer()
    analysis.register_commands(app)
    export.register_commands(app)
    queries.register_commands(app)
    options = ["--passphrase-file", str(passphrase_file)]
    return lambda *arguments: CliRunner().invoke(app, [*arguments, *options], catch_exceptions=False)


def get_logged_ids(vault, action):
    return [entry.ids for entry in vault.list_audit_entries(action=action) if entry.action == action]


def test_command_and_api_reject_a_file_name_with_the_client_name(vault, sessions, run_command, tmp_path):
    output_path = tmp_path / "Okonkwo-2026.zip"
    with pytest.raises(UserError, match="names a client"):
        api.export(vault, sessions, output_path)
    with pytest.raises(UserError, match="names a client"):
        run_command("export", sessions[0], "--out", str(output_path))
    assert not output_path.exists()
    assert not get_logged_ids(vault, "export")


def test_generated_file_name_is_always_accepted(vault, sessions, tmp_path):
    vault.clients.rename(vault.sessions.get_info(sessions[0]).client_id, "Abe Export Zip Age")
    exports.require_neutral_name(vault, sessions, tmp_path / "export-abe123.zip.age")
    with pytest.raises(UserError, match="names a client"):
        exports.require_neutral_name(vault, sessions, tmp_path / "export-abe.zip")


def test_a_session_moves_only_to_a_client_with_consent(vault, sessions):
    target_id = vault.clients.add("Target").id
    with pytest.raises(UserError, match="No consent"):
        move_session(vault, sessions[0], target_id)
    assert not vault.sessions.all(target_id)
    consent.give_consent(vault, target_id)
    move_session(vault, sessions[0], target_id)
    assert vault.sessions.get_info(sessions[0]).client_id == target_id


def test_recording_is_attached_only_with_consent(vault, sessions, run_command):
    client_id = vault.sessions.get_info(sessions[0]).client_id
    consent.withdraw_consent(vault, client_id)
    with pytest.raises(UserError, match="No consent"):
        attach_recording(vault, sessions[0], SAMPLE_AUDIO_PATH)
    with pytest.raises(UserError, match="No consent"):
        run_command("join", sessions[0], str(SAMPLE_AUDIO_PATH))
    assert not vault.sessions.get_info(sessions[0]).has_audio
    consent.give_consent(vault, client_id)
    attach_recording(vault, sessions[0], SAMPLE_AUDIO_PATH)
    assert vault.sessions.get_info(sessions[0]).has_audio


def test_a_note_finalized_after_planning_blocks_the_erasure(vault, sessions):
    plan = erasure.plan_erasure(vault, "session", sessions[1])
    assert plan.finalized_note_count == 0
    notes.save_draft(vault, sessions[1], "Sleeps better.", base="")
    notes.finalize_note(vault, sessions[1], expected_text="Sleeps better.")
    with pytest.raises(UserError, match="Nothing was erased"):
        erasure.execute_erasure(vault, plan)
    erasure.execute_erasure(vault, plan, include_finalized_notes=True)
    assert sessions[1] not in [info.id for info in vault.sessions.all()]


def test_search_logs_the_first_query_and_each_session_once(vault, sessions):
    search = VaultSearch(vault)
    assert not search.find_hits("zzzz", None)
    hit_ids = {hit.session_id for hit in search.find_hits("morning", None)}
    assert search.find_hits("morn", None)
    assert [set(ids) for ids in get_logged_ids(vault, "search")] == [set(), hit_ids]


def test_audit_command_logs_known_ids_and_no_other_argument(vault, sessions, run_command):
    run_command("audit", sessions[0], "Okonkwo")
    assert get_logged_ids(vault, "audit.view") == [(sessions[0],)]


async def test_app_command_and_api_log_the_same_actions(vault, sessions, run_command):
    async with run_app(vault, ReviewScreen(sessions[0])) as pilot:
        await wait_until(pilot, "Good morning")
    run_command("list")
    run_command("show", sessions[0])
    api.read(vault, sessions[0])
    assert get_logged_ids(vault, "view") == [(sessions[0],)] * 3
    assert len(get_logged_ids(vault, "list")) == 2
