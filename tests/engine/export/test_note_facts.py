"""Written risk findings and completed homework in bundles and tables."""

import json

from engine import api, notes
from engine.core.options import AnalysisOptions
from engine.export import ExportOptions, export_bundle
from engine.ingest.file_import import import_file
from engine.services.entries import add_entry
from engine.services.homework import list_homework, set_homework_done
from tests.support.sample_caseload import read_zip_members
from tests.support.sample_practice import write_note
from tests.support.sample_vault import SESSION_DATE, create_sample_vault
from tests.support.vault_fixtures import client, vault, vault_and_client  # noqa: F401


def list_session_homework(vault, session_id):
    return list_homework(vault, vault.sessions.get_info(session_id), notes.load_note(vault, session_id))


def test_written_finding_is_exported_and_its_comment_only_with_notes(vault, client, tmp_path):
    entry_id = add_entry(vault, client, "phone_call", SESSION_DATE)
    write_note(vault, entry_id, risk="Suicide, denied. Asked directly.")

    for include_notes, comment in ((True, "Asked directly."), (False, "")):
        path = tmp_path / f"{include_notes}.zip"
        passphrase = export_bundle(vault, [entry_id], path, ExportOptions(notes=include_notes))
        record = json.loads(read_zip_members(path, passphrase)["session-001/session.json"])
        assert record["written_risk"] == [{"topic": "suicide", "status": "denied", "comment": comment}]

    table = api.read_table(vault, "risk")
    assert table[["topic", "status", "source"]].to_numpy().tolist() == [["suicide", "denied", "note"]]
    assert table["utterance"].isna().all()


def test_completed_homework_survives_a_bundle(vault, client, tmp_path):
    entry_id = add_entry(vault, client, "phone_call", SESSION_DATE)
    write_note(vault, entry_id, plan="Go on.\nHomework: Walk daily\nHomework: Keep a diary")
    set_homework_done(vault, list_session_homework(vault, entry_id)[0], True)
    path = tmp_path / "bundle.zip"
    passphrase = export_bundle(vault, [entry_id], path)

    receiver, client_id = create_sample_vault(tmp_path / "receiver", tmp_path / "receiver-state")
    with receiver:
        import_file(receiver, path, client_id, AnalysisOptions(), passphrase=passphrase)
        (imported,) = (info for info in receiver.sessions.all(client_id) if info.kind == "phone_call")
        homework = list_session_homework(receiver, imported.id)
    assert [(item.text, item.is_done) for item in homework] == [("Walk daily", True), ("Keep a diary", False)]
