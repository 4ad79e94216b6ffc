"""Stored messages are English for scripts, and are shown in the app's current language."""

import json

import pytest

from audit.actions import AuditAction
from engine.core.errors import UserError, describe_error
from engine.core.options import AnalysisOptions
from engine.core.session import Session, Utterance
from engine.core.session_record import build_session_record
from engine.jobs import create_worker, run_job
from engine.pipeline.risk import LANGUAGE_WARNING, annotate_risk
from engine.services.audit_descriptions import describe_action
from engine.transcripts import read_sessions
from engine.vault.kinds import DocumentKind, RecordKind
from engine.vault.session_info import update_session_info
from localization import use_language
from tests.support.sample_sessions import store_session
from tui.core.messages import format_message


def format_in_german(message):
    with use_language("de"):
        return format_message(message)


@pytest.mark.parametrize("import_language", ["en", "de"])
def test_stored_warning_is_independent_of_the_import_language(vault, tmp_path, import_language):
    path = tmp_path / "session.csv"
    path.write_text("speaker,text,start\nT,How are you?,soon\nP,Tired today.,later\nT,I see.,0:09\n")
    with use_language(import_language):
        session = vault.sessions.load(store_session(vault, read_sessions(path)[0]))
    assert build_session_record(session)["warnings"] == ["Times that cannot be read are left out: rows 2, 3."]
    assert format_in_german(session.warnings[0]) == "Nicht lesbare Zeiten werden ausgelassen: Zeilen 2, 3."


def test_worker_error_is_stored_with_its_fields_and_remedy(vault, monkeypatch, tmp_path):
    monkeypatch.setenv("THERAPY_TUI_MODELS", str(tmp_path))
    session_id = store_session(vault, Session(language="en", utterances=(Utterance("Hello."),)))
    vault.sessions.set_state(session_id, "queued")
    with create_worker(vault) as worker:
        run_job(vault, worker, session_id, AnalysisOptions(device="cpu"), lambda update: None)
    error = vault.sessions.get_info(session_id).error
    assert error.endswith(" is not installed. Run `therapy-tui models download`.")
    assert "ist nicht installiert." in format_in_german(error) and "`" not in format_in_german(error)


def test_plain_text_of_an_earlier_release_is_shown(vault):
    session_id = store_session(vault, Session())
    warnings = ["No speech was found in this recording.", "Lines {2} are left out.", ""]
    with vault.database.write_transaction(AuditAction.SESSION_FAILED, session_id) as transaction:
        transaction.put(session_id, RecordKind.SESSION_HEADER, {"warnings": warnings})
        update_session_info(transaction, session_id, error="It failed. Run `therapy-tui verify`.")
    shown = [format_in_german(warning) for warning in vault.sessions.load(session_id).warnings]
    assert shown == ["In dieser Aufnahme wurde nichts Gesprochenes gefunden.", *warnings[1:]]
    assert (
        format_in_german(vault.sessions.get_info(session_id).error) == "It failed. Run `therapy-tui verify`."
    )


def test_session_json_cannot_supply_a_template(tmp_path):
    warning = {"template": "{text.__class__}", "fields": {"text": ""}}
    record = {
        "format": "therapy-tui/session",
        "version": 1,
        "warnings": [warning],
        "utterances": [{"text": "Hi"}],
    }
    (path := tmp_path / "session.json").write_text(json.dumps(record))
    with pytest.raises(UserError, match="has a value that is not allowed") as failure:
        read_sessions(path)
    assert "session.json: " in (text := format_in_german(describe_error(failure.value)))
    assert text.endswith("hat einen unzulässigen Wert. Korrigieren Sie die Datei.")


def test_stored_language_warning_is_removed_with_the_risk_findings(vault):
    session = vault.sessions.load(store_session(vault, Session(language="fr", warnings=(LANGUAGE_WARNING,))))
    assert format_in_german(session.warnings[0]).endswith("übersehen. Lesen Sie das Transkript.")
    assert annotate_risk(session, None).warnings == ()


def test_every_audit_action_has_a_description():
    actions = [
        *AuditAction,
        *(action for kind in DocumentKind for action in (kind.save_action, kind.delete_action)),
    ]
    assert [action for action in actions if describe_action(action) == action] == []
