"""Treatment goals, the diagnosis and typed scores."""

import datetime
import json

import pytest

from engine.core.errors import UserError
from engine.core.options import AnalysisOptions
from engine.core.session import Session, TypedScore, Utterance
from engine.export import ExportOptions, export_bundle
from engine.ingest.file_import import import_file
from engine.maintenance.erasure import erase_client
from engine.services import goals, scores
from engine.services.entries import add_entry
from engine.services.search import VaultSearch
from engine.vault.treatment_plan import TREATMENT_PLAN_DOCUMENT
from tests.support.sample_caseload import create_name_finder, read_zip_members
from tests.support.sample_vault import SESSION_DATE, create_sample_vault
from tests.support.vault_fixtures import client, vault, vault_and_client  # noqa: F401
from tests.support.vault_probes import find_markers

PHQ9 = scores.parse_instrument("phq 9")


def test_progress_follows_a_goal_through_rewording(vault, client):
    goal = goals.add_goal(vault, client, ' Say "no" (once)\x1b a  week ')
    goals.reword_goal(vault, client, goal.id, "Set limits")
    (goal,) = goals.load_treatment_plan(vault, client).goals
    note_texts = [
        ("third", "Goal “Set limits”: \n- “Set limits” (00:10)\nGoal “Set limits at work”: Other goal."),
        ("second", "Ziel „Set limits“: Unverändert.\nADDENDUM\nGoal “Set limits”: Setback."),
        ("first", 'Goal “Say "no" (once) a week”: Some progress. At work.'),
    ]
    assert goals.list_goal_progress(goal, note_texts) == [
        ("second", "Setback."),
        ("second", "Unverändert."),
        ("first", "Some progress. At work."),
    ]
    for text in ("", "x" * 201, "Set limits", 'Say "no" (once) a week'):
        with pytest.raises(UserError):
            goals.add_goal(vault, client, text)


def test_plans_are_merged_with_their_versions_searched_and_erased(vault, client):
    other_id = vault.clients.add("Other").id
    for client_id, diagnosis, goal_text in (
        (client, "F32.1", "Sleep"),
        (other_id, "F40.0", "Zeppelin rides"),
    ):
        goals.set_diagnosis(vault, client_id, "Provisional " + diagnosis)
        goals.set_diagnosis(vault, client_id, diagnosis)
        goals.add_goal(vault, client_id, goal_text)
    vault.clients.merge(other_id, client)
    assert goals.load_treatment_plan(vault, client).texts == ["F32.1; F40.0", "Sleep", "Zeppelin rides"]
    assert "Provisional F40.0" in [
        p.diagnosis for p in vault.documents.load_all(client, TREATMENT_PLAN_DOCUMENT)
    ]
    assert [(hit.source, hit.client_id) for hit in VaultSearch(vault).find_hits("zepp", None)] == [
        ("goals", client)
    ]
    erase_client(vault, client)
    assert not find_markers(vault.directory, {b"Zeppelin", b"F40.0"})


def test_plan_and_scores_are_exported_as_the_purpose_allows(vault, client, tmp_path):
    session_id = vault.sessions.create(client, SESSION_DATE, state="ready")
    goals.add_goal(vault, client, "Visit Wendelgard")
    for text in ("19", "9"):
        scores.set_score(vault, session_id, PHQ9, text)

    def export_members(purpose):
        path, find_names = tmp_path / f"{purpose}.zip", create_name_finder(person="Wendelgard")
        passphrase = export_bundle(
            vault, [session_id], path, ExportOptions(purpose=purpose), find_names=find_names
        )
        return read_zip_members(path, passphrase)

    members = export_members("client")
    assert json.loads(members["treatment-plans.json"])[0]["goals"][0]["text"] == "Visit Wendelgard"
    assert b"PHQ-9 9" in members["session-001/report.html"]
    versions = json.loads(members["session-001/history.json"])["typed_scores"]
    assert [version["scores"][0]["score"] for version in versions] == [19, 9]
    (plan,) = json.loads(export_members("supervision")["treatment-plans.json"])
    assert plan["goals"] == [{"text": "Visit [Person 1]", "status": "active", "created": None}]
    assert "treatment-plans.json" not in export_members("research")


def test_bundle_of_one_client_transfers_the_plan_and_numbers_only_sessions(vault, client, tmp_path):
    goals.set_diagnosis(vault, client, "F40.0")
    goals.reword_goal(vault, client, goals.add_goal(vault, client, "Take the bus").id, "Travel alone")
    goals.set_goal_status(vault, client, goals.add_goal(vault, client, "Sleep").id, "achieved")
    session_ids = [
        add_entry(vault, client, kind, SESSION_DATE + datetime.timedelta(day))
        for day, kind in enumerate(["phone_call", "unrecorded", "no_show", "unrecorded"])
    ]
    other_entry_id = add_entry(vault, vault.clients.add("Other").id, "no_show", SESSION_DATE)
    passphrases = {
        name: export_bundle(vault, ids, tmp_path / name)
        for name, ids in (("one.zip", session_ids), ("two.zip", [session_ids[0], other_entry_id]))
    }
    manifest = json.loads(read_zip_members(tmp_path / "one.zip", passphrases["one.zip"])["manifest.json"])
    assert [(s["number"], s["day"]) for s in manifest["sessions"]] == [(None, -1), (1, 0), (None, 1), (2, 2)]

    receiver, target_id = create_sample_vault(tmp_path / "receiver", tmp_path / "receiver-state")
    with receiver:
        goals.set_diagnosis(receiver, target_id, "F32.1")
        goals.add_goal(receiver, target_id, "Sleep")

        def import_bundle(name):
            path, options = tmp_path / name, AnalysisOptions()
            return import_file(receiver, path, target_id, options, passphrase=passphrases[name])

        assert "not imported from a bundle of several" in " ".join(import_bundle("two.zip")[0].warnings)
        assert goals.load_treatment_plan(receiver, target_id).texts == ["F32.1", "Sleep"]
        import_bundle("one.zip")
        plan = goals.load_treatment_plan(receiver, target_id)
    assert plan.texts == ["F32.1; F40.0", "Sleep", "Travel alone"]
    assert [(g.status, g.former_texts) for g in plan.goals] == [("active", ()), ("active", ("Take the bus",))]


@pytest.mark.parametrize("text", ["28", "-1", "nan", "1e1", "１２", "9" * 5000, "twelve"])
def test_invalid_score_adds_no_entry(vault, client, text):
    with pytest.raises(UserError):
        scores.add_score(vault, client, SESSION_DATE, PHQ9, text)
    assert not vault.sessions.all()


def test_scores_of_one_day_share_an_entry_and_survive_an_analysis(vault, client):
    scores.add_score(vault, client, SESSION_DATE, PHQ9, "0")
    scores.add_score(vault, client, SESSION_DATE, scores.parse_instrument("EDE-Q"), "2,5")
    (entry,) = vault.sessions.all()
    assert scores.load_typed_scores(vault, entry.id) == (TypedScore("PHQ-9", 0), TypedScore("EDE-Q", 2.5))
    session_id = vault.sessions.create(client, SESSION_DATE)
    scores.set_score(vault, session_id, PHQ9, "7")
    vault.sessions.store_analysis(session_id, Session(utterances=(Utterance("Hello."),)))
    assert vault.sessions.load(session_id).typed_scores == (TypedScore("PHQ-9", 7),)
    scores.set_score(vault, session_id, PHQ9, " ")
    assert not scores.load_typed_scores(vault, session_id)
