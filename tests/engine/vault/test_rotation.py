import json
import os
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
from msgspec.structs import replace

from engine.core.errors import UserError
from engine.maintenance.backup import create_backup, restore_backup
from engine.maintenance.erasure import erase_session
from engine.maintenance.repair import repair_vault
from engine.vault import (
    INSECURE_KDF,
    CorruptFileError,
    Vault,
    WrongSecretError,
    generate_recovery_key,
    key_updates,
    rotation,
)
from engine.vault.keys import derive_key, parse_key_file, read_key_file
from engine.vault.kinds import DocumentKind, RecordKind
from engine.vault.sqlcipher import open_connection
from engine.vault.verification import acknowledge_alarms, verify_vault
from tests.compatibility.formats.make import RECOVERY_KEY
from tests.support.paths import FORMAT_FIXTURES
from tests.support.sample_vault import PASSPHRASE, SESSION_DATE, generate_session, generate_tone
from tests.support.vault_probes import PAGE_BYTES, flip_bit, read_contents, read_files, unlock_vault

NEW_PASSPHRASE = "a different passphrase"
NEW_RECOVERY_KEY = generate_recovery_key()
ROTATIONS = {
    "passphrase": lambda vault: vault.change_passphrase(NEW_PASSPHRASE, recovery_key=RECOVERY_KEY),
    "recovery key": lambda vault: vault.replace_recovery_key(PASSPHRASE, NEW_RECOVERY_KEY),
    "reset": lambda vault: vault.reset_passphrase(NEW_PASSPHRASE, RECOVERY_KEY),
}


@pytest.fixture(scope="module")
def version_1_template(tmp_path_factory):
    """The stored version-1 vault, with its passphrase slot rewrapped under the cheapest KDF settings."""
    root = tmp_path_factory.mktemp("version-1")
    shutil.copytree(FORMAT_FIXTURES / "v1" / "vault", root / "vault")
    with Vault.unlock(root / "vault", PASSPHRASE, state_directory=root / "state") as vault:
        keys = replace(key_updates.load_logged_key_file(vault.database), kdf=INSECURE_KDF)
        key_updates.write_key_files(
            vault.database, keys.with_passphrase(vault.master_key, PASSPHRASE), "passphrase.set"
        )
    return root / "vault"


@pytest.fixture
def version_1_directory(version_1_template, tmp_path):
    return shutil.copytree(version_1_template, tmp_path / "version-1")


@pytest.fixture
def vault_directory(populated_directory):
    with unlock_vault(populated_directory) as vault:
        vault.replace_recovery_key(PASSPHRASE, RECOVERY_KEY)
    return populated_directory


@pytest.fixture(params=["version_1_directory", "vault_directory"])
def any_directory(request):
    return request.getfixturevalue(request.param)


def can_decrypt(path, master):
    try:
        with open_connection(path, derive_key(master, "records")) as db:
            return bool(db.execute("SELECT count(*) FROM records").fetchone())
    except CorruptFileError:
        return False


@pytest.mark.parametrize("name", ROTATIONS)
def test_old_key_file_cannot_decrypt_later_data(any_directory, tmp_path, name):
    old_keys = read_key_file(any_directory / "keys.json")
    old_master = old_keys.unwrap_with_passphrase(PASSPHRASE)
    assert old_keys.unwrap_with_recovery_key(RECOVERY_KEY) == old_master
    assert can_decrypt(any_directory / "records.db", old_master)
    with unlock_vault(any_directory) as vault:
        expected = read_contents(vault)
        ROTATIONS[name](vault)
        assert read_contents(vault) == expected and not verify_vault(vault)
        vault.sessions.create(
            vault.clients.all()[0].id, SESSION_DATE, content=generate_session(3), audio=[generate_tone(1)]
        )
        with zipfile.ZipFile(create_backup(vault, tmp_path).path) as archive:
            backup_records = Path(archive.extract("records.db", tmp_path / "unpacked"))
            key_files = [parse_key_file(archive.read("keys.json"), "backup")]
        new_master = vault.master_key
    for path in [any_directory / "records.db", *any_directory.glob("snapshot/*.db"), backup_records]:
        assert can_decrypt(path, new_master) and not can_decrypt(path, old_master)
    for keys in [*key_files, *map(read_key_file, any_directory.rglob("keys.json"))]:
        replaced = name == "recovery key"
        assert keys.unwrap_with_passphrase(PASSPHRASE if replaced else NEW_PASSPHRASE) == new_master
        assert keys.unwrap_with_recovery_key(NEW_RECOVERY_KEY if replaced else RECOVERY_KEY) == new_master
        with pytest.raises(WrongSecretError):
            keys.unwrap_with_recovery_key(RECOVERY_KEY) if replaced else keys.unwrap_with_passphrase(
                PASSPHRASE
            )


def test_recovery_key_stays_valid_across_passphrase_changes(vault_directory):
    with unlock_vault(vault_directory) as vault:
        vault.change_passphrase("first")
        vault.change_passphrase("second")
    with Vault.recover(vault_directory, RECOVERY_KEY, NEW_PASSPHRASE) as vault:
        assert not vault.notices and not verify_vault(vault)


def test_version_1_rotation_requires_old_or_new_recovery_key(version_1_directory):
    with unlock_vault(version_1_directory) as vault:
        with pytest.raises(UserError, match="needs `recovery_key`"):
            vault.change_passphrase(NEW_PASSPHRASE)
        with pytest.raises(WrongSecretError):
            vault.change_passphrase(NEW_PASSPHRASE, recovery_key=NEW_RECOVERY_KEY)
        assert json.loads((vault.directory / "keys.json").read_bytes())["version"] == 1
        vault.change_passphrase(NEW_PASSPHRASE, new_recovery_key=NEW_RECOVERY_KEY, confirmed=False)
        vault.change_passphrase(PASSPHRASE)
    with unlock_vault(version_1_directory) as vault:
        assert vault.notices == [rotation.REMINDERS[RecordKind.RECOVERY_KEY_UNCONFIRMED]]
        with pytest.raises(WrongSecretError):
            rotation.confirm_recovery_key(vault.database, RECOVERY_KEY)
        rotation.confirm_recovery_key(vault.database, NEW_RECOVERY_KEY)
    with unlock_vault(version_1_directory) as vault:
        assert not vault.notices


def test_files_are_consistent_before_every_filesystem_call(vault_directory, tmp_path, monkeypatch):
    images, copy_lock = [], threading.Lock()

    def wrap_with_copy(function):
        def copy_and_call(*arguments, **options):
            with copy_lock:
                images.append(image := tmp_path / f"image-{len(images)}")
                shutil.copytree(vault_directory, image / "vault", ignore=shutil.ignore_patterns("*-shm"))
                shutil.copytree(os.environ["THERAPY_TUI_STATE"], image / "state")
            return function(*arguments, **options)

        return copy_and_call

    with unlock_vault(vault_directory) as vault, monkeypatch.context() as patch:
        expected = read_contents(vault)
        for name in ("replace", "unlink", "rmdir"):
            patch.setattr(os, name, wrap_with_copy(getattr(os, name)))
        vault.change_passphrase(NEW_PASSPHRASE)
    committed = []
    for image in images:
        try:
            vault = Vault.unlock(image / "vault", PASSPHRASE, state_directory=image / "state")
        except WrongSecretError:
            vault = Vault.unlock(image / "vault", NEW_PASSPHRASE, state_directory=image / "state")
        with vault:
            assert read_contents(vault) == expected and not verify_vault(vault), image
            committed.append(vault.verify_passphrase(NEW_PASSPHRASE))
        assert not [*vault.directory.glob("rotation*")] and len([*vault.directory.glob("snapshot/*")]) == 2
    assert committed == sorted(committed) and committed.count(False) > 3 < committed.count(True)


@pytest.mark.parametrize("opener", [Vault.unlock, repair_vault])
def test_error_after_commit_closes_the_vault(vault, monkeypatch, opener):
    def raise_error(_):
        raise OSError(5, "Input/output error")

    with monkeypatch.context() as patch, pytest.raises(UserError, match="rotation was interrupted"):
        patch.setattr("engine.vault.staged_files.recover_staged_files", raise_error)
        vault.change_passphrase(NEW_PASSPHRASE)
    with pytest.raises(UserError, match="closed"):
        vault.clients.add("Would be lost")
    with opener(vault.directory, NEW_PASSPHRASE) as reopened:
        assert not verify_vault(reopened)


def test_second_instance_or_recording_blocks_rotation(vault, client):
    with unlock_vault(vault.directory), pytest.raises(UserError, match="open in another"):
        vault.change_passphrase(NEW_PASSPHRASE)
    recorder = vault.audio.start_recorder(vault.sessions.create(client, SESSION_DATE, state="recording"))
    with pytest.raises(UserError, match="recording is running"):
        vault.change_passphrase(NEW_PASSPHRASE)
    recorder.close()
    assert vault.verify_passphrase(PASSPHRASE)


def test_unlock_concurrent_with_rotation_is_rejected(vault, monkeypatch):
    def rotate_during_derivation(keys, opener, _):
        vault.change_passphrase(NEW_PASSPHRASE)
        return opener(keys)

    monkeypatch.setattr("engine.vault.vault.unwrap_master_key", rotate_during_derivation)
    with pytest.raises(UserError, match="changed the keys"):
        unlock_vault(vault.directory)


def test_passphrase_check_waits_for_running_rotation(vault):
    with ThreadPoolExecutor(2) as pool, rotation.lock_for_rotation(vault.database):
        checks = [pool.submit(vault.verify_passphrase, secret) for secret in (PASSPHRASE, NEW_PASSPHRASE)]
        assert not wait(checks, timeout=0.2).done
        options = {"recovery_key": None, "new_recovery_key": None, "confirmed": True}
        vault.master_key = rotation.rotate_master_key(
            vault.database, vault.master_key, NEW_PASSPHRASE, "passphrase.change", **options
        )
    assert [check.result() for check in checks] == [False, True]


def test_other_threads_read_and_write_during_rotations(vault, client):
    stop = threading.Event()

    def import_sessions():
        session_ids = []
        while not stop.wait(0.005):
            session_ids.append(
                vault.sessions.create(
                    client, SESSION_DATE, content=generate_session(2), audio=[generate_tone(0.2)]
                )
            )
            vault.refresh_snapshot()
        return session_ids

    def read_sessions():
        while not stop.wait(0.002):
            vault.sessions.all()

    with ThreadPoolExecutor(2) as pool:
        writer, reader = pool.submit(import_sessions), pool.submit(read_sessions)
        try:
            for index in range(6):
                vault.change_passphrase(f"passphrase {index}")
                stop.wait(0.03)
        finally:
            stop.set()
    reader.result()
    assert {info.id for info in vault.sessions.all()} == set(writer.result()) != set()
    assert not verify_vault(vault)


def test_corrupt_database_blocks_rotation_but_not_recovery(vault_directory):
    with unlock_vault(vault_directory) as vault:
        vault.documents.put(None, DocumentKind.ENTITY_WEIGHTS, bytes(100_000))
        expected = read_contents(vault)
    flip_bit(vault_directory / "records.db", -8 * 5 * PAGE_BYTES)
    snapshot_files = read_files(vault_directory / "snapshot")
    with unlock_vault(vault_directory) as vault, pytest.raises(CorruptFileError, match=r"vault.records\.db"):
        vault.change_passphrase(NEW_PASSPHRASE)
    assert read_files(vault_directory / "snapshot") == snapshot_files
    with Vault.recover(vault_directory, RECOVERY_KEY, NEW_PASSPHRASE) as vault:
        assert rotation.REMINDERS[RecordKind.ROTATION_PENDING] in vault.notices
    with repair_vault(vault_directory, NEW_PASSPHRASE) as vault:
        assert read_contents(vault) == expected and rotation.get_reminders(vault.database)
        vault.change_passphrase(NEW_PASSPHRASE)
        assert not rotation.get_reminders(vault.database) and not verify_vault(vault)


def test_copy_from_before_rotation_raises_rollback_alarm(any_directory, tmp_path):
    unlock_vault(any_directory).close()
    old_copy = shutil.copytree(any_directory, tmp_path / "old-copy")
    with unlock_vault(any_directory) as vault:
        ROTATIONS["passphrase"](vault)
    shutil.rmtree(any_directory)
    with unlock_vault(old_copy.rename(any_directory)) as vault:
        assert [entry.action for entry in vault.list_audit_entries(action="alarm")] == ["alarm.rollback"]
        with pytest.raises(UserError, match="newest copy"):
            ROTATIONS["passphrase"](vault)
        acknowledge_alarms(vault)
        ROTATIONS["passphrase"](vault)
        assert not verify_vault(vault)


@pytest.mark.parametrize("recovery_key", [None, RECOVERY_KEY])
def test_erasure_after_rotation_applies_to_older_backup(any_directory, tmp_path, recovery_key):
    with unlock_vault(any_directory) as vault:
        old_backup, old_master = create_backup(vault, tmp_path).path, vault.master_key
        ROTATIONS["recovery key"](vault)
        erase_session(vault, vault.sessions.all()[0].id)
        expected = read_contents(vault)
    shutil.rmtree(any_directory)
    with restore_backup(old_backup, any_directory, PASSPHRASE, recovery_key=recovery_key) as vault:
        assert read_contents(vault) == expected and not verify_vault(vault)
        assert (vault.master_key != old_master) == bool(recovery_key)


def test_audio_is_repaired_from_a_backup_made_before_a_rotation(any_directory, tmp_path):
    with unlock_vault(any_directory) as vault:
        expected, old_backup = read_contents(vault), create_backup(vault, tmp_path).path
        ROTATIONS["passphrase"](vault)
    next(any_directory.glob("audio/*")).unlink()
    with repair_vault(any_directory, NEW_PASSPHRASE, backup_path=old_backup) as vault:
        assert read_contents(vault) == expected and not verify_vault(vault)


@pytest.mark.parametrize("names", [["keys.json"], ["snapshot/keys.json"], ["keys.json", "records.db"]])
@pytest.mark.parametrize("name", ["passphrase", "recovery key"])
def test_repair_uses_the_newest_key_generation(vault_directory, names, name):
    old_files = read_files(vault_directory)
    with unlock_vault(vault_directory) as vault:
        ROTATIONS[name](vault)
        vault.clients.add("Added after the rotation")
        expected = read_contents(vault)
    for path in (vault_directory / name for name in names):
        path.write_bytes(old_files[path])
    if name == "passphrase":
        with pytest.raises(WrongSecretError):
            repair_vault(vault_directory, PASSPHRASE)
    with repair_vault(vault_directory, NEW_PASSPHRASE if name == "passphrase" else PASSPHRASE) as vault:
        assert read_contents(vault) == expected and not verify_vault(vault)
