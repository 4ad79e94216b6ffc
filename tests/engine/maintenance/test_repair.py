import os
import shutil

import pytest

from engine.core.errors import UserError
from engine.maintenance.backup import create_backup
from engine.maintenance.repair import repair_vault
from engine.vault import Vault
from engine.vault.verification import verify_vault
from tests.support.sample_vault import PASSPHRASE, SESSION_DATE, generate_session, generate_tone
from tests.support.vault_probes import (
    PAGE_BYTES,
    flip_bit,
    get_verify_report,
    read_contents,
    read_files,
    restore_files_on_exit,
    run_sql,
    unlock_vault,
)


def add_session_without_snapshot(directory):
    vault = unlock_vault(directory)
    vault.sessions.create(
        vault.clients.all()[0].id, SESSION_DATE, content=generate_session(8, 9), audio=[generate_tone(1)]
    )
    expected = read_contents(vault)
    vault.database.close()
    return expected


def test_single_corrupt_page_is_repaired(populated_directory):
    with unlock_vault(populated_directory) as vault:
        expected, hits = read_contents(vault), vault.sessions.search("ba")
    for page_index in range(0, (populated_directory / "records.db").stat().st_size // PAGE_BYTES, 2):
        with restore_files_on_exit(populated_directory):
            flip_bit(populated_directory / "records.db", 8 * (page_index * PAGE_BYTES + 500))
            with repair_vault(populated_directory, PASSPHRASE) as vault:
                assert (read_contents(vault), vault.sessions.search("ba"), verify_vault(vault)) == (
                    expected,
                    hits,
                    [],
                )


def test_readable_changes_since_snapshot_are_kept(populated_directory):
    expected = add_session_without_snapshot(populated_directory)
    run_sql(populated_directory, "UPDATE records SET data = x'00' WHERE kind = 'document/note'")
    with repair_vault(populated_directory, PASSPHRASE) as vault:
        assert vault.notices == ["records.db was rebuilt. Nothing was lost."]
        assert (read_contents(vault), verify_vault(vault)) == (expected, [])
    assert not [*populated_directory.glob("damaged/*")]


def test_lossy_repair_reports_loss_and_quarantines_files(populated_directory):
    with unlock_vault(populated_directory) as vault:
        expected = read_contents(vault)
    add_session_without_snapshot(populated_directory)
    flip_bit(populated_directory / "records.db", 0)
    corrupt_data = (populated_directory / "records.db").read_bytes()
    with repair_vault(populated_directory, PASSPHRASE) as vault:
        assert "later work is lost" in vault.notices[0]
        assert (read_contents(vault), verify_vault(vault)) == (expected, [])
    quarantined = read_files(populated_directory / "damaged").values()
    assert (
        corrupt_data in quarantined and len(quarantined) == 2
    )  # the database, and the recording whose key is in it


def test_newer_snapshot_replaces_rolled_back_database(populated_directory):
    older = (populated_directory / "records.db").read_bytes()
    with unlock_vault(populated_directory) as vault:
        vault.clients.add("Newer")
    (populated_directory / "records.db").write_bytes(older)
    with unlock_vault(populated_directory) as vault:
        vault.documents.put(None, "note", b"must not renew the snapshot")
    with repair_vault(populated_directory, PASSPHRASE) as vault:
        assert vault.clients.find("Newer") and not verify_vault(vault)


@pytest.mark.parametrize("pattern", ["keys.json", "snapshot/keys.json", "snapshot/*.db", "records.db"])
def test_missing_file_is_recreated(populated_directory, pattern):
    with unlock_vault(populated_directory) as vault:
        expected = read_contents(vault)
    next(populated_directory.glob(pattern)).unlink()
    with repair_vault(populated_directory, PASSPHRASE) as vault:
        assert read_contents(vault) == expected
    assert not get_verify_report(populated_directory)


def test_outdated_key_file_is_repaired_with_current_passphrase(populated_directory):
    older = (populated_directory / "keys.json").read_bytes()
    with unlock_vault(populated_directory) as vault:
        vault.change_passphrase("current")
    (populated_directory / "keys.json").write_bytes(older)
    repair_vault(populated_directory, "current").close()
    with Vault.unlock(populated_directory, "current") as vault:
        assert not verify_vault(vault)


def test_audio_is_restored_from_backup(populated_directory, tmp_path):
    with unlock_vault(populated_directory) as vault:
        expected, backup_path = read_contents(vault), create_backup(vault, tmp_path).path
    missing_path, corrupt_path = populated_directory.glob("audio/*")
    missing_path.unlink()
    flip_bit(corrupt_path, 50_000)
    with repair_vault(populated_directory, PASSPHRASE) as vault:
        assert len(verify_vault(vault)) == 2
    with repair_vault(populated_directory, PASSPHRASE, backup_path=backup_path) as vault:
        assert (read_contents(vault), verify_vault(vault)) == (expected, [])


def test_unrecoverable_vault_is_not_modified(populated_directory):
    shutil.copy(populated_directory / "keys.json", next(populated_directory.glob("snapshot/*.db")))
    os.truncate(populated_directory / "records.db", PAGE_BYTES)
    before = read_files(populated_directory)
    with pytest.raises(UserError, match="restore a backup"):
        repair_vault(populated_directory, PASSPHRASE)
    assert read_files(populated_directory) == before


def test_open_vault_is_not_repaired(vault):
    with pytest.raises(UserError, match="open in another"):
        repair_vault(vault.directory, PASSPHRASE)
