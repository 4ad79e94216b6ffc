"""A GPU that cannot be used: the analysis runs on the CPU, and every interface shows why."""

import json
import subprocess
import sys

import pytest

from engine.diagnostics import checks
from engine.worker.pool import list_worker_devices
from tests.support.app_driver import run_app, wait_until
from tests.support.sample_audio import write_sample_clip
from tests.support.simulated_gpu import GpuSpec, install_nvidia_smi, simulate_gpus  # noqa: F401

FALLBACK_NOTICE = "The models run on the CPU."


def test_analyze_falls_back_to_the_cpu_and_prints_the_reason(tmp_path, monkeypatch):
    install_nvidia_smi(tmp_path, [GpuSpec(megabytes=1024)], monkeypatch)  # the CUDA probe is the real one
    write_sample_clip(recording := tmp_path / "clip.wav", 6)
    command = [sys.executable, "-c", "from tui.cli import main; main()", "analyze", "--json", "--asr", "tiny"]
    result = subprocess.run([*command, recording], capture_output=True, text=True, check=True)
    assert FALLBACK_NOTICE in result.stderr
    assert json.loads(result.stdout)["utterances"]


def test_doctor_reports_the_reason(simulate_gpus):
    simulate_gpus([GpuSpec()], "cublas")
    _, text = checks._check_device()
    assert FALLBACK_NOTICE in text
    assert "cuBLAS 12" in text


async def test_app_shows_the_reason(vault, simulate_gpus):
    simulate_gpus([GpuSpec()], "cublas")
    async with run_app(vault) as pilot:
        await wait_until(pilot, FALLBACK_NOTICE)
        assert pilot.app.status.device == "CPU"


def test_batch_import_with_auto_uses_only_usable_gpus(simulate_gpus):
    simulate_gpus([GpuSpec(), GpuSpec()], "cublas")
    assert list_worker_devices("auto") == ["auto"]
    simulate_gpus([GpuSpec(), GpuSpec(megabytes=1024), GpuSpec()])
    assert list_worker_devices("auto") == ["cuda:0", "cuda:2"]


@pytest.mark.parametrize(
    ("requested", "core_count", "expected_indices"),
    [("auto", 4, [0, 1]), ("cuda", 15, [0, 1, 1]), ("cuda:1", 15, [1] * 4), ("cuda:0", 15, [0])],
)
def test_large_gpu_gets_several_workers(simulate_gpus, monkeypatch, requested, core_count, expected_indices):
    simulate_gpus([GpuSpec(megabytes=12_000), GpuSpec(megabytes=80_000)])
    monkeypatch.setattr("engine.worker.pool.count_model_cores", lambda: core_count)
    assert list_worker_devices(requested) == [f"cuda:{index}" for index in expected_indices]
