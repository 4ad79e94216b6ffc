"""Loads the language model in the worker."""

import os
from functools import cache
from typing import TYPE_CHECKING

import psutil

from engine.core.device import choose_device, count_model_cores, get_free_megabytes
from engine.core.errors import UserError
from models.prose import get_model_directory

if TYPE_CHECKING:
    from models.prose.generator import LanguageModel

MEMORY_RATIO = 1.3  # of the required memory to the size of the weights


@cache
def load_language_model(name: str | None, requested_device: str) -> "LanguageModel":
    """With the device auto, a GPU that has too little free memory is not used."""
    # Packed weights double the peak memory on Intel CPUs. CTranslate2 reads the variable once.
    os.environ.setdefault("CT2_PACKED_GEMM", "0")
    from models.prose.generator import LanguageModel

    directory, device = get_model_directory(name), choose_device(requested_device)
    required_bytes = MEMORY_RATIO * (directory / "model.bin").stat().st_size
    if device.kind == "cuda" and 0 < get_free_megabytes(device) * 2**20 < required_bytes:
        if requested_device != "auto":
            raise UserError(
                "The language model needs {required_gigabytes:.1f} GB of free GPU memory. Close other "
                "programs, or choose the processor as the device.",
                required_gigabytes=required_bytes / 1e9,
            )
        device = choose_device("cpu")
    if device.kind == "cpu" and psutil.virtual_memory().available < required_bytes:
        raise UserError(
            "The language model needs {required_gigabytes:.1f} GB of free memory. Close other programs and "
            "try again.",
            required_gigabytes=required_bytes / 1e9,
        )
    return LanguageModel(directory, device.kind, device.index, count_model_cores())
