import multiprocessing

import pytest

from engine.vault import INSECURE_KDF, Vault
from engine.vault.verification import verify_vault
from tests.support import full_disk
from tests.support.kill_injection import kill_during_workload
from tests.support.vault_workloads import (
    WORKLOADS,
    create_workload_vault,
    run_workload,
    unlock_workload_vault,
)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("workload_name", WORKLOADS)
def test_acknowledged_steps_survive_a_kill(tmp_path, workload_name, seed):
    assert kill_during_workload(workload_name, tmp_path, seed)[1] == []


@pytest.mark.skipif(not full_disk.is_available(), reason="needs Linux with user namespaces")
def test_acknowledged_steps_survive_a_full_disk(tmp_path):
    trials = full_disk.run_full_disk_trials(tmp_path, [0, 140])
    assert {name for name, is_full, _ in trials if is_full} == set(WORKLOADS)
    assert [trial for trial in trials if trial[2]] == []


def test_interrupted_vault_creation_can_be_retried(tmp_path, monkeypatch):
    def simulate_kill(_):
        patch.setattr(
            "engine.vault.paths.VaultPaths._remove_vault_files", raise_interrupt
        )  # a killed process runs no cleanup
        raise_interrupt()

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("engine.vault.snapshot.renew_snapshot", simulate_kill)
        Vault.create(tmp_path, "Me", "first", kdf=INSECURE_KDF)
    assert (tmp_path / "records.db").exists() and not Vault.exists(tmp_path)
    with Vault.create(tmp_path, "Me", "second", kdf=INSECURE_KDF)[0] as vault:
        assert not verify_vault(vault)


def test_concurrent_workloads_keep_the_vault_consistent(tmp_path):
    create_workload_vault(tmp_path)
    step_counts = {"import": 8, "review": 150, "erasure": 6}
    with multiprocessing.get_context("spawn").Pool(3) as pool, unlock_workload_vault(tmp_path) as vault:
        results = pool.starmap_async(run_workload, [(tmp_path, *job) for job in step_counts.items()])
        while not results.ready():
            assert not verify_vault(vault)
            results.wait(0.1)
        for name, acknowledged in zip(step_counts, results.get(), strict=True):
            assert WORKLOADS[name].check(vault, acknowledged), name
        assert not verify_vault(vault)
