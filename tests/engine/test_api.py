import runpy
import sys

import pandas
import pytest

from engine import api
from tests.support.app_driver import PASSPHRASE
from tests.support.paths import REPOSITORY_ROOT


@pytest.fixture
def passphrase_file(tmp_path):
    (path := tmp_path / "passphrase.txt").write_text(f"{PASSPHRASE}\n")
    return path


def test_unlock_reads_the_passphrase_file_or_its_variable(vault, passphrase_file, monkeypatch):
    with pytest.raises(api.UserError, match="passphrase_file"):
        api.unlock()
    api.unlock(passphrase_file=passphrase_file).close()
    monkeypatch.setenv("THERAPY_TUI_PASSPHRASE_FILE", str(passphrase_file))
    with api.unlock() as unlocked:
        assert unlocked.user == "Dr. Vogel"


def test_errors_are_raised_at_the_call(vault, tmp_path):
    (tmp_path / "a.csv").write_text("client,speaker,text\n,T,Hello there.\nA,P,Hello.\n")
    with pytest.raises(api.UserError, match=r"a\.csv: row 2"):
        api.analyze([tmp_path / "a.csv"])
    with pytest.raises(api.UserError, match="no such file"):
        api.analyze(tmp_path / "gone.wav")
    with pytest.raises(api.UserError, match="Invalid language"):
        api.analyze([], language="fr")
    with pytest.raises(TypeError, match="pseudonymize"):
        api.export(vault, [], tmp_path / "a.zip", pseudonymize=True)
    with pytest.raises(api.UserError, match="Invalid table name"):
        api.read_table(vault, "turns")
    with pytest.warns(UserWarning, match="row 2"):
        assert api.import_files(vault, [tmp_path / "a.csv"], consent=True)[0].error


def test_data_frames_are_typed_and_logged(vault, sessions):
    tables = api.read_tables(vault)
    assert tables["sessions"]["date"].tolist() == list(pandas.to_datetime(["2026-06-02", "2026-06-09"]))
    assert tables["utterances"].dtypes[["utterance", "start", "doubtful", "text"]].tolist() == [
        "Int64",
        "float64",
        "boolean",
        "str",
    ]
    assert tables["utterances"]["behaviour"].isna().all()
    assert tables["risk"].empty and "topic" in tables["risk"]
    assert set(sessions) <= set(vault.list_audit_entries(limit=1)[0].ids)
    assert len(api.read(vault, tables["sessions"]["session"])) == 2
    assert len(api.read_table(vault, "sessions", sessions[1])) == 1


def test_worked_example(tmp_path, passphrase_file, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(sys, "argv", ["study.py", str(tmp_path), str(passphrase_file)])
    variables = runpy.run_path(REPOSITORY_ROOT / "examples" / "study.py")
    sessions, agreement = variables["sessions"], variables["agreement"].iloc[0]
    assert (agreement["utterances"], agreement["disagreements"], agreement["kappa"]) == (12, 1, 0.8154)
    first_client = sessions.query("client == 'P01'")
    assert first_client[["day", "phq9"]].values.tolist() == [[0, 18], [7, 13], [14, 7]]
    assert first_client["symptoms"].iloc[0] > first_client["symptoms"].iloc[-1]
    assert (tmp_path / "symptoms.png").read_bytes().startswith(b"\x89PNG")
