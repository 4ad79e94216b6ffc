"""Selection of the CPU or GPU that runs the models."""

import ctypes
import importlib.util
import os
import re
import runpy
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
import psutil

from engine.core.errors import UserError
from engine.core.messages import UserMessage, decode_message, encode_message
from localization import N_

CUBLAS_LIBRARIES = (
    ("cublasLt64_12.dll", "cublas64_12.dll") if os.name == "nt" else ("libcublasLt.so.12", "libcublas.so.12")
)
MIN_GPU_MEGABYTES = 3800  # a 4 GB GPU: the default Whisper model, the text models and the CUDA context
# By CUDA major version of the torch build: minimum driver version and compute capability.
TORCH_REQUIREMENTS = {12: (525, 7.0), 13: (580, 7.5)}
WSL_DRIVER_PATH = Path("/usr/lib/wsl/lib/libcuda.so.1")
PROBE_COMMAND = (sys.executable, "-P", "-m", "engine.core.device")
DRIVER_ERROR_MESSAGE = N_("An NVIDIA GPU is present, but CUDA cannot use it. Install a current driver")
NO_GPU_MESSAGE = N_("The NVIDIA driver offers no GPU. If there is one, restart or install a current driver")


@dataclass(frozen=True)
class Device:
    kind: Literal["cpu", "cuda"]
    index: int = 0
    description: str = "CPU"
    fallback_reason: str | None = None  # why an NVIDIA GPU is not used for some or all models
    torch_supported: bool = True

    @property
    def identifier(self) -> str:
        return "cpu" if self.kind == "cpu" else f"cuda:{self.index}"

    @property
    def torch_device(self) -> str:
        return self.identifier if self.torch_supported else "cpu"


@dataclass(frozen=True)
class Gpu:
    name: str
    free_megabytes: int
    total_megabytes: int = 0  # 0 in this and the following fields: not reported
    driver_version: int = 0
    compute_capability: float = 0.0


def count_model_cores() -> int:
    """Return the number of CPU cores for the models. With more than four, one is reserved for the app."""
    if sys.platform == "linux":
        allowed_count = len(os.sched_getaffinity(0))
    else:
        allowed_count = os.cpu_count() or 1
    usable_count: int = min(allowed_count, psutil.cpu_count(logical=False) or allowed_count)
    return usable_count - 1 if usable_count > 4 and usable_count == allowed_count else usable_count


def list_gpus() -> list[Gpu]:
    """Return the visible NVIDIA GPUs in CUDA's order. Loads no CUDA library."""
    visible_devices = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible_devices in ("", "-1"):
        return []
    fields = "index,uuid,name,memory.free,memory.total,driver_version,compute_cap"
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits"]
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=30, stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        return []
    except subprocess.TimeoutExpired:
        raise UserError(
            "The NVIDIA driver does not answer. Restart the computer, or choose the processor with "
            "`--device cpu` or in the settings."
        ) from None
    rows = [line.split(", ") for line in result.stdout.splitlines()] if result.returncode == 0 else []
    if visible_devices is not None:
        visible_names = [name.strip() for name in visible_devices.split(",")]
        rows = [row for name in visible_names for row in rows if _matches_gpu(name, row)]
    numeric_rows = ([_parse_number(value) for value in row[3:]] for row in rows)
    return [
        Gpu(row[2], int(free_megabytes), int(total_megabytes), int(driver), capability)
        for row, (free_megabytes, total_megabytes, driver, capability) in zip(rows, numeric_rows, strict=True)
    ]


def _parse_number(value: str) -> float:
    """Return the leading number, or 0 for values such as `[N/A]`."""
    return float(match[0]) if (match := re.match(r"\d+(\.\d+)?", value)) else 0.0


def _matches_gpu(name: str, row: list[str]) -> bool:
    return name == row[0] or (name.startswith("GPU-") and row[1].startswith(name))


def choose_device(requested: str) -> Device:
    """Call `resolve_device`, and load cuBLAS into this process if the result is a GPU."""
    device = resolve_device(requested)
    if device.kind == "cuda":
        _load_cublas()
    return device


def resolve_device(requested: str) -> Device:
    """`requested` is auto, cpu, cuda or cuda:N. Only auto falls back to the CPU. Loads no CUDA library."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d{1,3})?", requested):
        raise UserError(
            "There is no device {requested!r}. Use auto, cpu, cuda or cuda:N.", requested=requested
        )
    if requested == "cpu":
        return _build_cpu_device(None)
    gpus, error_messages = _inspect_gpus()
    if requested == "auto":
        if indices := list_usable_gpus():
            return _build_gpu_device(indices[0], gpus)
        return _build_cpu_device(_get_auto_skip_reason(0) if error_messages else None)
    index = int(requested.partition(":")[2] or 0)
    if index >= len(error_messages):
        raise UserError(
            "There is no GPU {index}: CUDA finds {count}. Check the number and the driver, or choose the "
            "processor with `--device cpu` or in the settings.",
            index=index,
            count=len(error_messages),
        )
    if error_messages[index]:
        raise UserError(
            "{reason}, or choose the processor with `--device cpu` or in the settings.",
            reason=error_messages[index],
        )
    return _build_gpu_device(index, gpus)


def list_usable_gpus() -> list[int]:
    """Return the indices of the GPUs that `auto` may use."""
    return [index for index in range(len(_inspect_gpus()[1])) if not _get_auto_skip_reason(index)]


def uses_gpu(requested: str) -> bool:
    """Return True if Whisper would run on a GPU for the device `requested`. Never raises."""
    return bool(list_usable_gpus()) if requested == "auto" else requested.startswith("cuda")


def get_free_megabytes(device: Device) -> int:
    """Return the free memory of `device`, or 0 if the driver does not report it."""
    gpus = list_gpus()
    return gpus[device.index].free_megabytes if device.index < len(gpus) else 0


def _build_cpu_device(error_message: str | None) -> Device:
    return Device(
        "cpu",
        0,
        N_("CPU, {count} cores", count=count_model_cores()),
        error_message and N_("The models run on the CPU. {error_message}.", error_message=error_message),
    )


def _build_gpu_device(index: int, gpus: list[Gpu]) -> Device:
    gpu = gpus[index] if index < len(gpus) else Gpu("GPU", 0)
    error_message = _get_torch_incompatibility(gpu)
    reason = error_message and N_(
        "Whisper runs on the GPU and the text models on the CPU. {error_message}.",
        error_message=error_message,
    )
    return Device("cuda", index, f"{gpu.name} (cuda:{index})", reason, torch_supported=not error_message)


def _get_auto_skip_reason(index: int) -> str | None:
    """Return why `auto` skips GPU `index`, or None. A small GPU can still be requested explicitly."""
    gpus, error_messages = _inspect_gpus()
    total_megabytes = gpus[index].total_megabytes if index < len(gpus) else 0
    if not error_messages[index] and 0 < total_megabytes < MIN_GPU_MEGABYTES:
        return N_(
            "The GPU has {total_megabytes} MB of memory, and the default models need {min_gpu_megabytes} MB",
            total_megabytes=total_megabytes,
            min_gpu_megabytes=MIN_GPU_MEGABYTES,
        )
    return error_messages[index]


def _get_torch_incompatibility(gpu: Gpu) -> str | None:
    cuda_version = _read_torch_cuda_version()
    if cuda_version is None:
        return N_("The installed torch has no CUDA support. Install a CUDA build from pytorch.org")
    driver_version, capability = TORCH_REQUIREMENTS[12 if cuda_version.startswith("12.") else 13]
    if 0 < gpu.compute_capability < capability:
        return N_(
            "torch needs compute capability {capability}, and the GPU has {compute_capability}",
            capability=capability,
            compute_capability=gpu.compute_capability,
        )
    if 0 < gpu.driver_version < driver_version:
        return N_(
            "torch needs NVIDIA driver {driver_version} or later, and {installed_version} is installed",
            driver_version=driver_version,
            installed_version=gpu.driver_version,
        )
    return None


def _read_torch_cuda_version() -> str | None:
    """Return `torch.version.cuda` without importing torch, which takes seconds."""
    spec = importlib.util.find_spec("torch")
    if not spec or not spec.origin:
        return None
    version: str | None = runpy.run_path(str(Path(spec.origin).with_name("version.py")))["cuda"]
    return version


@cache
def _inspect_gpus() -> tuple[list[Gpu], list[str | None]]:
    """Return the GPUs from nvidia-smi and, per CUDA index, why Whisper cannot run there or None.

    CUDA is probed in a child process: the app loads no model library, and a faulty driver can crash or hang.
    """
    # nvidia-smi orders GPUs by PCI bus; CUDA's default order is by speed.
    os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    try:
        gpus = list_gpus()
    except UserError:
        return [], [N_("The NVIDIA driver does not answer. Restart the computer")]
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not (gpus or _has_nvidia_driver()):
        return [], []
    try:
        output = subprocess.check_output(
            PROBE_COMMAND, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=120
        )
    except subprocess.SubprocessError:
        return gpus, [DRIVER_ERROR_MESSAGE] * max(len(gpus), 1)
    reasons = msgspec.json.decode(output, type=list[UserMessage | None], dec_hook=decode_message)
    return gpus, [*reasons] or [DRIVER_ERROR_MESSAGE if gpus else NO_GPU_MESSAGE] * max(len(gpus), 1)


def _has_nvidia_driver() -> bool:
    """Return True if a driver is installed, even a faulty one for which nvidia-smi lists no GPU."""
    return (
        bool(shutil.which("nvidia-smi")) or WSL_DRIVER_PATH.exists() or any(Path("/dev").glob("nvidia[0-9]*"))
    )


def _probe_cuda() -> list[str | None]:
    import ctranslate2

    device_count = ctranslate2.get_cuda_device_count()
    try:
        _load_cublas()
    except OSError:
        return [
            N_(
                "The GPU needs cuBLAS 12 ({library}). Install nvidia-cublas-cu12",
                library=CUBLAS_LIBRARIES[-1],
            )
        ] * device_count
    return [
        None
        if {"float16", "int8"} & ctranslate2.get_supported_compute_types("cuda", index)
        else N_("The GPU supports neither float16 nor int8. Use a newer GPU")
        for index in range(device_count)
    ]


def _load_cublas() -> None:
    """Preload cuBLAS 12: CTranslate2 loads it by name, and pip installs it outside the loader's path."""
    package = importlib.util.find_spec("nvidia")
    roots = [Path(root) for root in package.submodule_search_locations or ()] if package else []
    for name in CUBLAS_LIBRARIES:
        library_paths = [path for root in roots for path in root.glob(f"cublas/*/{name}")]
        ctypes.CDLL(str(library_paths[0]) if library_paths else name, ctypes.RTLD_GLOBAL)


if __name__ == "__main__":
    print(msgspec.json.encode(_probe_cuda(), enc_hook=encode_message).decode())
