"""All data stored by the first release opens. formats/v1-complete/README.md lists the files."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from engine import notes
from engine.core.given_labels import mark_labels_as_given
from engine.core.options import AnalysisOptions
from engine.core.session import Session, Utterance
from engine.core.settings import Settings, load_settings
from engine.ingest.file_import import import_file
from engine.jobs import run_job
from engine.jobs.checkpoint import Checkpoint
from engine.jobs.job import create_worker, resolve_options
from engine.maintenance.backup import restore_backup
from engine.pseudonyms import ClientPseudonyms
from engine.review import speakers
from engine.review.state import ReviewState
from engine.review.utterance_versions import list_earlier_versions
from engine.vault import Revision, Vault
from engine.vault.verification import verify_vault
from engine.vault.vocabulary import load_vocabulary
from engine.worker.trainer import PipeCheckpointStore
from models.text.weights import Weights
from models.training.run_checkpoints import RunCheckpointStore

FIXTURE_DIRECTORY = Path(__file__).with_name("formats") / "v1-complete"
PASSPHRASE = "released fixture passphrase"
RECOVERY_KEY = "TEST-ONLY-AAAA-BBBB-CCCC-DDDD-EEEE-FFFF"
EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_bytes())
IDS = EXPECTED["ids"]
EDITED_ID, UNFINISHED_ID = IDS["edited_session"], IDS["unfinished_session"]
EXPECTED_SESSIONS = {
    key: msgspec.convert(row["content"], Session) for key, row in EXPECTED["sessions"].items()
}
EXPECTED_HISTORY = msgspec.convert(EXPECTED["history"], list[Revision])
OPTIONS = AnalysisOptions(asr="tiny", device="cpu")
OPENERS = {
    "passphrase": lambda directory: Vault.unlock(directory / "vault", PASSPHRASE),
    "recovery key": lambda directory: Vault.recover(directory / "vault", RECOVERY_KEY, "a new passphrase"),
    "backup": lambda directory: restore_backup(directory / "backup", directory / "restored", PASSPHRASE),
}


@pytest.fixture
def directory(tmp_path, monkeypatch):
    copy = shutil.copytree(FIXTURE_DIRECTORY, tmp_path / "released")
    monkeypatch.setenv("THERAPY_TUI_STATE", str(copy / "state"))
    monkeypatch.setenv("THERAPY_TUI_CONFIG", str(copy))
    return copy


@pytest.fixture
def released_vault(directory):
    with OPENERS["passphrase"](directory) as vault:
        assert vault.notices == []  # the state directory is accepted
        yield vault


def check_clients_and_sessions(vault):
    assert [(c.name, c.consent, c.archived, c.merged) for c in vault.clients.all()] == [
        ("Bram Ottoline", False, True, ()),
        ("Tamsin Larkspur", True, False, ()),
        ("Zoë Quillfeather", True, False, (IDS["merged_client"],)),
    ]
    infos = vault.sessions.all()
    assert {info.id: (info.client_id, str(info.date), info.state) for info in infos} == {
        key: (row["client_id"], row["date"], row["state"]) for key, row in EXPECTED["sessions"].items()
    }
    assert {info.id: vault.sessions.load(info.id) for info in infos} == EXPECTED_SESSIONS
    assert vault.sessions.list_revisions(EDITED_ID) == EXPECTED_HISTORY
    assert {info.id for info in infos if info.has_audio} == {EDITED_ID, UNFINISHED_ID}
    assert sum(block.shape[1] for block in vault.audio.read_blocks(EDITED_ID)) == 259_200
    assert len(vault.sessions.search("wrenfield")) == 1
    assert not vault.sessions.search("zeppelin") and not vault.sessions.search("marzipan")


def check_session_documents(vault):
    assert notes.load_note_text(vault, EDITED_ID) == EXPECTED["note"]
    assert [addendum.text for addendum in notes.load_note(vault, EDITED_ID).addenda] == ["Rang on Friday."]
    assert notes.load_private_note_text(vault, EDITED_ID) == "Ask about Pumpernickel."
    assert [v.text for v in notes.list_versions(vault, IDS["merged_session"])] == ["An unsigned draft."]
    assert msgspec.json.decode(vault.documents.get(EDITED_ID, "damage")) == []
    edit_history = ReviewState(vault, EDITED_ID).edit_history
    assert [u.text for u in edit_history.utterances if edit_history.is_analysis_pending(u)] == [
        edit_history.utterances[0].text
    ]
    assert (
        speakers.compute_suggestions(vault.documents.get(EDITED_ID, "voices"), edit_history.utterances) == []
    )
    options = resolve_options(vault, vault.sessions.get_info(UNFINISHED_ID), OPTIONS)
    assert (options.language, options.speakers) == ("en", 2)
    segments = Checkpoint(vault, UNFINISHED_ID, options).completed_segments
    assert [{"end": segment.end, "text": segment.text} for segment in segments] == EXPECTED["checkpoint"]


def check_client_and_vault_documents(vault):
    assert load_vocabulary(vault, IDS["main_client"]) == ["sertraline", "Oberursel"]
    # No session is scanned, so "Tobias Wrenfield" can come only from the stored `names` document.
    pseudonyms, expected = ClientPseudonyms(vault, IDS["main_client"], [], None), EXPECTED["pseudonyms"]
    assert pseudonyms.pseudonymize_text(expected["input"]) == expected["output"]
    assert pseudonyms.client_code == expected["client_code"]
    assert (
        Weights.from_bytes(vault.documents.get(None, "entity-weights")).digest == EXPECTED["weights_digest"]
    )
    checkpoints = PipeCheckpointStore(vault.documents.get(None, "training-checkpoint"), print)
    assert RunCheckpointStore(checkpoints, "another run").load() == b"placeholder for optimizer state"


@pytest.mark.parametrize("opener", OPENERS)
def test_every_record_and_document_has_its_expected_value(directory, opener):
    with OPENERS[opener](directory) as vault:
        check_clients_and_sessions(vault)
        check_session_documents(vault)
        check_client_and_vault_documents(vault)
        assert not verify_vault(vault)


def test_stored_erasures_apply_to_an_older_backup(directory):
    with restore_backup(directory / "backup-before-erasure", directory / "restored", PASSPHRASE) as vault:
        assert {info.id for info in vault.sessions.all()} == {IDS["merged_session"], IDS["withdrawn_session"]}
        assert not vault.clients.find("Edda Vanishwick") and not verify_vault(vault)


def test_new_edits_extend_the_stored_history_and_note(released_vault):
    review = ReviewState(released_vault, EDITED_ID)
    review.correct_text("Corrected after the upgrade.")
    history = released_vault.sessions.list_revisions(EDITED_ID)
    assert history[:-1] == EXPECTED_HISTORY
    original = list_earlier_versions(review.utterances, 0, history)[-1].utterances[0]
    assert original.text == "Good to see you again. How has your week been?"
    notes.save_draft(released_vault, IDS["merged_session"], "A new draft.")
    versions = notes.list_versions(released_vault, IDS["merged_session"])
    assert [version.text for version in versions] == ["A new draft.", "An unsigned draft."]


def test_job_resumes_from_checkpoint_with_finetuned_tagger(released_vault):
    (segment,), updates = EXPECTED["checkpoint"], []
    with create_worker(released_vault) as worker:
        assert run_job(released_vault, worker, UNFINISHED_ID, OPTIONS, updates.append).error is None
        tagged = worker.analyze_text(
            Session(language="en", utterances=(Utterance("Today the teapot stayed.", role="patient"),)),
            OPTIONS,
        )
    session = released_vault.sessions.load(UNFINISHED_ID)
    text = " ".join(utterance.text for utterance in session.utterances)
    assert text.startswith(segment["text"]) and "headaches" in text
    assert not any("panic attack" in update.text for update in updates)  # it was not transcribed again
    assert session.models["entities"] == f"learnt from review {EXPECTED['weights_digest']}"
    assert [(e.start, e.end, e.label) for e in tagged.utterances[0].entities] == [
        (10, 16, "Coping_Mechanism")
    ]


@pytest.mark.parametrize("name", ["bundle.zip", "session.json"])
def test_released_exports_are_imported(directory, vault, name):
    client_id = vault.clients.add("Robin Example").id
    vault.clients.set_consent(client_id, True)
    (imported,) = import_file(
        vault, directory / name, client_id, OPTIONS, passphrase=EXPECTED["bundle_passphrase"]
    )
    expected = EXPECTED_SESSIONS[EDITED_ID]
    if name == "session.json":  # outside a bundle, a file's labels count as given
        utterances = tuple(map(mark_labels_as_given, expected.utterances))
        expected = msgspec.structs.replace(expected, utterances=utterances)
    assert vault.sessions.load(imported.session_id) == expected
    if name == "bundle.zip":
        info = vault.sessions.get_info(imported.session_id)
        assert (str(info.date), info.has_audio) == ("2026-03-04", True)
        assert notes.load_note_text(vault, info.id).strip() == EXPECTED["note"]
        assert notes.load_private_note_text(vault, info.id).strip() == "Ask about Pumpernickel."


def test_released_settings_are_loaded(directory):
    assert load_settings() == Settings(
        signals=False,
        language="de",
        asr="small",
        device="cpu",
        microphone="USB microphone",
        idle_lock_minutes=3,
        theme="light",
        keys={"note.finalise": "f9"},
        download_at_start=True,
    )
