import random
import shutil
import struct
import subprocess
import sys
import tracemalloc
import zipfile
from datetime import timedelta

import pytest

from engine.core.errors import UserError
from engine.maintenance.backup import create_backup, get_last_backup_time, is_backup_overdue, restore_backup
from engine.maintenance.erasure import erase_audio, erase_client, erase_session
from engine.services.caseload import OUTDATED_BACKUP_NOTICE, get_backup_notice
from engine.vault import INSECURE_KDF, CorruptFileError, Vault, WrongSecretError
from engine.vault.verification import verify_vault
from tests.support.sample_vault import PASSPHRASE, SESSION_DATE, generate_tone
from tests.support.vault_probes import (
    PAGE_BYTES,
    flip_bit,
    get_verify_report,
    open_with_flipped_bit,
    read_contents,
    read_files,
    unlock_vault,
)


@pytest.fixture
def backup_and_contents(populated_directory, tmp_path):
    with unlock_vault(populated_directory) as vault:
        return create_backup(vault, tmp_path / "copy").path, read_contents(vault)


def test_backup_restores_with_empty_state_directory(backup_and_contents, tmp_path, monkeypatch):
    path, expected = backup_and_contents
    assert b"Quillfeather" not in path.read_bytes() and b"SQLite" not in path.read_bytes()
    monkeypatch.setenv("THERAPY_TUI_STATE", str(tmp_path / "new computer"))
    with pytest.raises(WrongSecretError):
        restore_backup(path, tmp_path / "new", "guess")
    with restore_backup(path, tmp_path / "new", PASSPHRASE) as vault:
        assert read_contents(vault) == expected
        assert vault.list_audit_entries(action="vault.restore") and not is_backup_overdue(vault)
    assert not get_verify_report(tmp_path / "new")


def test_trial_restore_raises_no_alarm_in_either_copy(populated_directory, backup_and_contents, tmp_path):
    restore_backup(backup_and_contents[0], tmp_path / "trial", PASSPHRASE).close()
    assert [get_verify_report(directory) for directory in (populated_directory, tmp_path / "trial") * 2] == [
        ""
    ] * 4


def test_in_place_restore_never_overwrites_and_raises_no_alarm(populated_directory, backup_and_contents):
    with unlock_vault(populated_directory) as vault:
        vault.clients.add("Later")
    before = read_files(populated_directory)
    with pytest.raises(UserError, match="already holds a vault"):
        restore_backup(backup_and_contents[0], populated_directory, PASSPHRASE)
    assert read_files(populated_directory) == before
    shutil.rmtree(populated_directory)
    restore_backup(backup_and_contents[0], populated_directory, PASSPHRASE).close()
    assert not get_verify_report(populated_directory)


def test_restore_accepts_recovery_key(tmp_path):
    vault, key = Vault.create(tmp_path / "old", "Me", "forgotten", kdf=INSECURE_KDF)
    with vault:
        path = create_backup(vault, tmp_path).path
    restore_backup(path, tmp_path / "new", PASSPHRASE, recovery_key=key).close()
    assert not get_verify_report(tmp_path / "new")


def test_restore_reapplies_erasures_unless_keep_erased(populated_directory, backup_and_contents, tmp_path):
    with unlock_vault(populated_directory) as vault:
        first, second = vault.sessions.all()
        erase_session(vault, first.id)
        erase_audio(vault, second.id)
    with restore_backup(backup_and_contents[0], tmp_path / "a", PASSPHRASE) as vault:
        assert [(info.id, info.has_audio) for info in vault.sessions.all()] == [(second.id, False)]
        assert first.id in vault.notices[1] and not verify_vault(vault)
    with restore_backup(backup_and_contents[0], tmp_path / "b", PASSPHRASE, keep_erased=True) as vault:
        assert read_contents(vault) == backup_and_contents[1]


def test_restore_reapplies_erasure_of_merged_client(populated_directory, backup_and_contents, tmp_path):
    with unlock_vault(populated_directory) as vault:
        source, target = vault.clients.all()[0].id, vault.clients.add("Target").id
        vault.clients.merge(source, target)
        erase_client(vault, target)
    with restore_backup(backup_and_contents[0], tmp_path / "a", PASSPHRASE) as vault:
        assert (vault.clients.all(), vault.sessions.all()) == ([], [])


def test_restore_keeps_moved_sessions(populated_directory, backup_and_contents, tmp_path):
    with unlock_vault(populated_directory) as vault:
        moved = vault.sessions.all()[0]
        vault.sessions.move(moved.id, vault.clients.add("The right client").id)
        erase_client(vault, moved.client_id)
    with restore_backup(backup_and_contents[0], tmp_path / "a", PASSPHRASE) as vault:
        assert [info.id for info in vault.sessions.all()] == [moved.id]
        (placeholder_client,) = vault.clients.all()
        assert placeholder_client.id != moved.client_id and placeholder_client.name in " ".join(vault.notices)
        assert list(vault.audio.read_blocks(moved.id)) and not verify_vault(vault)


@pytest.mark.parametrize(
    "revoke", [erase_client, lambda vault, client: vault.clients.set_consent(client, False)]
)
def test_an_erasure_or_withdrawal_asks_for_a_new_backup(vault, client, tmp_path, revoke):
    create_backup(vault, tmp_path)
    assert not get_backup_notice(vault)
    revoke(vault, client)
    assert get_backup_notice(vault) == OUTDATED_BACKUP_NOTICE
    create_backup(vault, tmp_path)
    assert not get_backup_notice(vault)


def test_backup_is_overdue_after_max_age(vault, client, tmp_path, monkeypatch):
    assert not is_backup_overdue(vault)
    vault.sessions.create(client, SESSION_DATE)
    assert get_last_backup_time(vault) is None and is_backup_overdue(vault)
    create_backup(vault, tmp_path)
    assert not is_backup_overdue(vault)
    monkeypatch.setattr("engine.maintenance.backup.MAX_BACKUP_AGE", timedelta(0))
    assert is_backup_overdue(vault)


def test_backup_rejects_invalid_path_and_active_recording(vault, client, tmp_path):
    (tmp_path / "existing").write_text("mine")
    for path, message in [
        ("existing", "already exists"),
        ("no/drive", "does not exist"),
        (vault.directory, "inside"),
    ]:
        with pytest.raises(UserError, match=message):
            create_backup(vault, tmp_path / path)
    vault.audio.start_recorder(vault.sessions.create(client, SESSION_DATE)).write(generate_tone(1))
    with pytest.raises(UserError, match="recording is running"):
        create_backup(vault, tmp_path)
    assert read_files(tmp_path) == {tmp_path / "existing": b"mine"}


def test_corrupt_audio_produces_a_warning(populated_directory, tmp_path):
    flip_bit(next(populated_directory.glob("audio/*")), 99)
    with unlock_vault(populated_directory) as vault:
        (warning,) = create_backup(vault, tmp_path).warnings
        assert any(info.id in warning for info in vault.sessions.all())


def test_corrupt_page_aborts_backup_and_keeps_snapshot(populated_directory, tmp_path):
    records = populated_directory / "records.db"
    with unlock_vault(populated_directory) as vault:
        create_backup(vault, tmp_path / "sound")
        with vault.database.freeze_file():
            page_count = records.stat().st_size // PAGE_BYTES
        snapshots = read_files(populated_directory / "snapshot")
        for page_index in range(page_count):
            flip_bit(records, 8 * (page_index * PAGE_BYTES + 99))
            with pytest.raises(CorruptFileError, match=r"records\.db"):
                create_backup(vault, tmp_path / "copy")
            flip_bit(records, 8 * (page_index * PAGE_BYTES + 99))
        assert read_files(populated_directory / "snapshot") == snapshots and not (tmp_path / "copy").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="its locks belong to a handle, not to the process")
def test_backup_preserves_posix_locks_on_records(vault, tmp_path):
    create_backup(vault, tmp_path)
    lock_script = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'r+b'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    result = subprocess.run(
        [sys.executable, "-c", lock_script, vault.directory / "records.db"], capture_output=True
    )
    assert b"BlockingIOError" in result.stderr


def test_corrupt_backup_is_rejected_or_restored_intact(backup_and_contents, tmp_path):
    path, expected = backup_and_contents
    data, rng, rejected_count = path.read_bytes(), random.Random(3), 0
    tracemalloc.start()
    for _ in range(80):
        # Most offsets are in the ZIP headers; the digests cover all other bytes.
        offset = rng.choice([rng.randrange(80), len(data) - rng.randrange(1, 520), rng.randrange(len(data))])
        corrupt_bytes = rng.choice([b"\xff" * 4, struct.pack("<I", 2**31 - 1), rng.randbytes(1), bytes(8)])
        path.write_bytes(
            data[:offset]
            if rng.random() < 0.1
            else data[:offset] + corrupt_bytes + data[offset + len(corrupt_bytes) :]
        )
        try:
            with restore_backup(path, tmp_path / "new", PASSPHRASE) as vault:
                assert read_contents(vault) == expected
            shutil.rmtree(tmp_path / "new")
        except UserError:
            rejected_count += 1
            assert not Vault.exists(tmp_path / "new")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rejected_count > 40 and peak_bytes < 50 * 2**20


@pytest.mark.parametrize("modification", ["drop", "alter", "compress", "manifest"])
def test_repacked_backup_is_rejected(backup_and_contents, tmp_path, modification):
    with (
        zipfile.ZipFile(backup_and_contents[0]) as source,
        zipfile.ZipFile(tmp_path / "repacked", "w") as target,
    ):
        for name in source.namelist():
            data, method = source.read(name), zipfile.ZIP_DEFLATED if modification == "compress" else None
            if modification == "alter" and name == "records.db":
                data = data[:-4096]
            if modification == "manifest" and name == "manifest.json":
                data = data.replace(b'"time":"2', b'"time":"1')
            if not (modification == "drop" and name.startswith("audio/")):
                target.writestr(name, data, method)
    with pytest.raises(UserError, match="damaged"):
        restore_backup(tmp_path / "repacked", tmp_path / "new", PASSPHRASE)


def test_oversized_zip_central_directory_is_not_read(tmp_path):
    size = 2**26
    with (tmp_path / "huge").open("wb") as file:
        file.seek(size)
        file.write(struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, 1, 1, size, 0, 0))
    tracemalloc.start()
    with pytest.raises(UserError, match="damaged"):
        restore_backup(tmp_path / "huge", tmp_path / "new", PASSPHRASE)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 2**22


def test_backup_on_a_faulty_drive_is_discarded(vault, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.maintenance.backup.open_uncached", open_with_flipped_bit)
    with pytest.raises(UserError, match="drive may be faulty"):
        create_backup(vault, tmp_path)
    assert not read_files(tmp_path) and get_last_backup_time(vault) is None
