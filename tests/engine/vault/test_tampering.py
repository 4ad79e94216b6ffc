import os
import random
import shutil
from pathlib import Path

import pytest

from engine.core.session import Change, Splice, Utterance
from engine.vault.kinds import DocumentKind
from engine.vault.verification import acknowledge_alarms, verify_vault
from tests.support.sample_vault import PASSPHRASE, SESSION_DATE, generate_session
from tests.support.vault_probes import (
    PAGE_BYTES,
    decrypt_pages,
    derive_records_key,
    flip_bit,
    get_verify_report,
    overwrite_page,
    read_files,
    restore_files_on_exit,
    run_sql,
    unlock_vault,
)


def list_stored_files(directory):
    files = [path for path, data in read_files(directory).items() if data]
    assert len(files) == 6  # two key files, the records, their snapshot and two recordings
    return files


def modify_vault(directory):
    with unlock_vault(directory) as vault:
        info = vault.sessions.all()[0]
        old = vault.sessions.load(info.id).utterances[3:4]
        vault.sessions.apply_change(info.id, Change("edit", (Splice(3, old, (Utterance("corrected"),)),)))
        vault.clients.rename(info.client_id, "Renamed")
        vault.sessions.create(info.client_id, SESSION_DATE, content=generate_session(5, 3))
        vault.change_passphrase(PASSPHRASE)


def test_intact_vault_passes_verification(populated_directory):
    modify_vault(populated_directory)
    assert not get_verify_report(populated_directory)


def test_bit_flip_in_any_file_is_reported_with_file_name(populated_directory):
    rng = random.Random(1)
    for path in list_stored_files(populated_directory):
        for bit in (0, -1, *rng.sample(range(8 * path.stat().st_size), 3)):
            with restore_files_on_exit(populated_directory):
                flip_bit(path, bit)
                assert path.name in get_verify_report(populated_directory), bit


def test_bit_flip_in_free_page_is_reported(populated_directory):
    with unlock_vault(populated_directory) as vault:
        vault.documents.put(None, DocumentKind.ENTITY_WEIGHTS, bytes(100_000))
        vault.documents.delete(None, DocumentKind.ENTITY_WEIGHTS)
    flip_bit(populated_directory / "records.db", -8 * 5 * PAGE_BYTES)
    assert "damaged page" in get_verify_report(populated_directory)


@pytest.mark.parametrize(
    "corrupt_file", [Path.unlink, lambda path: os.truncate(path, 0), lambda p: os.truncate(p, PAGE_BYTES)]
)
def test_deleted_or_truncated_file_is_reported(populated_directory, corrupt_file):
    for path in list_stored_files(populated_directory):
        with restore_files_on_exit(populated_directory):
            corrupt_file(path)
            assert path.name in get_verify_report(populated_directory)


def test_swapped_audio_files_report_both_sessions(populated_directory):
    one, other = populated_directory.glob("audio/*")
    data = one.read_bytes()
    one.write_bytes(other.read_bytes())
    other.write_bytes(data)
    with unlock_vault(populated_directory) as vault:
        findings = " ".join(map(str, verify_vault(vault)))
        assert all(info.id in findings for info in vault.sessions.all())


def test_swapped_pages_are_reported(populated_directory):
    path = populated_directory / "records.db"
    data = path.read_bytes()
    path.write_bytes(data[: -2 * PAGE_BYTES] + data[-PAGE_BYTES:] + data[-2 * PAGE_BYTES : -PAGE_BYTES])
    assert "records.db" in get_verify_report(populated_directory)


@pytest.mark.parametrize("pattern", ["keys.json", "snapshot/keys.json", "records.db", "snapshot/*.db"])
def test_rolled_back_file_is_reported(populated_directory, pattern):
    older = next(populated_directory.glob(pattern)).read_bytes()
    modify_vault(populated_directory)
    next(populated_directory.glob(pattern)).write_bytes(older)
    assert get_verify_report(populated_directory)


def test_single_rolled_back_page_is_reported(populated_directory):
    path, key = populated_directory / "records.db", derive_records_key(populated_directory)
    older = path.read_bytes()
    modify_vault(populated_directory)
    pairs = zip(decrypt_pages(older, key), decrypt_pages(path.read_bytes(), key), strict=False)
    changed = [page_index for page_index, (old_page, new_page) in enumerate(pairs) if old_page != new_page]
    assert len(changed) > 10
    for page_index in changed:
        with restore_files_on_exit(populated_directory):
            overwrite_page(path, page_index, older)
            assert get_verify_report(populated_directory), page_index


@pytest.mark.parametrize(
    ("script", "expected_message"),
    [
        ("UPDATE audit SET body = replace(body, 'Ilse', 'Else') WHERE number = 5", "Entry 5 "),
        ("UPDATE audit SET body = x'ff' WHERE number = 5", "Entry 5 "),
        ("DELETE FROM audit WHERE number = 5", "Entry 5 "),
        ("DELETE FROM audit WHERE number = 1", "Entry 1 "),
        ("UPDATE audit SET number = -number WHERE number IN (4, 5);"
         "UPDATE audit SET number = 9 + number WHERE number < 0", "Entry 4 "),
        ("DELETE FROM audit WHERE number > 8", "log was cut"),
        ("DELETE FROM audit", "log was cut"),
        ("UPDATE records SET data = CAST('Worse.' AS BLOB) WHERE kind = 'document/note'", "differs"),
        ("UPDATE records SET data = 'Worse.' WHERE kind = 'document/note'", "differs"),
        ("UPDATE records SET data = 'nonsense' WHERE kind = 'track'", "differs"),
        ("UPDATE records SET data = '{}' WHERE kind IN ('session', 'snapshot', 'keys')", "damaged"),
        ("UPDATE records SET owner = 'other' WHERE kind = 'document/note'", "differs"),
        ("UPDATE records SET entry = 999 WHERE kind = 'document/note'", "without a log entry"),
        ("DELETE FROM records WHERE kind = 'document/note'", "is missing"),
        ("INSERT INTO records VALUES (NULL, '', 'document/x', 0, 3, x'00', x'00')", "without a log entry"),
        ("DELETE FROM search WHERE rowid = (SELECT max(rowid) FROM search)", "search index"),
    ],
)  # fmt: skip
def test_unlogged_sql_changes_are_reported(populated_directory, script, expected_message):
    run_sql(populated_directory, script)
    assert expected_message in get_verify_report(populated_directory)


def test_rollback_is_reported_until_acknowledged(populated_directory, tmp_path):
    shutil.copytree(populated_directory, tmp_path / "older")
    modify_vault(populated_directory)
    shutil.rmtree(populated_directory)
    shutil.copytree(tmp_path / "older", populated_directory)
    assert "older than this computer last saw" in get_verify_report(tmp_path / "older")
    for _ in range(2):
        assert "older than this computer last saw" in get_verify_report(populated_directory)
    with unlock_vault(populated_directory) as vault:
        assert "older" in vault.notices[0]
        acknowledge_alarms(vault)
        assert [e.action for e in vault.list_audit_entries(action="alarm")] == [
            "alarm.rollback",
            "alarm.acknowledge",
        ]
    assert not get_verify_report(populated_directory)


def test_corrupt_trusted_head_is_reported(populated_directory):
    (head,) = Path(os.environ["THERAPY_TUI_STATE"]).glob("*/head-*")
    for bit in random.Random(2).sample(range(8 * head.stat().st_size), 5):
        with restore_files_on_exit(populated_directory):
            flip_bit(head, bit)
            assert "remembers about the vault" in get_verify_report(populated_directory)


def test_moving_to_another_directory_or_computer_raises_no_alarm(populated_directory, tmp_path, monkeypatch):
    moved = populated_directory.rename(tmp_path / "moved")
    assert not get_verify_report(moved)
    monkeypatch.setenv("THERAPY_TUI_STATE", str(tmp_path / "new computer"))
    with unlock_vault(moved) as vault:
        assert "has not opened this vault before" in vault.notices[0]
        assert vault.list_audit_entries(action="vault.move")
        assert not verify_vault(vault)
