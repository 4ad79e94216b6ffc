import csv
import json
import os
import shutil
import subprocess
import sys

import pytest

from audit import chain
from engine.core.session import Session, Utterance
from engine.diagnostics.checks import is_cloud_synced
from engine.notes import finalize_note, save_draft
from tests.support.paths import FORMAT_FIXTURES
from tests.support.sample_vault import PASSPHRASE, SESSION_DATE
from tests.support.vault_fixtures import client, populated_directory, vault, vault_and_client  # noqa: F401
from tests.support.vault_probes import flip_bit, unlock_vault


@pytest.fixture
def run_cli(tmp_path):
    """Run the command in a subprocess, without a terminal."""
    (tmp_path / "secret").write_text(f"{PASSPHRASE}\r\n")

    def run_cli(*arguments, stdin_text="", expect_failure=False):
        result = subprocess.run(
            [sys.executable, "-c", "from tui.cli import main; main()", *map(str, arguments)],
            input=stdin_text,
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, "THERAPY_TUI_PASSPHRASE_FILE": str(tmp_path / "secret")},
        )
        assert (result.returncode != 0) == expect_failure and "Unexpected" not in result.stderr, result.stderr
        return result.stdout + result.stderr if expect_failure else result.stdout

    return run_cli


def test_init_prints_valid_recovery_key(run_cli):
    assert "therapy-tui init" in run_cli("list", expect_failure=True)
    key = run_cli("init")
    assert "too short" in run_cli("passphrase", stdin_text="short\n", expect_failure=True)
    run_cli("passphrase", stdin_text="another passphrase\n")
    assert "Wrong passphrase" in run_cli("list", expect_failure=True)
    run_cli("passphrase", "--recover", stdin_text=f"{key}{PASSPHRASE}\n")
    assert "already holds a vault" in run_cli("init", expect_failure=True)


def test_recovery_key_is_replaced_noninteractively(run_cli, populated_directory):
    old_key, new_key = run_cli("recovery-key"), run_cli("recovery-key")
    assert "Wrong recovery key" in run_cli("recovery-key", "--check", stdin_text=old_key, expect_failure=True)
    assert "has not been confirmed" in run_cli("erase", "unknown", expect_failure=True)
    run_cli("recovery-key", "--check", stdin_text=new_key)
    assert "has not been confirmed" not in run_cli("erase", "unknown", expect_failure=True)


def test_noninteractive_rotation_of_version_1_vault_prints_recovery_key(run_cli, tmp_path):
    directory = shutil.copytree(FORMAT_FIXTURES / "v1" / "vault", tmp_path / "copy")
    key = run_cli("passphrase", "--vault", directory, stdin_text="another passphrase\n")
    assert not run_cli("passphrase", "--recover", "--vault", directory, stdin_text=f"{key}{PASSPHRASE}\n")


def test_queries_are_audited_and_output_is_sanitized(run_cli, vault, client):
    content = Session(utterances=(Utterance("[laughs] \x1b[2JMüde", 65.0, role="patient"),))
    session_id = vault.sessions.create(client, SESSION_DATE, content=content)
    (listed,) = json.loads(run_cli("list", "--json"))
    assert (listed["id"], listed["client"], listed["date"]) == (session_id, "Zoë Quillfeather", "2026-03-02")
    assert run_cli("show", session_id).strip() == "01:05  Patient: [laughs] [2JMüde"
    assert json.loads(run_cli("show", session_id, "--json"))["format"] == "therapy-tui/session"
    assert [hit["session_id"] for hit in json.loads(run_cli("search", "--json", stdin_text="LAUGH\n"))] == [
        session_id
    ]
    rows = csv.DictReader(run_cli("audit", session_id, "--csv").splitlines())
    assert [row["action"] for row in rows] == ["session.create", "view", "view", "search"]
    assert not run_cli("audit", "--until", "2001-01-01")
    assert json.loads(run_cli("search", "feather", "--json")) == []
    assert client in run_cli("search", "feather", "--all", "--client", "zoë quillfeather")


def test_exported_audit_log_verifies_without_vault(run_cli, populated_directory):
    log, digest = json.loads(run_cli("audit", "--json")), "0" * 64
    for entry in log["entries"]:
        recorded_hash = entry.pop("hash")
        digest = chain.compute_entry_hash(
            digest, json.dumps(entry, separators=(",", ":"), ensure_ascii=False).encode()
        )
        assert digest == recorded_hash
    assert digest == log["head"]["hash"]
    assert log["entries"][-2]["detail"]  # the state of the network guard, at the unlock


def test_erase_requires_confirmation_and_second_confirmation_for_finalized_note(run_cli, vault, client):
    session_id = vault.sessions.create(client, SESSION_DATE)
    save_draft(vault, session_id, "A note.")
    finalize_note(vault, session_id)
    assert "--yes" in run_cli("erase", session_id, expect_failure=True)
    assert "finalised note" in run_cli("erase", session_id, "--yes", expect_failure=True)
    run_cli("consent", "--revoke", stdin_text="zoë quillfeather\n")
    assert vault.sessions.all() and not vault.clients.get(client).consent
    run_cli("erase", "--client", "--yes", "--finalised", stdin_text="Zoë Quillfeather\n")
    assert (vault.sessions.all(), vault.clients.all()) == ([], [])


def test_corrupt_database_is_reported_repaired_and_restored_from_backup(
    run_cli, populated_directory, tmp_path
):
    backup_path = run_cli("backup", tmp_path).strip()
    flip_bit(populated_directory / "records.db", 1000)
    assert "verify --repair" in run_cli("verify", expect_failure=True)
    assert "intact" in run_cli("verify", "--repair")
    shutil.rmtree(populated_directory)
    run_cli("restore", backup_path)
    assert "intact" in run_cli("verify")
    with unlock_vault(populated_directory) as vault:
        assert len(vault.sessions.all()) == 2


def test_doctor_reports_failed_checks_without_client_names(run_cli, populated_directory, tmp_path):
    directory = shutil.copytree(populated_directory, tmp_path / "OneDrive - Quillfeather" / "vault")
    (directory / "records.db").chmod(0o644)
    output = run_cli("doctor", "--vault", directory)
    assert "!!  Cloud sync" in output and ("!!  Permissions" in output or os.name == "nt")
    assert "Quillfeather" not in output and "Unexpected" not in output
    assert all(part in output for part in ("Network guard", "Device", "Models", "Microphone", "Free disk"))


def test_synced_directories_are_detected_by_name_or_marker(tmp_path):
    assert not is_cloud_synced(tmp_path / "Documents" / "vault")
    assert is_cloud_synced(tmp_path / "Library" / "Mobile Documents" / "vault")
    (tmp_path / ".stfolder").mkdir()
    assert is_cloud_synced(tmp_path / "Documents" / "vault")


def test_backup_without_audio_files_fails_and_names_the_sessions(run_cli, populated_directory, tmp_path):
    for path in list(populated_directory.glob("audio/*")):
        path.unlink()
    output = run_cli("backup", tmp_path / "incomplete", expect_failure=True)
    with unlock_vault(populated_directory) as vault:
        assert all(f"lacks the audio of session {info.id}" in output for info in vault.sessions.all())
    assert "Written and checked" not in output and (tmp_path / "incomplete").is_file()
