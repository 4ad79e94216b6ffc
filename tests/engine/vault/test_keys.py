import json
import os
import time

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.core.errors import UserError
from engine.maintenance.backup import create_backup
from engine.maintenance.repair import repair_vault
from engine.vault import (
    DEFAULT_KDF,
    INSECURE_KDF,
    CorruptFileError,
    Vault,
    WrongSecretError,
    generate_recovery_key,
)
from engine.vault.keys import VAULT_FORMAT_VERSION, KdfParameters, create_key_file, parse_key_file
from tests.support.sample_vault import PASSPHRASE
from tests.support.vault_probes import get_verify_report, read_files, unlock_vault

KEYS, MASTER_KEY = create_key_file("0123456789abcdef", PASSPHRASE, generate_recovery_key(), INSECURE_KDF)


def test_default_kdf_parameters_match_documentation():
    assert (DEFAULT_KDF.memory_kib, DEFAULT_KDF.passes) == (256 * 1024, 3)


def test_passphrase_normalization_change_and_recovery(tmp_path):
    vault, recovery_key = Vault.create(tmp_path, "Me", "grüne Wiese", kdf=INSECURE_KDF)
    with vault:
        assert vault.verify_passphrase("gru\u0308ne Wiese")
        vault.change_passphrase("second")
    with pytest.raises(WrongSecretError):
        Vault.unlock(tmp_path, "grüne Wiese")
    with pytest.raises(WrongSecretError):
        Vault.recover(tmp_path, generate_recovery_key(), "third")
    Vault.recover(tmp_path, recovery_key.lower().replace("-", " ").replace("o", "0"), PASSPHRASE).close()
    with pytest.raises(WrongSecretError):
        Vault.unlock(tmp_path, "second")
    assert not get_verify_report(tmp_path)


def test_failed_unlocks_are_logged_at_next_unlock(populated_directory, capfd):
    for _ in range(2):
        with pytest.raises(WrongSecretError):
            Vault.unlock(populated_directory, "guess")
    with unlock_vault(populated_directory) as vault:
        assert vault.notices == ["Failed attempts to unlock since the last success: 2."]
        assert not vault.verify_passphrase("guess")
        assert [entry.detail[:1] for entry in vault.list_audit_entries(action="unlock.fail")] == ["2", ""]
    with unlock_vault(populated_directory) as vault:
        assert not vault.notices
    assert capfd.readouterr() == ("", "")


def test_bit_flip_is_reported_as_corruption_not_wrong_passphrase():
    data = KEYS.encode()
    for bit in range(8 * len(data)):
        damaged = bytearray(data)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(UserError, match="damaged"):
            parse_key_file(bytes(damaged), "keys.json")


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(st.integers(0, 500), st.integers(0, 500), st.binary(max_size=40) | st.just(b'{"a":' + b"[" * 3000))
def test_arbitrary_key_file_corruption_is_rejected(start, length, inserted):
    data = KEYS.encode()
    damaged = data[:start] + inserted + data[start + length :]
    if damaged != data:
        with pytest.raises(UserError):
            parse_key_file(damaged, "keys.json")


@pytest.mark.parametrize(
    "kdf",
    [
        KdfParameters(2**40, 3, 4),
        KdfParameters(2**18, 10**9, 4),
        KdfParameters(64, 1, 2**20),
        KdfParameters(-1, 0, 0),
    ],
)
def test_out_of_range_kdf_parameters_are_rejected_before_derivation(kdf):
    with pytest.raises(CorruptFileError):
        parse_key_file(msgspec.structs.replace(KEYS, kdf=kdf).encode(), "keys.json")


def test_key_slot_is_bound_to_vault_id_and_kdf_parameters():
    for change in ({"vault": "f" * 16}, {"kdf": KdfParameters(65, 1, 1)}):
        with pytest.raises(WrongSecretError):
            msgspec.structs.replace(KEYS, **change).unwrap_with_passphrase(PASSPHRASE)


def test_oversized_key_file_is_not_read(populated_directory):
    os.truncate(populated_directory / "keys.json", 2**34 if os.name == "posix" else 2**26)
    start = time.process_time()
    assert "keys.json is missing or damaged" in get_verify_report(populated_directory)
    assert time.process_time() - start < 1


def test_newer_format_version_is_rejected_without_modification(populated_directory):
    keys = populated_directory / "keys.json"
    keys.write_text(
        json.dumps({"format": "therapy-tui/vault", "version": VAULT_FORMAT_VERSION + 1, "slots": []})
    )
    before = read_files(populated_directory)
    for open_vault in (Vault.unlock, repair_vault):
        with pytest.raises(UserError, match="newer therapy-tui"):
            open_vault(populated_directory, PASSPHRASE)
    assert read_files(populated_directory) == before


def test_corrupt_version_field_is_reported_as_corruption(populated_directory):
    keys = populated_directory / "keys.json"
    keys.write_bytes(keys.read_bytes().replace(b'"version":2', b'"version":3'))
    assert "keys.json is missing or damaged" in get_verify_report(populated_directory)


@pytest.mark.parametrize(
    "missing_files", [[], ["keys.json"], ["keys.json", "records.db", "snapshot/keys.json"]]
)
def test_create_does_not_overwrite_partial_vault(populated_directory, missing_files):
    for name in missing_files:
        (populated_directory / name).unlink()
    before = read_files(populated_directory)
    with pytest.raises(UserError, match="holds"):
        Vault.create(populated_directory, "Me", "other", kdf=INSECURE_KDF)
    assert read_files(populated_directory) == before


@pytest.mark.skipif(os.name == "nt", reason="no permission bits")
def test_file_permissions_are_owner_only(populated_directory, tmp_path):
    with unlock_vault(populated_directory) as vault:
        backup_path = create_backup(vault, tmp_path).path
        paths = [
            populated_directory,
            *populated_directory.rglob("*"),
            *vault.database.trusted_state.directory.rglob("*"),
            backup_path,
        ]
        assert [path.name for path in paths if path.stat().st_mode & 0o077] == []
