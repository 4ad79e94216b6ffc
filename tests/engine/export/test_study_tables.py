"""Study variables, derived columns, the linkage table and long cells. No model runs."""

import csv
import io
import json
import os

import openpyxl
import pytest
from lxml import etree
from typer.testing import CliRunner

from engine.core.options import AnalysisOptions
from engine.core.session import (
    Change,
    Entity,
    Measure,
    Medication,
    RiskMention,
    Session,
    Splice,
    TypedScore,
    Utterance,
)
from engine.export import ExportOptions, export_bundle
from engine.export.variables import Variable
from engine.ingest import study
from engine.services.batch_import import create_importer
from engine.services.sessions import set_session_date
from tests.support.app_driver import PASSPHRASE, add_session
from tests.support.sample_caseload import concatenate_members, create_name_finder, read_zip_members
from tui.cli import app

TABLE = """client;visit;date;arm;therapist;seen with;born;phq9;duration;comment;code;speaker;text
Ann Lee;1;2026-03-02;CBT;KM;Tobias;1990-05-17;18;1,5;;Q;T;How was your week?
Ann Lee;1;2026-03-02;CBT;KM;Tobias;1990-05-17;18;1,5;;;P;I slept badly.
Ann Lee;1;2026-03-02;CBT;KM;Tobias;1990-05-17;18;1,5;;R;T;A hard week, then.
Bo Ray;1;2026-03-05;TAU;KM;nobody;1985-01-30;NA;2;came late as the ferry was very slow;Q;T;And you?
"""


@pytest.fixture
def import_table(vault, tmp_path):
    def import_text(text=TABLE):
        (tmp_path / "corpus.csv").write_text(text)
        [item] = study.plan_by_table([tmp_path / "corpus.csv"])
        return [
            s.session_id for s in create_importer(vault, AnalysisOptions(), consent=True).import_item(item)
        ]

    return import_text


@pytest.fixture
def export_members(vault, tmp_path):
    def export_all(purpose="research", **options):
        ids, path = [info.id for info in vault.sessions.all()], tmp_path / "out.zip"
        export_options = ExportOptions(purpose=purpose, overwrite=True, **options)
        names = create_name_finder(person="Tobias")
        return read_zip_members(path, export_bundle(vault, ids, path, export_options, find_names=names))

    return export_all


def read_columns(members, table, *names):
    rows = map(json.loads, members[f"tables/{table}.jsonl"].splitlines())
    return [tuple(row[name] for name in names) if names[1:] else row[names[0]] for row in rows]


def test_variables_are_typed_and_documented(import_table, export_members):
    import_table()
    members = export_members(pseudonymise=False)
    assert read_columns(members, "sessions", "session_label", "arm", "therapist", "phq9", "var_duration") == [
        (1, "CBT", "KM", 18, 1.5),
        (1, "TAU", "KM", None, 2.0),
    ]
    assert read_columns(members, "utterances", "code") == ["Q", None, "R", "Q"]
    codebook = read_columns(members, "codebook", "table", "column", "type", "unit")
    assert {
        ("sessions", "phq9", "integer", "as imported"),
        ("utterances", "latency", "number", "seconds"),
    } <= {*codebook}
    workbook = openpyxl.load_workbook(io.BytesIO(members["tables/tables.xlsx"]))
    assert [cell.value for cell in workbook["sessions"][1]] == [c for t, c, *_ in codebook if t == "sessions"]
    project = etree.fromstring(read_zip_members(members["project.qdpx"])["project.qde"])
    assert project.find(".//{*}Variable[@name='phq9']").get("typeOfVariable") == "Integer"
    assert "CBT" in [value.text for value in project.iter("{*}TextValue")]


def test_identifying_variables_are_pseudonymized(import_table, export_members):
    import_table()
    members = export_members()
    contents = concatenate_members(members)
    assert not [w for w in (b'"KM"', b"Tobias", b"1990-05", b"ferry", b"corpus", b"Ann Lee") if w in contents]
    first, second = read_columns(members, "sessions", "therapist", "seen with", "arm", "phq9")
    assert first[0] == second[0] and first[0].startswith("V-") and first[1] != second[1]
    assert first[2:] == ("CBT", 18)
    assert read_columns(export_members(), "sessions", "therapist")[0] == first[0]
    assert read_columns(export_members(keep_variables=("Therapist",)), "sessions", "therapist") == ["KM"] * 2


@pytest.mark.parametrize(
    ("values", "expected"),
    [(["007", "8"], "text"), (["1,234"], "text"), (["1,234", "0,5"], "number"), (["-3", "n/a"], "integer")],
)
def test_variable_type(values, expected):
    variable = Variable("x", "sessions", "x")
    for value in values:
        variable.observe_value(value)
    assert variable.value_type == expected


def test_row_variables_follow_their_utterances_through_a_split(vault, import_table, export_members):
    session_id = import_table()[0]
    old = vault.sessions.load(session_id).utterances[1:2]
    vault.sessions.apply_change(
        session_id, Change("split", (Splice(1, old, (Utterance("I slept"), Utterance("badly."))),))
    )
    assert read_columns(export_members(), "utterances", "code") == ["Q", None, None, "R", "Q"]


def test_linkage_is_encrypted_and_joins_the_bundles_codes(import_table, export_members, tmp_path):
    import_table()
    arguments = ["export", "--all", "--linkage", "--out", str(tmp_path / "key.zip")]
    passphrase = CliRunner().invoke(app, arguments, input=PASSPHRASE, catch_exceptions=False).stdout.strip()
    with pytest.raises(RuntimeError, match="password"):
        read_zip_members(tmp_path / "key.zip")
    text = read_zip_members(tmp_path / "key.zip", passphrase)["linkage.csv"].decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [(row["client"], row["session"]) for row in rows] == read_columns(
        export_members(), "sessions", "client", "session"
    )
    assert (rows[0]["client_name"], rows[0]["therapist"]) == ("Ann Lee", "KM")
    assert rows[0]["source_file"].endswith("corpus.csv")


def test_modification_times_neither_date_nor_order_sessions(vault, tmp_path, export_members):
    for number in (1, 2):
        (path := tmp_path / "study" / "A" / f"s{number}.txt").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"T: How are you?\nP: {'Bad' if number == 1 else 'Very good'}.\n")
        os.utime(path, (1.7e9 - number * 1e6,) * 2)
    importer = create_importer(vault, AnalysisOptions(), consent=True)
    first, _ = (importer.import_item(item)[0] for item in study.plan_by_directory([tmp_path / "study"]))
    columns = "number", "patient_words", "date", "day", "date_source"
    assert sorted(read_columns(export_members(pseudonymise=False), "sessions", *columns)) == [
        (1, 1, None, None, "unconfirmed"),
        (2, 2, None, None, "unconfirmed"),
    ]
    set_session_date(vault, first.session_id, str(first.date))
    assert str(first.date) in read_columns(export_members(pseudonymise=False), "sessions", "date")


def test_undated_sessions_are_numbered_by_their_labels(import_table, export_members):
    import_table("client,session,speaker,text\n" + "".join(f"A,{n},P,Week {n}.\n" for n in (1, 10, 2)))
    assert read_columns(export_members(), "sessions", "session_label", "number") == [(1, 1), (10, 3), (2, 2)]


def test_clinical_tables_and_times(vault, export_members):
    utterances = (
        Utterance("Any thoughts of suicide?", 1, 3, "A", "therapist",
                  risk_mentions=(RiskMention(0, 24, 0, "suicide", "denied"),)),
        Utterance(
            "No. Tobias gets my sertraline. PHQ 18. No pain.", 3.5, 8, "B", "patient",
            risk_mentions=(RiskMention(0, 3, 0, "suicide", "denied"),),
            medications=(Medication(19, 29, "sertraline", "100 mg"),),
            measures=(Measure(35, 37, "PHQ-9", 18),),
            entities=(Entity(42, 46, "Symptom", "denied", concept="pain"),),
        ),
        Utterance("Really.", 9, 10, "B", "patient"),
        Utterance("Good.", 9.75, 11, "A", "therapist"),
    )  # fmt: skip
    add_session(
        vault,
        "Ana",
        content=Session(language="en", utterances=utterances, typed_scores=(TypedScore("GAD-7", 9),)),
    )
    members = export_members()
    assert read_columns(members, "utterances", "words", "seconds", "latency") == [
        (4, 2, None),
        (9, 4.5, 0.5),
        (1, 1, None),
        (1, 1.25, -0.25),
    ]
    assert read_columns(members, "sessions", "patient_words", "patient_seconds") == [(10, 5.5)]
    assert read_columns(members, "risk", "utterance", "last_utterance", "status") == [(1, 2, "denied")]
    assert read_columns(members, "medications", "phrase", "dose") == [("sertraline", "100 mg")]
    assert read_columns(members, "measures", "phrase", "instrument", "score") == [
        ("18", "PHQ-9", 18),
        (None, "GAD-7", 9),
    ]
    assert read_columns(members, "concepts", "concept", "present", "denied") == [("pain", 0, 1)]
    project = etree.fromstring(read_zip_members(members["project.qdpx"])["project.qde"])
    assert "00:00:03.500 - 00:00:08.000" in [s.get("name") for s in project.iter("{*}PlainTextSelection")]
    assert "suicide, denied, unreviewed" in [code.get("name") for code in project.iter("{*}Code")]


@pytest.mark.parametrize("text", ["word " * 8000 + "end", "😀" * 17_000], ids=["words", "surrogates"])
def test_long_turn_continues_on_the_overflow_sheet(vault, export_members, text):
    add_session(vault, "Ana", text)
    members = export_members("record", formats=("xlsx",))
    workbook = openpyxl.load_workbook(io.BytesIO(members["tables/tables.xlsx"]))
    _, *parts = workbook["overflow"].values
    assert "".join(part[3] for part in parts) == text
    assert workbook[parts[0][0]][parts[0][1]].value.endswith("see the sheet overflow)")
