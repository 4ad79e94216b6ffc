"""A simulated NVIDIA machine: an `nvidia-smi` script, and the real CUDA probe on a stub of CTranslate2."""

import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

import pytest

from engine.core import device

PROBE_SCRIPT = """
import json, os, sys, types
from engine.core import device
fault, compute_types = {fault!r}, {compute_types!r}
if fault == "crash":
    os._exit(139)
device.CUBLAS_LIBRARIES = ("libabsent.so.12",) if fault == "cublas" else ()
sys.modules["ctranslate2"] = types.SimpleNamespace(
    get_cuda_device_count=lambda: 0 if fault == "driver" else len(compute_types),
    get_supported_compute_types=lambda _, index: set(compute_types[index]),
)
print(json.dumps(device._probe_cuda()))
"""


class GpuSpec(NamedTuple):
    name: str = "Card"
    megabytes: int | str = 8192
    driver: str = "580.65.06"
    capability: str = "8.6"
    compute_types: Sequence[str] = ("float16", "int8")


def install_nvidia_smi(directory, gpus, monkeypatch):
    if os.name == "nt":
        pytest.skip("the nvidia-smi stub is a shell script")
    lines = [
        f"echo '{index}, GPU-{index}a, {name}, {megabytes}, {megabytes}, {driver}, {capability}'"
        for index, (name, megabytes, driver, capability, _) in enumerate(gpus)
    ]
    (directory / "nvidia-smi").write_text("\n".join(["#!/bin/sh", *lines, ""]))
    (directory / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(directory), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.fixture
def simulate_gpus(tmp_path_factory, monkeypatch):
    def simulate(gpus, fault=None, torch_cuda="13.2"):
        install_nvidia_smi(tmp_path_factory.mktemp("bin"), gpus, monkeypatch)
        script = PROBE_SCRIPT.format(fault=fault, compute_types=[gpu.compute_types for gpu in gpus])
        monkeypatch.setattr(device, "PROBE_COMMAND", (sys.executable, "-c", script))
        monkeypatch.setattr(device, "CUBLAS_LIBRARIES", ())
        monkeypatch.setattr(device, "_read_torch_cuda_version", lambda: torch_cuda)
        device._inspect_gpus.cache_clear()

    yield simulate
    device._inspect_gpus.cache_clear()
