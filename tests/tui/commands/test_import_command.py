from typer.testing import CliRunner

from tests.support.app_driver import PASSPHRASE
from tui.cli import app


def test_dry_run_prints_the_filing_and_warnings_without_asking_for_a_client(vault, tmp_path):
    (tmp_path / "a.csv").write_text("Chiffre,visit,arm,speaker,text\nK1,1,x,P,I sleep badly.\nK1,1,x,T,\n")
    arguments = ["import", str(tmp_path / "a.csv"), "--consent", "--dry-run"]
    result = CliRunner().invoke(app, arguments, input=PASSPHRASE, catch_exceptions=False)
    cells = result.stdout.splitlines()[1].split("\t")
    assert cells[:3] + cells[4:] == ["new", "K1", "1", "unconfirmed", "1", "a.csv", "arm"]
    assert "a.csv: Nothing stands in the column for speech: row 3" in result.stderr
    assert "modification time" in result.stderr
    assert not vault.clients.all()
