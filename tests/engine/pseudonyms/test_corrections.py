import pytest
import typer
from typer.testing import CliRunner

from engine import api
from engine.core.errors import UserError
from engine.core.session import Entity, Session, Utterance
from engine.notes import save_draft
from engine.pseudonyms import ClientPseudonyms
from engine.pseudonyms.corrections import Correction, read_corrections
from engine.pseudonyms.detection import extract_tagged_terms, find_terms
from engine.pseudonyms.terms import Term
from tests.support.app_driver import PASSPHRASE
from tests.support.sample_caseload import create_name_finder
from tui.commands import export as command


def test_ordinary_words_are_removed_from_detected_names():
    texts = ["herr richter haben und sommer reden", *["Wir reden mit den Kindern."] * 4]
    finder = create_name_finder(person="richter haben|sommer reden")
    assert [term.text for term in find_terms(texts, "de", finder)] == ["richter", "sommer"]


def test_only_names_in_accepted_person_tags_are_terms():
    text = "Ernst, Meine Schwester Ida, mein alter Nachbar, Mama und Uwe"
    reviews = dict.fromkeys(["Ernst", "Meine Schwester Ida", "Nachbar", "Mama"], "accepted") | {"Uwe": "open"}
    entities = tuple(
        Entity(text.index(tag), text.index(tag) + len(tag), "Person", review=review)
        for tag, review in reviews.items()
    )
    session = Session(language="de", utterances=(Utterance(text, entities=entities),))
    assert [term.text for term in extract_tagged_terms(session)] == ["Ernst", "Ida"]


def test_corrections_are_stored_and_previewed(vault, sessions, tmp_path, monkeypatch):
    finder = create_name_finder(place="Leeds")
    monkeypatch.setattr("engine.worker.Worker.find_names", lambda _, texts: finder(texts))
    save_draft(vault, sessions[1], "The lock shows 4450, then 8812.")
    (passphrase_path := tmp_path / "secret").write_text(PASSPHRASE)
    (path := tmp_path / "fixes.csv").write_text(
        "action,text,kind\nkeep,leeds\nreplace,8812,number\nreplace,Quentin,person\n"
    )
    command.register_commands(app := typer.Typer())
    arguments = ["--all", "--preview", "--corrections", str(path), "--passphrase-file", str(passphrase_path)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert "check\t1\t4450\n" in result.stdout
    assert "check\t1\t8812" not in result.stdout
    assert result.stderr.count("matches") == 1
    assert "row 4" in result.stderr
    pseudonyms = ClientPseudonyms(vault, vault.sessions.get_info(sessions[0]).client_id, [], None)
    assert pseudonyms.pseudonymize_text("Leeds 8812 Quentin") == "Leeds [Number 1] Quentin"


def test_api_preview_can_be_edited_into_corrections(vault, sessions, monkeypatch):
    finder = create_name_finder(place="Leeds")
    monkeypatch.setattr("engine.worker.Worker.find_names", lambda _, texts: finder(texts))
    save_draft(vault, sessions[1], "The lock shows 4450.")
    suspected = api.preview_pseudonyms(vault).query("status == 'check'")
    assert api.correct_pseudonyms(vault, suspected.assign(action="replace")) == []
    corrections = [
        {"action": "keep", "text": "Leeds"},
        {"action": "replace", "text": "Quentin", "kind": "person"},
    ]
    with pytest.warns(UserWarning, match="row 2"):
        assert api.correct_pseudonyms(vault, corrections, sessions) == [2]
    preview = api.preview_pseudonyms(vault).set_index("text")
    assert (preview.pseudonym["4450"], preview.status["Leeds"]) == ("[Number 1]", "kept")


def test_corrections_are_read_as_a_spreadsheet_saves_them(tmp_path):
    content = "Fixes;;\r\nAction;Text;Kind\r\nReplace;Mühle, alte;Place\r\n;;\r\n"
    (path := tmp_path / "fixes.csv").write_bytes(content.encode("cp1252"))
    assert read_corrections(path, vault=None) == [
        Correction(3, False, Term("Mühle, alte", "place", "added"), None)
    ]


@pytest.mark.parametrize(
    "content", ["action,text,clinet\n", "action,text\ndrop,a\n", "action,text\nkeep,a,b\n"]
)
def test_invalid_corrections_are_rejected_by_row(content, tmp_path):
    (path := tmp_path / "fixes.csv").write_text(content)
    with pytest.raises(UserError, match=f"row {content.count('\n')}"):
        read_corrections(path, vault=None)
