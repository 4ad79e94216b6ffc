"""Reading a lab's codebook."""

import csv

import pytest
from openpyxl import Workbook

from engine.coding.codebook import Code
from engine.coding.codebook_file import read_codebook
from engine.core.errors import UserError
from tests.support.sample_codes import CODEBOOK_CSV


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text, encoding="utf-8"):
        (tmp_path / "lab.csv").write_text(text, encoding)
        return read_codebook(tmp_path / "lab.csv")

    return write_and_read


def test_schemes_codes_and_free_keys_are_read(read_text):
    technique, rupture = read_text(CODEBOOK_CSV).schemes
    assert (technique.name, technique.unit, technique.role) == ("Technique", "utterance", "therapist")
    assert technique.codes[0] == Code("Exploration", "e", "Asks for more, openly")
    assert (rupture.unit, [code.key for code in rupture.codes]) == ("span", ["w", "1"])


def test_single_column_is_one_scheme(read_text):
    [scheme] = read_text("Code\nWarm\nCold\n").schemes
    assert (scheme.role, scheme.codes) == (None, (Code("Warm", "1"), Code("Cold", "2")))


def test_german_spreadsheet_with_title_and_merged_cells(read_text):
    text = "Kodierleitfaden\n\nGruppe;Kode;Einheit;Rolle;Beispiel\n"
    text += "Bruch;Rückzug;Textstelle;Klientin;x\n;Angriff;;;\n"
    [scheme] = read_text(text, "cp1252").schemes
    assert (scheme.unit, scheme.role) == ("span", "patient")
    assert [code.name for code in scheme.codes] == ["Rückzug", "Angriff"]


def test_spelling_of_a_scheme_and_a_numeric_key_may_vary(read_text):
    [scheme] = read_text("scheme,code,key\nTalk,R+,1.0\nTALK.,R-,\n").schemes
    assert scheme.codes == (Code("R+", "1"), Code("R-", "2"))


def test_workbook_equals_csv(read_text, tmp_path):
    workbook = Workbook()
    for row in csv.reader(CODEBOOK_CSV.replace("patient,,", "patient,1,").splitlines()):
        workbook.active.append([int(cell) if cell.isdigit() else cell for cell in row])
    workbook.save(tmp_path / "lab.xlsx")
    assert read_codebook(tmp_path / "lab.xlsx") == read_text(CODEBOOK_CSV)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name,key\nA,1\n", "no heading row with the column code"),
        ("code,key\n", "row 1: No code follows"),
        ("code,key,Taste\nA,1,2\n", "row 1: Two columns give the key"),
        ("code,rol\nA,therapist\n", "row 1: The heading “rol” is unknown. Rename it to role"),
        ("code,key\nA,1\n\n,2\n", "row 4: The code is missing"),
        ("code,key\nA,1\na,2\n", "row 3: It repeats the code of row 2"),
        ("code,key,role\nA,q,patient\nB,Q,\n", "row 3: Its key is taken by row 2"),
        ("code,key\nA,F1\n", "row 2: The key must be"),
        ("code,unit\nA,word\n", "row 2: The unit must be"),
        ("code,role\nA,mother\n", "row 2: The role must be"),
        ("scheme,code\n,A\n", "row 2: The scheme is missing"),
        ("scheme,code,unit\nS,A,span\nS,B,turn\n", "row 3: Its unit or role differs from row 2"),
        ("code,definition\nA,one, two\n", "row 2: It has more cells"),
        ('code,definition\nA,"open\nB,swallowed\n', "quotation mark is not closed or doubled by line 3"),
        (f"code\n{'x' * 61}\n", "row 2: A name has more than 60"),
    ],
)
def test_fault_is_refused_by_file_row_and_cause(read_text, text, expected):
    with pytest.raises(UserError, match=rf"^lab\.csv.*{expected}"):
        read_text(text)
