"""Entries without a recording of the client."""

import json
from itertools import islice

import pytest

from engine import notes
from engine.audio.decode import AudioFile
from engine.core.errors import UserError
from engine.core.options import AnalysisOptions
from engine.core.session import Session, Utterance
from engine.demo import SAMPLE_AUDIO_PATH
from engine.export import ExportOptions, export_bundle
from engine.ingest.file_import import import_file
from engine.jobs import run_job
from engine.maintenance.erasure import erase_session
from engine.notes.entries import start_entry_note
from engine.services.entries import add_entry, parse_minutes
from engine.services.search import VaultSearch
from engine.services.sessions import move_session
from engine.worker import Worker
from tests.support.sample_caseload import read_zip_members
from tests.support.sample_vault import SESSION_DATE, generate_tone
from tests.support.vault_fixtures import client, vault, vault_and_client  # noqa: F401
from tests.support.vault_probes import find_markers


@pytest.fixture
def declining_client(vault):
    return vault.clients.add("Declines Recording").id


def test_entry_needs_no_consent_and_is_searched_exported_and_erased(
    vault, declining_client, client, tmp_path
):
    entry_id = add_entry(vault, declining_client, "no_show", SESSION_DATE, default_language="de")
    assert notes.load_section_texts(vault, entry_id).texts == {"summary": "Zum Termin nicht erschienen."}
    assert notes.finalize_note(vault, entry_id).text.startswith("Versäumter Termin, 02.03.2026")
    assert [hit.session_id for hit in VaultSearch(vault).find_hits("erschienen", None)] == [entry_id]

    with pytest.raises(UserError, match="1 entry of clients with no consent"):
        export_bundle(vault, [entry_id], tmp_path / "a.zip", ExportOptions(purpose="supervision"))
    passphrase = export_bundle(vault, [entry_id], tmp_path / "a.zip")
    members = read_zip_members(tmp_path / "a.zip", passphrase)
    assert json.loads(members["session-001/session.json"])["kind"] == "no_show"
    assert b"nicht erschienen" in members["session-001/report.html"]
    (imported,) = import_file(vault, tmp_path / "a.zip", client, AnalysisOptions(), passphrase=passphrase)
    assert run_job(vault, Worker(), imported.session_id, AnalysisOptions(), lambda _: None).state == "ready"
    assert vault.sessions.get_info(imported.session_id).kind == "no_show"

    assert find_markers(vault.directory, {b"erschienen"})
    for session_id in (entry_id, imported.session_id):
        erase_session(vault, session_id)
    assert not find_markers(vault.directory, {b"erschienen"})


def test_entry_cannot_hold_the_clients_speech_without_consent(vault, declining_client):
    entry_id = add_entry(vault, declining_client, "phone_call", SESSION_DATE, minutes=12)
    assert "Length: 12 min" in notes.load_note_text(vault, entry_id)
    move_session(vault, entry_id, vault.clients.add("Also Declines").id)
    with pytest.raises(UserError, match="No consent"):
        vault.audio.store(entry_id, [generate_tone(1)])
    with pytest.raises(UserError, match="No consent"):
        vault.sessions.create(
            declining_client, SESSION_DATE, content=Session(kind="phone_call", utterances=(Utterance("Hi"),))
        )


@pytest.mark.parametrize("text", ["0", "-5", "1.5", "²", "1441", "9" * 5000])
def test_invalid_minutes_are_rejected(text):
    with pytest.raises(UserError, match="whole number"):
        parse_minutes(text)


def test_dictation_is_the_therapists_voice_and_becomes_the_note(vault, declining_client):
    audio = islice(AudioFile(SAMPLE_AUDIO_PATH).iter_blocks(), 12)
    session_id = vault.sessions.create(
        declining_client, SESSION_DATE, content=Session(kind="dictation"), audio=audio
    )
    with Worker() as worker:
        outcome = run_job(
            vault, worker, session_id, AnalysisOptions(asr="tiny", language="en"), lambda _: None
        )
    assert (outcome.state, outcome.error) == ("ready", None)
    session = vault.sessions.load(session_id)
    assert session.kind == "dictation"
    assert {(u.role, u.signal, u.dictated) for u in session.utterances} == {("therapist", None, True)}
    assert "facts" in session.models
    assert notes.load_section_texts(vault, session_id).texts["summary"] == " ".join(
        u.text for u in session.utterances
    )

    retranscribed = Session(kind="dictation", utterances=(Utterance("Second attempt."),))
    start_entry_note(vault, session_id, retranscribed, previous=session)
    assert notes.load_section_texts(vault, session_id).texts["summary"] == "Second attempt."
    notes.save_draft(vault, session_id, "Edited.")
    start_entry_note(vault, session_id, session, previous=retranscribed)
    assert notes.load_note_text(vault, session_id) == "Edited."
