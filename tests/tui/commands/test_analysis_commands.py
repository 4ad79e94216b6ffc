"""End-to-end tests of `analyze` and `import`, run as subprocesses."""

import json
import shutil
import subprocess
import sys

import pytest

from engine.demo import SAMPLE_AUDIO_PATH
from tests.support.app_driver import PASSPHRASE

COMMAND = [sys.executable, "-c", "from tui.cli import main; main()"]


def run_cli(*arguments, stdin_text=""):
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, input=stdin_text
    )
    assert "Traceback" not in result.stderr
    return result


@pytest.mark.skipif(not shutil.which("7z"), reason="needs 7-Zip")
def test_imported_recording_exports_to_zip_readable_by_7zip(vault, tmp_path, monkeypatch):
    (tmp_path / "secret").write_text(f"{PASSPHRASE}\n")
    monkeypatch.setenv("THERAPY_TUI_PASSPHRASE_FILE", str(tmp_path / "secret"))
    [session_id] = run_cli(
        "import", SAMPLE_AUDIO_PATH, "--consent", "--asr", "tiny", stdin_text="Robin Example\n"
    ).stdout.split()
    utterances = json.loads(run_cli("show", session_id, "--json").stdout)["utterances"]
    assert {utterance["role"] for utterance in utterances} == {"therapist", "patient"}
    assert any(utterance["entities"] for utterance in utterances)
    assert any(utterance["signal"] and utterance["signal"]["label"] for utterance in utterances)

    passphrase = run_cli("export", session_id, "--out", tmp_path / "out.zip").stdout.splitlines()[-1]
    extract_command = ["7z", "x", "-so", f"-p{passphrase}", tmp_path / "out.zip"]
    assert (
        utterances[1]["text"].encode()
        in subprocess.run(extract_command, capture_output=True, check=True).stdout
    )
    reimport = run_cli(
        "import", tmp_path / "out.zip", "--client", "Robin Example", stdin_text=f"{passphrase}\n"
    )
    assert (reimport.returncode, len(reimport.stdout.split())) == (0, 1)
    assert run_cli("verify").returncode == 0


def test_analyze_continues_after_invalid_files_and_preserves_order(tmp_path):
    (tmp_path / "a.txt").write_text("T: Wie geht es Ihnen?\nP: Ich bin müde.\n", "utf-8")
    (tmp_path / "b.txt").write_text("T: How are you?\nP: I am tired.\n")
    (tmp_path / "empty.mp3").touch()
    result = run_cli(
        "analyze", "--json", *(tmp_path / name for name in ("a.txt", "gone.wav", "empty.mp3", "b.txt"))
    )
    assert [json.loads(line)["language"] for line in result.stdout.splitlines()] == ["de", "en"]
    assert (
        result.returncode == 1
        and "gone.wav: there is no such file" in result.stderr
        and "empty.mp3" in result.stderr
    )


def test_import_error_includes_directory_only_for_ambiguous_file_names(vault, tmp_path):
    for name in ("p1/s1.wav", "p2/s1.wav", "p3/s2.wav"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    stderr = run_cli("import", tmp_path, "--by-folder", "--consent", stdin_text=f"{PASSPHRASE}\n").stderr
    assert "p1, s1.wav: " in stderr and "p2, s1.wav: " in stderr and "p3" not in stderr


def test_init_rejects_utf16_passphrase_file(tmp_path):
    (tmp_path / "secret").write_text("a long test passphrase\n", "utf-16-le")
    result = run_cli("init", "--passphrase-file", tmp_path / "secret")
    assert result.returncode == 1 and "not UTF-8" in result.stderr


def test_cli_module_imports_no_heavy_dependencies():
    heavy_modules = "{'torch', 'numpy', 'textual', 'av', 'sqlcipher3'}"
    program = f"import sys, tui.cli; print(sorted({heavy_modules} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
