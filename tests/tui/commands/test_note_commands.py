import json

from typer.testing import CliRunner

from audit.actions import AuditAction
from engine import notes
from engine.core.session import KeySentence, Session, Utterance
from engine.core.settings import Settings, save_settings
from tests.support.sample_sessions import store_session
from tests.support.sample_vault import PASSPHRASE
from tests.support.vault_fixtures import client, vault, vault_and_client  # noqa: F401
from tests.tui.commands.test_analysis_commands import run_cli
from tui.cli import app


def test_note_prints_the_draft_or_the_stored_note_and_logs_each_view(vault, tmp_path):
    utterance = Utterance(
        "I sleep badly.", role="patient", key_sentences=(KeySentence(0, 14, "complaint", 1),)
    )
    session_id = store_session(vault, Session(language="en", utterances=(utterance,)))
    (tmp_path / "secret").write_text(PASSPHRASE)

    def run_note(*options):
        arguments = [
            "note",
            session_id,
            "--vault",
            str(vault.directory),
            "--passphrase-file",
            str(tmp_path / "secret"),
        ]
        return CliRunner().invoke(app, [*arguments, *options], catch_exceptions=False).stdout

    save_settings(Settings(note_template="dap"))
    assert "DATA\n- Client: “I sleep badly.” (turn 1)" in run_note()
    notes.save_draft(vault, session_id, "Typed")
    assert json.loads(run_note("--json")) == {"state": "saved", "text": "Typed", "note": None}
    assert json.loads(run_note("--json", "--template", "birp"))["note"]["template"] == "birp"
    assert [entry.action for entry in vault.list_audit_entries(session_id)].count(AuditAction.NOTE_VIEW) == 3


def test_analyze_adds_a_cited_draft_even_without_the_language_model(tmp_path):
    (tmp_path / "a.txt").write_text(
        "T: What brings you here?\nP: I have had panic attacks every day since March.\n"
    )
    save_settings(Settings(prose_model="lab/missing"))
    result = run_cli("analyze", "--json", "--note", "soap", "--prose", tmp_path / "a.txt")
    assert result.returncode == 1 and "models download --prose" in result.stderr
    note = json.loads(result.stdout)["note"]
    sections = {section["id"]: section["statements"] for section in note["sections"]}
    assert list(sections) == ["risk", "subjective", "objective", "assessment", "plan"]
    [statement] = sections["subjective"]
    assert "panic attacks" in statement["text"] and statement["utterances"] == [1]
