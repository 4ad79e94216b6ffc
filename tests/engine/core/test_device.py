"""Device selection and recovery from GPU errors, with simulated GPUs."""

import subprocess
import sys
import threading
import time

import pytest

from engine.core import device
from engine.core.device import Device, choose_device, resolve_device
from engine.core.errors import UserError
from engine.core.settings import Settings
from engine.model_management import downloads, text_models
from engine.speech.concurrency import AdaptiveBatcher, configure_cpu, configure_gpu, translate_gpu_error
from engine.speech.scheduler import EncodeDecodeScheduler
from tests.support.simulated_gpu import GpuSpec, simulate_gpus  # noqa: F401

OUT_OF_MEMORY = RuntimeError("CUDA failed with error out of memory")


def test_auto_selects_the_first_usable_gpu(simulate_gpus):
    simulate_gpus([GpuSpec("Old", compute_types=["float32"]), GpuSpec("Big"), GpuSpec("Other")])
    assert resolve_device("auto") == Device("cuda", 1, "Big (cuda:1)")
    assert resolve_device("cuda:2").torch_device == "cuda:2"
    assert resolve_device("cpu").kind == "cpu"
    assert device.list_usable_gpus() == [1, 2]


def test_machine_without_nvidia_driver_uses_the_cpu_without_a_notice(simulate_gpus, monkeypatch):
    simulate_gpus([])
    monkeypatch.setattr(device, "_has_nvidia_driver", lambda: False)
    selected = choose_device("auto")
    assert (selected.kind, selected.fallback_reason) == ("cpu", None)
    with pytest.raises(UserError, match="no GPU 0"):
        choose_device("cuda")


@pytest.mark.parametrize(
    ("cards", "fault", "message"),
    [
        ([GpuSpec()], "driver", "CUDA cannot use it"),
        ([GpuSpec()], "crash", "CUDA cannot use it"),
        ([GpuSpec()], "cublas", "cuBLAS 12"),
        ([GpuSpec(compute_types=["float32"])], None, "neither float16 nor int8"),
        ([], None, "offers no GPU"),
    ],
)
def test_unusable_gpu_makes_auto_fall_back_and_cuda_raise(simulate_gpus, cards, fault, message):
    simulate_gpus(cards, fault)
    selected = choose_device("auto")
    assert selected.kind == "cpu"
    assert message in selected.fallback_reason
    with pytest.raises(UserError, match=message):
        choose_device("cuda")


def test_auto_skips_a_gpu_with_too_little_memory(simulate_gpus):
    simulate_gpus([GpuSpec(megabytes=2048)])
    assert "2048 MB" in resolve_device("auto").fallback_reason
    assert resolve_device("cuda").kind == "cuda"


@pytest.mark.parametrize(
    ("torch_cuda", "gpu", "message"),
    [
        (None, GpuSpec(), "no CUDA support"),
        ("13.2", GpuSpec(driver="550.54.14"), "driver 580"),
        ("13.2", GpuSpec(capability="6.1"), "capability 7.5"),
    ],
)
def test_text_models_use_the_cpu_if_torch_cannot_use_the_gpu(simulate_gpus, torch_cuda, gpu, message):
    simulate_gpus([gpu], torch_cuda=torch_cuda)
    for requested in ("auto", "cuda"):
        selected = choose_device(requested)
        assert (selected.identifier, selected.torch_device) == ("cuda:0", "cpu")
        assert message in selected.fallback_reason
    assert text_models.create_runtime("auto").device == "cpu"
    with pytest.raises(UserError, match=message):
        text_models.create_runtime("cuda")


def test_torch_cuda_version_is_read_without_importing_torch():
    import torch

    script = (
        "import sys; from engine.core import device; "
        f"assert device._read_torch_cuda_version() == {torch.version.cuda!r} and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(("fault", "expected_sizes"), [(None, []), ("cublas", ["whisper-small"])])
def test_downloads_match_the_device_in_use(simulate_gpus, tmp_path, monkeypatch, fault, expected_sizes):
    monkeypatch.setenv("THERAPY_TUI_MODELS", str(tmp_path))
    simulate_gpus([GpuSpec()], fault)
    names = [item.name for item in downloads.list_missing(Settings())]
    assert names == ["text-encoder", *expected_sizes, "whisper-large-v3-turbo"]


@pytest.mark.parametrize(("requested", "message"), [("cuda:1", "no GPU 1"), ("tpu", "no device")])
def test_unknown_device_is_rejected(simulate_gpus, requested, message):
    simulate_gpus([GpuSpec()])
    with pytest.raises(UserError, match=message):
        choose_device(requested)


@pytest.mark.parametrize(("visible", "names"), [("1,0", ["Big", "Small"]), ("GPU-1", ["Big"]), ("", [])])
def test_gpu_order_follows_cuda_visible_devices(simulate_gpus, monkeypatch, visible, names):
    simulate_gpus([GpuSpec("Small"), GpuSpec("Big", megabytes="[N/A]")])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [gpu.name for gpu in device.list_gpus()] == names


def test_batch_size_grows_with_free_memory():
    sizes = [
        plan.worker_count * plan.decoder_batch_size for plan in map(configure_gpu, (0, 5500, 12000, 80000))
    ]
    assert sizes[0] == 1
    assert sizes == sorted(set(sizes))


def test_out_of_memory_halves_the_batch_and_keeps_all_items():
    batch_sizes = []

    def run_batch(batch):
        batch_sizes.append(len(batch))
        if len(batch) > 3:
            raise OUT_OF_MEMORY
        return batch

    batching = AdaptiveBatcher(16)
    assert batching.run(run_batch, list(range(16))) == list(range(16))
    assert batching.run(run_batch, [1, 2, 3]) == [1, 2, 3]
    assert batch_sizes == [16, 8, 4, *[2] * 9, 1]


def test_out_of_memory_at_batch_size_one_is_reported():
    def run_batch(batch):
        raise OUT_OF_MEMORY

    with pytest.raises(RuntimeError) as caught:
        AdaptiveBatcher(4).run(run_batch, [1, 2, 3])
    assert "out of memory. Close other programs" in str(translate_gpu_error(caught.value))


@pytest.mark.parametrize("plan", [configure_cpu(1), configure_cpu(2), configure_cpu(15), configure_gpu(9000)])
def test_scheduler_preserves_order_and_bounds_the_backlog(plan):
    def process_with_delay(batch):
        time.sleep(0.001 * (batch[0] % 3))
        return batch

    scheduler, results = EncodeDecodeScheduler(plan, process_with_delay, process_with_delay), []
    for item in range(300):
        scheduler.submit(item)
        results += scheduler.iter_results()
        assert item - len(results) <= 8 * plan.worker_count * plan.decoder_batch_size
    results += scheduler.iter_results(wait_for_all=True)
    scheduler.close()
    assert results == list(range(300))


def test_scheduler_propagates_an_error_and_stops_its_threads():
    def raise_error(batch):
        raise ValueError

    before = set(threading.enumerate())
    scheduler = EncodeDecodeScheduler(configure_cpu(2), list, raise_error)
    scheduler.submit(1)
    with pytest.raises(ValueError):
        list(scheduler.iter_results(wait_for_all=True))
    for thread in set(threading.enumerate()) - before:
        thread.join(5)
        assert not thread.is_alive()
