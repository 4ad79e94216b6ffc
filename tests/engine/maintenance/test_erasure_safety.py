"""An erasure never loses live records through the snapshot, a backup or another copy of the vault."""

import errno
import os
import shutil
import time

import pytest

from engine.core.errors import UserError
from engine.maintenance.backup import create_backup, restore_backup
from engine.maintenance.erasure import erase_client, erase_session
from engine.maintenance.repair import repair_vault
from engine.vault import snapshot
from engine.vault.database import Database
from engine.vault.verification import acknowledge_alarms, verify_vault
from tests.support.sample_vault import PASSPHRASE
from tests.support.vault_probes import (
    PAGE_BYTES,
    find_markers,
    flip_bit,
    read_contents,
    read_files,
    restore_files_on_exit,
    unlock_vault,
)

NOTE = b"Sleeps better."  # in the last session of `populated_directory`


@pytest.fixture
def backup_path(populated_directory, tmp_path):
    with unlock_vault(populated_directory) as vault:
        return create_backup(vault, tmp_path / "first-backup").path


def unlock_and_read(directory):
    with unlock_vault(directory) as vault:
        return read_contents(vault)


def erase_first_client(directory):
    with unlock_vault(directory) as vault:
        client_id = vault.clients.all()[0].id
        erase_client(vault, client_id)
    return client_id


def repair_from_snapshot(directory):
    flip_bit(directory / "records.db", 0)
    return repair_vault(directory, PASSPHRASE)


def write_legacy_state(directory, ids, mtime):
    with unlock_vault(directory) as vault:
        vault.database.trusted_state.write_erased_ids(ids)
        os.utime(vault.database.trusted_state.directory / "erased.json", (mtime, mtime))


def test_bit_flip_before_erasure_is_repairable(populated_directory):
    expected = unlock_and_read(populated_directory)
    session_id, rejected_count = expected[1][-1].id, 0
    for page_index in range(1, (populated_directory / "records.db").stat().st_size // PAGE_BYTES, 5):
        with restore_files_on_exit(populated_directory):
            flip_bit(populated_directory / "records.db", 8 * (page_index * PAGE_BYTES + 500))
            with (
                pytest.raises(UserError, match="verify --repair") as error,
                unlock_vault(populated_directory) as vault,
            ):
                erase_session(vault, session_id)
            rejected_count += "Nothing was erased" in str(error.value)
            with repair_vault(populated_directory, PASSPHRASE) as vault:
                assert read_contents(vault) == expected
                assert erase_session(vault, session_id) == []
            assert not find_markers(populated_directory, {NOTE})
    assert rejected_count > 3


@pytest.mark.parametrize("is_damaged", [False, True])
def test_snapshot_is_kept_until_its_successor_is_verified(populated_directory, monkeypatch, is_damaged):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, unlock_vault(populated_directory) as vault:
        patch.setattr(Database, "copy_to", raise_disk_full)
        snapshots = read_files(populated_directory / "snapshot")
        assert "may still contain" in erase_session(vault, vault.sessions.all()[-1].id)[0]
        assert "may still contain erased records" in str(verify_vault(vault)[0])
        expected = read_contents(vault)
        with unlock_vault(populated_directory) as reopened:
            assert reopened.notices == [snapshot.ERASURE_PENDING_NOTICE]
    assert read_files(populated_directory / "snapshot") == snapshots
    with (
        repair_from_snapshot(populated_directory)
        if is_damaged
        else unlock_vault(populated_directory) as vault
    ):
        assert not find_markers(populated_directory, {NOTE})
        assert (read_contents(vault), verify_vault(vault)) == (expected, [])


def test_interrupted_snapshot_removal_is_repeated(populated_directory, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    vault = unlock_vault(populated_directory)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(snapshot, "_remove_other_snapshots", raise_interrupt)
        erase_session(vault, vault.sessions.all()[-1].id)
    vault.database.close()
    with unlock_vault(populated_directory):
        assert not find_markers(populated_directory, {NOTE})


@pytest.mark.parametrize("has_state", [True, False])
def test_erasure_in_rolled_back_database_keeps_newer_snapshot(populated_directory, has_state):
    older_records = (populated_directory / "records.db").read_bytes()
    with unlock_vault(populated_directory) as vault:
        vault.clients.add("Newer")
    (populated_directory / "records.db").write_bytes(older_records)
    if not has_state:
        shutil.rmtree(os.environ["THERAPY_TUI_STATE"])
    with unlock_vault(populated_directory) as vault, pytest.raises(UserError, match="Nothing was erased"):
        erase_session(vault, vault.sessions.all()[0].id)
    with repair_vault(populated_directory, PASSPHRASE) as vault:
        assert vault.clients.find("Newer")


def test_keep_erased_holds_through_repair_backup_and_restore(populated_directory, backup_path, tmp_path):
    client_id = erase_first_client(populated_directory)
    shutil.rmtree(populated_directory)
    with restore_backup(backup_path, populated_directory, PASSPHRASE, keep_erased=True) as vault:
        vault.documents.put(vault.sessions.all()[0].id, "note", b"written since")
        expected = read_contents(vault)
    unlock_and_read(populated_directory)  # moves the head past the snapshot
    with repair_from_snapshot(populated_directory) as vault:
        assert read_contents(vault) == expected
        second_path = create_backup(vault, tmp_path / "second-backup").path
    shutil.rmtree(populated_directory)
    with restore_backup(second_path, populated_directory, PASSPHRASE) as vault:
        assert read_contents(vault) == expected
        erase_client(vault, client_id)
    with restore_backup(second_path, tmp_path / "third", PASSPHRASE) as vault:
        assert vault.clients.all() == []  # a new erasure applies again


def test_accepted_rollback_keeps_its_records(populated_directory, tmp_path):
    shutil.copytree(populated_directory, tmp_path / "older")
    client_id = erase_first_client(populated_directory)
    shutil.rmtree(populated_directory)
    (tmp_path / "older").rename(populated_directory)
    with unlock_vault(populated_directory) as vault:
        acknowledge_alarms(vault)
    with repair_from_snapshot(populated_directory) as vault:
        assert vault.clients.get(client_id)


@pytest.mark.parametrize("method", ["restore", "copy"])
def test_erasure_in_another_copy_is_reported_and_not_applied(
    populated_directory, backup_path, tmp_path, method
):
    expected, trial_directory = unlock_and_read(populated_directory), tmp_path / "trial"
    if method == "restore":
        restore_backup(backup_path, trial_directory, PASSPHRASE).close()
    else:
        shutil.copytree(populated_directory, trial_directory)
    client_id = erase_first_client(trial_directory)
    notice = f"Client {client_id} was erased in another copy of the vault, and is kept in this one."
    with repair_from_snapshot(populated_directory) as vault:
        assert read_contents(vault) == expected and notice in vault.notices
    shutil.rmtree(populated_directory)
    with restore_backup(backup_path, populated_directory, PASSPHRASE) as vault:
        assert read_contents(vault) == expected and notice in vault.notices


def test_erasure_applies_to_backup_from_before_a_move(populated_directory, backup_path, tmp_path):
    erase_first_client(populated_directory.rename(tmp_path / "moved"))
    with restore_backup(backup_path, tmp_path / "restored", PASSPHRASE) as vault:
        assert vault.clients.all() == []


@pytest.mark.parametrize("is_backup_older", [True, False])
def test_legacy_erased_list_applies_to_older_backups_only(
    populated_directory, backup_path, tmp_path, is_backup_older
):
    session_id = unlock_and_read(populated_directory)[1][0].id
    write_legacy_state(populated_directory, {session_id}, time.time() + (60 if is_backup_older else -60))
    with restore_backup(backup_path, tmp_path / "restored", PASSPHRASE) as vault:
        assert (session_id not in [info.id for info in vault.sessions.all()]) == is_backup_older
        assert session_id in " ".join(vault.notices)
    with repair_from_snapshot(populated_directory) as vault:
        assert vault.sessions.get_info(session_id)


def test_damaged_tombstone_file_raises_an_alarm(populated_directory):
    erase_first_client(populated_directory)
    with unlock_vault(populated_directory) as vault:
        flip_bit(vault.database.trusted_state.directory / "tombstones.json", 300)
    with unlock_vault(populated_directory) as vault:
        assert "remembers about the vault" in vault.notices[0]
        assert vault.database.trusted_state.read_tombstones()


@pytest.mark.parametrize("is_in_place", [True, False])
@pytest.mark.parametrize("is_changed", [True, False])
def test_restore_reports_an_outdated_backup(
    populated_directory, backup_path, tmp_path, is_changed, is_in_place
):
    with unlock_vault(populated_directory) as vault:
        vault.log("list")
        if is_changed:
            vault.clients.add("Later")
    shutil.rmtree(populated_directory)
    with restore_backup(
        backup_path, populated_directory if is_in_place else tmp_path / "other", PASSPHRASE
    ) as vault:
        assert ["older than the vault that this computer last saw" in n for n in vault.notices] == [
            True
        ] * is_changed
