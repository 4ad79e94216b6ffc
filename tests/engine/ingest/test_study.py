import datetime

import pytest

from engine import api
from engine.core.errors import UserError
from engine.core.options import AnalysisOptions
from engine.ingest import study
from engine.ingest.file_import import import_file
from engine.ingest.files import expand_paths, parse_date_from_name

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # the API repeats each outcome's error


@pytest.fixture
def study_directory(tmp_path):
    for number, name in enumerate(["ann/s10.txt", "ann/s2.txt", "bo/2025-03-04/s2.txt", "bo/.DS_Store"]):
        (path := tmp_path / "study" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"T: How was week {number}?\nP: I slept badly.\n")
    return tmp_path / "study"


def describe_valid_items(items):
    return [(item.path.name, item.client, item.date and str(item.date)) for item in items if not item.problem]


def test_directories_determine_client_and_date_in_natural_order(study_directory):
    assert describe_valid_items(study.plan_by_directory([study_directory])) == [
        ("s2.txt", "ann", None),
        ("s10.txt", "ann", None),
        ("s2.txt", "bo", "2025-03-04"),
    ]


@pytest.mark.parametrize(
    "table",
    [
        "file,client,date\nann/s2.txt,Zoë,2025-01-02\ns10,Bo,\n".encode(),
        "file\tclient\tdate\nann/s2.txt\tZoë\t2025/01/02\ns10\tBo\n".encode("utf-16"),
        "Studie 1\r\n\r\nDatum;Klient;Datei\r\n02.01.2025;Zoë;ANN\\s2.txt\r\n;;\r\n;Bo;s10.txt\r\n".encode(
            "cp1252"
        ),
    ],
)
def test_manifest_accepts_common_encodings_and_delimiters(study_directory, table):
    (study_directory / "list.csv").write_bytes(table)
    items = study.plan_by_manifest([study_directory], study_directory / "list.csv")
    assert describe_valid_items(items) == [("s2.txt", "Zoë", "2025-01-02"), ("s10.txt", "Bo", None)]
    assert [item.problem for item in items if item.problem] == [
        "s2.txt: it is not in list.csv. Add a row for it."
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("s2.txt,Ann,", "2 files"),
        ("s10.txt,Ann,03/04/2025", "not a date"),
        ("s10.txt,,", "missing"),
        ("s10.txt,Ann,,x", "more cells"),
    ],
)
def test_manifest_error_names_the_row(study_directory, tmp_path, row, cause):
    (manifest := tmp_path / "list.csv").write_text(f"file,client,date\n{row}\n")
    with pytest.raises(UserError, match=f"list.csv, row 2: .*{cause}"):
        study.plan_by_manifest([study_directory], manifest)


def test_manifest_with_an_unclosed_quotation_mark_is_refused(study_directory, tmp_path):
    (manifest := tmp_path / "list.csv").write_text('file,client,arm\ns10,Ann,"CBT\nann/s2,Bo,TAU\n')
    with pytest.raises(UserError, match=r"list\.csv: a quotation mark is not closed"):
        study.plan_by_manifest([study_directory], manifest)


def test_batch_skips_invalid_files_and_is_idempotent(vault, study_directory, monkeypatch):
    monkeypatch.setattr("engine.worker.pool.list_worker_devices", lambda requested: ["cpu", "cpu"])
    (study_directory / "ann/s3.mp3").touch()
    first = api.import_files(vault, study_directory, consent=True)
    assert [outcome.error for outcome in first if outcome.error] == [first[1].error]
    assert first[1].error.startswith("s3.mp3: the file is empty")
    assert [info.state for info in vault.sessions.all()] == ["ready"] * 3
    second = api.import_files(vault, study_directory)
    assert [outcome.session_ids for outcome in second] == [outcome.session_ids for outcome in first]
    assert sum(outcome.known for outcome in second) == 3


def test_nothing_is_imported_without_consent(vault, study_directory):
    assert all("--consent" in outcome.error for outcome in api.import_files(vault, study_directory))
    assert not vault.sessions.all() and not vault.clients.all()


def test_repeated_batch_preserves_a_withdrawal(vault, study_directory):
    vault.clients.set_consent(ann := vault.clients.add("ann").id, True)
    vault.clients.set_consent(ann, False)
    outcomes = api.import_files(vault, study_directory / "ann", client="ann", consent=True)
    assert ["withdrew" in outcome.error for outcome in outcomes] == [True, True]
    assert not vault.clients.get(ann).consent and not vault.sessions.all()


def test_file_of_another_client_is_a_conflict_unless_it_is_a_copy(vault, client, study_directory, tmp_path):
    other = vault.clients.add("Someone Else").id
    vault.clients.set_consent(other, True)
    path = next(expand_paths([study_directory]))
    copy = path.copy(tmp_path / "copy.txt")
    own, misfiled, other_import, repeated = (
        import_file(vault, source, client_id, AnalysisOptions())[0]
        for source, client_id in ((path, client), (path, other), (copy, other), (copy, other))
    )
    assert (misfiled.status, misfiled.session_id) == ("conflict", own.session_id)
    assert len(vault.sessions.all()) == 2
    assert own.session_id != other_import.session_id == repeated.session_id
    assert f"stored as {own.session_id}, under another client" in other_import.warnings[0]


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("s 2025-03-04.wav", (2025, 3, 4)),
        ("REC_20250304_1012.m4a", (2025, 3, 4)),
        ("4.3.2025.txt", (2025, 3, 4)),
    ],
)
def test_date_is_parsed_from_the_file_name(name, date):
    assert parse_date_from_name(name) == datetime.date(*date)
    assert parse_date_from_name("03-04-2025 id 20251399 2999-01-01") is None


def test_the_python_api_reads_and_exports(vault, study_directory, tmp_path):
    [outcome] = api.import_files(vault, study_directory / "ann/s2.txt", client="Ann", consent=True)
    assert api.read(vault, *outcome.session_ids).utterances[1].signal
    passphrase = api.export(vault, outcome.session_ids[0], tmp_path / "out.zip", formats="json")
    [repeated] = api.import_files(vault, tmp_path / "out.zip", client="Ann", bundle_passphrase=passphrase)
    assert api.read(vault, *repeated.session_ids).utterances[1].text == "I slept badly."
    assert len(list(api.analyze(study_directory / "ann"))) == 2
    with pytest.raises(api.Refusal, match=r"gone\.csv"):
        api.import_files(vault, study_directory, manifest=tmp_path / "gone.csv")
