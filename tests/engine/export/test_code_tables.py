"""A lab's codes in the tables and the REFI-QDA project."""

import io
import zipfile

import pytest
from lxml import etree

from engine import api
from tests.support.sample_caseload import read_zip_members
from tests.support.sample_codes import apply_code, open_coding, store_coding_session


@pytest.fixture
def session_id(vault, tmp_path):
    new_id = store_coding_session(vault, tmp_path)
    api.set_codes(vault, new_id, {1: "Exploration", 3: "Advice"}, scheme="Technique", rater=1)
    api.set_codes(vault, new_id, {1: "Exploration", 3: float("nan")}, scheme="Technique", rater=2)
    apply_code(open_coding(vault, new_id, 2), 3, "Confrontation", offset=5)
    return new_id


def test_codes_table_has_every_rating_and_marks_the_final_one(vault, session_id):
    codes = api.read_table(vault, "codes").fillna({"code": "", "phrase": ""})
    assert codes[["utterance", "rater", "code", "state", "final", "phrase"]].values.tolist() == [
        [1, 1, "Exploration", "finished", True, ""],
        [1, 2, "Exploration", "finished", False, ""],
        [3, 1, "Advice", "finished", False, ""],
        [3, 2, "", "finished", False, ""],
        [4, 2, "Confrontation", "draft", False, "never"],
    ]


def test_qda_project_has_each_raters_codings(vault, session_id, tmp_path):
    passphrase = api.export(vault, session_id, tmp_path / "out.zip", formats="qdpx")
    package = zipfile.ZipFile(io.BytesIO(read_zip_members(tmp_path / "out.zip", passphrase)["project.qdpx"]))
    project = etree.fromstring(package.read("project.qde"))
    text = package.read(next(name for name in package.namelist() if name.endswith(".txt"))).decode()
    names = {element.get("guid"): element.get("name") for element in project.iter("{*}User", "{*}Code")}
    codings = [
        (
            names[selection.get("creatingUser")],
            names[selection[0][0].get("targetGUID")],
            text[int(selection.get("startPosition")) : int(selection.get("endPosition"))],
        )
        for selection in project.iter("{*}PlainTextSelection")
    ]
    assert [coding for coding in codings if coding[0].startswith("Rater")] == [
        ("Rater 1", "Exploration", "What happened on the way to work?"),
        ("Rater 2", "Exploration", "What happened on the way to work?"),
        ("Rater 1", "Advice", "Try to breathe slowly next time."),
        ("Rater 2", "Confrontation", "never"),
    ]
