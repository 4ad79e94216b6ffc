"""Runs a batch of files on several workers."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

from engine.core.device import count_model_cores, list_gpus, list_usable_gpus, uses_gpu
from engine.worker.parent import Worker

# Most of a worker's time on a large GPU is Python code on the CPU, so only more processes fill the card.
WORKER_GPU_MEGABYTES = 18_000  # with the largest batches
WORKER_CORE_COUNT = 3


def list_worker_devices(requested: str) -> list[str]:
    """Return a device for each worker: one worker a GPU, and more where memory and CPU cores allow."""
    if not uses_gpu(requested):
        return [requested]
    # Queried again: the cached inspection can predate other allocations on the GPU.
    free_megabytes = {f"cuda:{index}": gpu.free_megabytes for index, gpu in enumerate(list_gpus())}
    match requested:
        case "auto":
            devices = [f"cuda:{index}" for index in list_usable_gpus()]
        case "cuda" if free_megabytes:
            devices = list(free_megabytes)
        case _:
            devices = [requested]
    return devices + [
        device
        for worker_count in range(2, count_model_cores() // (WORKER_CORE_COUNT * len(devices)) + 1)
        for device in devices
        if free_megabytes.get(device, 0) >= worker_count * WORKER_GPU_MEGABYTES
    ]


def map_on_workers[Item, Result](
    function: Callable[[Worker, str, Item], Result],
    items: Iterable[Item],
    requested_device: str,
    create_worker: Callable[[], Worker] = Worker,
    *,
    lazy: bool = False,
) -> Generator[Result]:
    """Yield `function(worker, device, item)` in the order of `items`. Closing it kills the workers.

    With `lazy`, at most one item per worker is submitted and not yet yielded.
    """
    workers = [(create_worker(), device) for device in list_worker_devices(requested_device)]
    idle_workers: SimpleQueue[tuple[Worker, str]] = SimpleQueue()
    for entry in workers:
        idle_workers.put(entry)

    def run_item(item: Item) -> Result:
        entry = idle_workers.get()
        try:
            return function(*entry, item)
        finally:
            idle_workers.put(entry)

    executor = ThreadPoolExecutor(len(workers))
    futures: deque[Future[Result]] = deque()
    try:
        for item in items:
            futures.append(executor.submit(run_item, item))
            if lazy and len(futures) == len(workers):
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        for worker, _device in workers:
            worker.close()
        executor.shutdown()
