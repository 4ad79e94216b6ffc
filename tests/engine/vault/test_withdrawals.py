"""A withdrawal stays active until a new consent is entered explicitly."""

import hashlib
import shutil
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from engine.core.errors import UserError
from engine.maintenance.backup import create_backup, restore_backup
from engine.maintenance.erasure import erase_client
from engine.maintenance.repair import repair_vault
from engine.services.consent import resolve_import_client
from engine.vault import INSECURE_KDF, Vault
from engine.vault.verification import verify_vault
from engine.vault.withdrawals import compute_name_digest
from tests.compatibility.formats.withdrawals import make
from tests.support.sample_vault import PASSPHRASE
from tests.support.vault_probes import decrypt_pages, derive_records_key, read_files, unlock_vault
from tui.commands import vault_admin

NAME = "Zoë Quillfeather"
RELEASED_BACKUPS = Path(make.__file__).parent


def import_client(vault, name):
    """Run the consent step of `import --consent` and return the client's id."""
    return resolve_import_client(vault, name, consent=True)


def assert_withdrawn(vault, *names):
    clients = vault.clients.all()
    for name in names:
        with pytest.raises(UserError, match="withdrew"):
            import_client(vault, name)
        assert not any(client.consent for client in clients if client.name == name)
    assert vault.clients.all() == clients


def restore_in_place(vault, backup_path, passphrase=PASSPHRASE, **options):
    vault.close()
    shutil.rmtree(vault.directory)
    return restore_backup(backup_path, vault.directory, passphrase, **options)


@pytest.fixture
def old_backup(vault, tmp_path):
    return create_backup(vault, tmp_path / "old").path


@pytest.mark.parametrize("change_passphrase", [False, True])
def test_withdrawal_survives_restore(vault, client, old_backup, change_passphrase):
    if change_passphrase:
        vault.change_passphrase("another long passphrase")
    vault.clients.set_consent(client, False)
    vault.clients.set_consent(import_client(vault, "Added Later"), False)
    with restore_in_place(vault, old_backup) as restored:
        assert_withdrawn(restored, NAME, "Added Later")
        assert any(client in notice and "withdrawn" in notice for notice in restored.notices)
        assert not verify_vault(restored)


def test_withdrawal_survives_repair_from_snapshot(vault, client):
    vault.refresh_snapshot()
    vault.clients.set_consent(client, False)
    vault.database.close()  # without a new snapshot
    (vault.directory / "records.db").write_bytes(bytes(8192))
    with repair_vault(vault.directory, PASSPHRASE) as repaired:
        assert_withdrawn(repaired, NAME)
        assert not verify_vault(repaired)


def test_withdrawal_survives_directory_rollback(vault, client, tmp_path):
    vault.close()
    old_directory = shutil.copytree(vault.directory, tmp_path / "old")
    with unlock_vault(vault.directory) as current:
        current.clients.set_consent(client, False)
    shutil.rmtree(vault.directory)
    with unlock_vault(old_directory.rename(vault.directory)) as rolled_back:
        assert_withdrawn(rolled_back, NAME)
        assert any("older" in notice for notice in rolled_back.notices)


def test_new_consent_survives_restore_and_trial_copy(vault, client, old_backup, tmp_path):
    vault.clients.set_consent(client, False)
    withdrawn_backup = create_backup(vault, tmp_path / "withdrawn").path
    vault.clients.set_consent(client, True)
    restore_backup(withdrawn_backup, tmp_path / "trial", PASSPHRASE).close()
    vault.close()
    with unlock_vault(vault.directory) as reopened:
        assert import_client(reopened, NAME) == client
    with restore_in_place(vault, old_backup) as restored:
        assert restored.clients.get(client).consent


def test_consent_in_trial_copy_does_not_end_withdrawal(vault, client, old_backup, tmp_path):
    vault.clients.set_consent(client, False)
    vault.close()
    with restore_backup(old_backup, tmp_path / "trial", PASSPHRASE) as trial:
        trial.clients.set_consent(client, True)
    with unlock_vault(vault.directory) as reopened:
        assert_withdrawn(reopened, NAME)


def test_withdrawal_survives_erasure_and_moves_with_backup(vault, client, tmp_path):
    vault.clients.set_consent(client, False)
    erase_client(vault, client)
    assert_withdrawn(vault, NAME, " zoe\u0308  QUILLFEATHER")
    path = create_backup(vault, tmp_path / "new").path
    with restore_backup(
        path, tmp_path / "moved", PASSPHRASE, state_directory=tmp_path / "other-computer"
    ) as moved:
        assert_withdrawn(moved, NAME)
        moved.clients.add(NAME)
        assert_withdrawn(moved, NAME)


def test_erasure_without_withdrawal_keeps_no_digest(vault, client):
    vault.clients.rename(client, "P017")
    erase_client(vault, client)
    with vault.database.read_transaction() as reader:
        assert not list(reader.iter_all("former-names", list))
    assert import_client(vault, NAME) != import_client(vault, "P017")


def test_erased_name_is_not_stored_and_digest_is_keyed(vault, client, tmp_path):
    vault.clients.set_consent(client, False)
    erase_client(vault, client)
    vault.close()
    state = b"".join(read_files(vault.database.trusted_state.directory).values())
    pages = b"".join(
        decrypt_pages((vault.directory / "records.db").read_bytes(), derive_records_key(vault.directory))
    )
    other_vault, _ = Vault.create(tmp_path / "other", "Dr Ilse Marrow", PASSPHRASE, kdf=INSECURE_KDF)
    with unlock_vault(vault.directory) as reopened, reopened.database.read_transaction() as reader:
        digest = compute_name_digest(reader, NAME).encode()
    with other_vault, other_vault.database.read_transaction() as reader:
        assert compute_name_digest(reader, NAME).encode() != digest
    assert digest in pages and digest not in state
    for secret in (b"uillfeather", hashlib.sha256(NAME.casefold().encode()).hexdigest()[:32].encode()):
        assert secret not in state + pages


@pytest.mark.parametrize("withdrawal", ["source before", "target before", "target after"])
def test_withdrawal_survives_merge(vault, client, tmp_path, withdrawal):
    target = import_client(vault, "Target")
    old_backup = create_backup(vault, tmp_path / "old").path
    if withdrawal.endswith("before"):
        vault.clients.set_consent(client if withdrawal == "source before" else target, False)
    vault.clients.merge(client, target)
    if withdrawal.endswith("after"):
        vault.clients.set_consent(target, False)
    assert_withdrawn(vault, NAME, "Target")
    with restore_in_place(vault, old_backup) as restored:
        assert_withdrawn(restored, NAME, "Target")
        restored.clients.set_consent(client, True)
        assert import_client(restored, NAME) == client
        assert_withdrawn(restored, "Target")


@pytest.mark.parametrize("rename_first", [False, True])
def test_withdrawal_survives_rename(vault, client, rename_first):
    steps = [lambda: vault.clients.set_consent(client, False), lambda: vault.clients.rename(client, "P017")]
    for step in reversed(steps) if rename_first else steps:
        step()
    assert_withdrawn(vault, NAME, "P017")
    vault.clients.set_consent(client, True)
    assert import_client(vault, "P017") == client
    assert not vault.clients.is_name_withdrawn(NAME)


def test_consent_command_ends_withdrawal_of_erased_client(vault, client, tmp_path, monkeypatch):
    vault.clients.set_consent(client, False)
    erase_client(vault, client)
    vault_admin.register_commands(app := typer.Typer())

    def run_consent(name):
        return CliRunner().invoke(app, ["consent", name], input=PASSPHRASE + "\n")

    assert "no such client" in str(run_consent("Mistyped").exception)
    assert run_consent(NAME).exit_code == 0
    assert import_client(vault, NAME) == vault.clients.find(NAME).id != client


def test_damaged_state_file_raises_alarm_and_is_rewritten(vault, client, old_backup):
    vault.clients.set_consent(client, False)
    vault.close()
    (vault.database.trusted_state.directory / "withdrawals").write_bytes(b"\xff damaged")
    with unlock_vault(vault.directory) as reopened:
        assert any("changed or damaged" in notice for notice in reopened.notices)
    with restore_in_place(vault, old_backup) as restored:
        assert_withdrawn(restored, NAME)


def test_withdrawals_of_released_version_are_migrated(tmp_path):
    with restore_backup(RELEASED_BACKUPS / "after", tmp_path / "vault", make.PASSPHRASE) as vault:
        assert_withdrawn(vault, "Withdrawn", "Merge Target")
        assert all(import_client(vault, name) for name in ("Consenting", "Renewed"))
        erase_client(vault, vault.clients.find("Withdrawn").id)
        assert_withdrawn(vault, "Withdrawn")
    with restore_in_place(vault, RELEASED_BACKUPS / "before", make.PASSPHRASE, keep_erased=True) as restored:
        assert_withdrawn(restored, "Withdrawn", "Merge Source", "Merge Target", "Erased")
        assert [client.name for client in restored.clients.all() if client.consent] == [
            "Consenting",
            "Renewed",
        ]
        assert not verify_vault(restored)
