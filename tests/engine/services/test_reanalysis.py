"""Re-analysis and export of stored sessions with risk findings."""

import typer
from typer.testing import CliRunner

from engine.core.options import AnalysisOptions
from engine.core.risk import list_risk_findings
from engine.core.session import Entity, RiskMention, Session, Utterance
from engine.export.options import PURPOSES
from engine.export.session_export import load_session_export
from engine.export.study_data import load_session_positions
from engine.notes import load_note_text
from engine.services.consent import withdraw_consent
from engine.services.reanalysis import reanalyze_sessions
from tests.support.app_driver import PASSPHRASE
from tui.commands import reanalysis

DISMISSED = RiskMention(0, 12, 0, "abuse", "unclear", review="rejected")
ACCEPTED = Entity(0, 3, "Person", review="accepted")
UTTERANCES = (
    Utterance("Mum shouted.", role="patient", entities=(ACCEPTED,), risk_mentions=(DISMISSED,)),
    Utterance("Have you had any thoughts of ending your life?", role="therapist"),
    Utterance("Yes. I've been saving up tablets.", role="patient"),
)


def test_command_adds_findings_and_keeps_decisions_and_notes(vault, sessions, tmp_path, monkeypatch):
    session_id = sessions[0]
    vault.sessions.store_analysis(session_id, Session(language="en", utterances=UTTERANCES))
    note_text = load_note_text(vault, session_id)
    (passphrase_file := tmp_path / "passphrase").write_text(PASSPHRASE)
    # The guard cannot be removed from this process.
    reanalysis.register_commands(app := typer.Typer())
    arguments = ["unknown-id", session_id, "--passphrase-file", str(passphrase_file)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert (result.exit_code, result.stdout) == (1, f"{session_id}\n") and "unknown-id: " in result.stderr
    utterances = vault.sessions.load(session_id).utterances
    assert DISMISSED in utterances[0].risk_mentions
    assert [(e.start, e.end) for e in utterances[0].entities if e.review == "accepted"] == [(0, 3)]
    [finding] = [f for f in list_risk_findings(utterances) if f.topic == "suicide"]
    assert finding.review == "open" and finding.status != "denied" and 2 in finding.utterances
    assert note_text and load_note_text(vault, session_id) == note_text


def test_session_without_consent_keeps_its_state(vault, sessions):
    info = vault.sessions.get_info(sessions[0])
    withdraw_consent(vault, info.client_id)
    [outcome] = reanalyze_sessions(vault, [info.id], AnalysisOptions())
    assert "No consent" in outcome.error
    assert vault.sessions.get_info(info.id).state == info.state == "ready"


def test_export_includes_dismissed_findings_only_on_request(vault, sessions):
    vault.sessions.store_analysis(sessions[0], Session(utterances=UTTERANCES))
    info = vault.sessions.get_info(sessions[0])
    for purpose in PURPOSES.values():
        export = load_session_export(
            vault, info, load_session_positions(vault, info.client_id)[info.id], purpose, False
        )
        assert export.session.utterances[0].risk_mentions == ((DISMISSED,) if purpose.rejected else ())
