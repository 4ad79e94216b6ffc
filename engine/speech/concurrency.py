"""Thread counts and batch sizes for the available CPU cores or GPU memory."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from engine.core.device import Device, count_model_cores, get_free_megabytes
from engine.core.errors import UserError

MAX_WORKER_COUNT = 4
MAX_CPU_WINDOWS = 12  # decoded at once by all workers; each takes about 70 MB with Whisper small
# Computed from the largest model's shapes in half precision, and rounded up.
RESERVED_MEGABYTES = 3600  # its weights, the text models and CUDA's own
WINDOW_MEGABYTES = 300
MAX_GPU_BATCH_SIZE = 24


@dataclass(frozen=True)
class ConcurrencyConfig:
    worker_count: int  # threads that each encode or decode one batch at a time
    encoder_batch_size: int
    decoder_batch_size: int
    core_count: int = 1
    host_thread_count: int = 1  # for the steps around a GPU batch that run on the CPU, window by window

    @property
    def encoder_thread_count(self) -> int:
        """Size of the shared intra-op pool: the calling worker plus the cores without a worker."""
        return self.core_count - self.worker_count + 1

    @property
    def decoder_thread_count(self) -> int:
        return max(1, self.core_count // (2 * self.worker_count))


def configure_cpu(core_count: int) -> ConcurrencyConfig:
    """Prefer several single-threaded workers to one multi-threaded one: decoding is memory-bound."""
    worker_count = min(core_count, MAX_WORKER_COUNT)
    return ConcurrencyConfig(worker_count, 1, min(6, MAX_CPU_WINDOWS // worker_count), core_count)


def configure_gpu(available_megabytes: int, core_count: int = 1) -> ConcurrencyConfig:
    """Use two workers if memory allows, so that one prepares a batch while the GPU runs the other's."""
    window_count = max(1, (available_megabytes - RESERVED_MEGABYTES) // WINDOW_MEGABYTES)
    worker_count = 2 if window_count >= 8 else 1
    batch_size = min(MAX_GPU_BATCH_SIZE, window_count // worker_count)
    return ConcurrencyConfig(
        worker_count, batch_size, batch_size, worker_count, max(1, core_count // worker_count)
    )


def configure_concurrency(device: Device) -> ConcurrencyConfig:
    return (
        configure_cpu(count_model_cores())
        if device.kind == "cpu"
        else configure_gpu(get_free_megabytes(device), count_model_cores())
    )


def map_in_threads[In, Out](function: Callable[[In], Out], items: list[In], thread_count: int) -> list[Out]:
    if thread_count == 1:
        return list(map(function, items))
    with ThreadPoolExecutor(thread_count) as executor:
        return list(executor.map(function, items))


def translate_gpu_error(error: RuntimeError) -> Exception:
    """Return a user error for a GPU failure, else `error`. CTranslate2's errors differ only in text."""
    if _is_out_of_memory(error):
        return UserError(
            "The GPU is out of memory. Close other programs that use it, take a smaller model, or choose "
            "the processor with `--device cpu` or in the settings."
        )
    if any(word in str(error).lower() for word in ("cuda", "cublas", "cudnn")):
        return UserError(
            "The GPU failed ({error}). Update its driver, or choose the processor with `--device cpu` or in "
            "the settings.",
            error=error,
        )
    return error


def _is_out_of_memory(error: RuntimeError) -> bool:
    return "out of memory" in str(error) or "ALLOC_FAILED" in str(error)


class AdaptiveBatcher:
    """Halves `batch_size` permanently on each out-of-memory error, and retries."""

    def __init__(self, batch_size: int) -> None:
        self.batch_size = batch_size
        self._size_lock = threading.Lock()

    def run[In, Out](self, process_batch: Callable[[list[In]], list[Out]], items: list[In]) -> list[Out]:
        results: list[Out] = []
        while batch := items[len(results) : len(results) + self.batch_size]:
            try:
                results += process_batch(batch)
            except RuntimeError as error:
                if not _is_out_of_memory(error) or len(batch) == 1:
                    raise
                with self._size_lock:
                    self.batch_size = min(self.batch_size, len(batch) // 2)
        return results
