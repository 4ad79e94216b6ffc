"""Runs a training job, from validated rows to a file that `models add` accepts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from models.atomic_files import commit_directory, write_atomically
from models.text.encoder import StateCache, create_state_cache
from models.text.rows import DatasetSplits
from models.text.runtime import Runtime
from models.text.weights import ModelMetadata, Weights
from models.training.config import QloraConfig, TrainingConfig
from models.training.config_resolution import resolve_config
from models.training.loop import CheckpointStore
from models.training.progress import TrainingProgress, TrainingProgressCallback
from models.training.run_checkpoints import RunCheckpointStore, compute_fingerprint, stat_base_files
from models.training.storage import CheckpointFile, DiskStateCache
from models.training.task_training import train_task

RESUME_MESSAGE = "going on from the checkpoint"
MAX_CACHED_TOKENS = 600_000  # 0.9 GB at a width of 768


def train_encoder(
    config: TrainingConfig,
    rows: DatasetSplits,
    initial_weights: Weights | None,
    runtime: Runtime,
    checkpoints: CheckpointStore,
    on_progress: TrainingProgressCallback,
    cache_directory: Path | None = None,
) -> Weights:
    metadata, schedule = resolve_config(config, initial_weights)
    options = {} if config.reversal is None else {"reversal": config.reversal}
    with configure_torch(runtime.thread_count):
        return train_task(
            metadata,
            rows,
            schedule,
            runtime=runtime,
            cache=open_state_cache(metadata, runtime, cache_directory),
            checkpoints=open_run_checkpoints(
                checkpoints, compute_run_id(config, rows, initial_weights), on_progress
            ),
            on_progress=on_progress,
            initial_weights=initial_weights,
            **options,
        )


def train_to_file(
    config: TrainingConfig | QloraConfig,
    rows: DatasetSplits,
    output_path: Path,
    runtime: Runtime,
    on_progress: TrainingProgressCallback,
    initial_weights: Weights | None = None,
    cache_directory: Path | None = None,
) -> dict[str, float]:
    """Train and write `output_path`. Each run has its own checkpoint, so a mistyped option loses none."""
    checkpoint = CheckpointFile(
        output_path.with_name(
            f"{output_path.name}.{compute_run_id(config, rows, initial_weights)[:8]}.checkpoint"
        )
    )
    with TemporaryDirectory(dir=output_path.parent, prefix=f".{output_path.name}."):
        pass  # fail before training if the output directory is not writable
    if isinstance(config, QloraConfig):
        from models.training.qlora_training import QloraTrainingLoop

        training = QloraTrainingLoop(
            config,
            rows,
            runtime.device,
            open_run_checkpoints(checkpoint, compute_run_id(config, rows, None), on_progress),
        )
        with configure_torch(runtime.thread_count):
            metrics = training.run(on_progress)
        with TemporaryDirectory(dir=output_path.parent, prefix=f".{output_path.name}.") as staging_directory:
            training.save_adapter(Path(staging_directory, "adapter"))
            commit_directory(Path(staging_directory, "adapter"), output_path)
    else:
        weights = train_encoder(
            config, rows, initial_weights, runtime, checkpoint, on_progress, cache_directory
        )
        write_atomically(output_path, weights.to_bytes())
        metrics = weights.metadata.metrics
    checkpoint.path.unlink(missing_ok=True)
    return metrics


def compute_run_id(
    config: TrainingConfig | QloraConfig, rows: DatasetSplits, initial_weights: Weights | None
) -> str:
    return compute_fingerprint(
        config, stat_base_files(config.base), rows, initial_weights.digest if initial_weights else None
    )


def open_run_checkpoints(
    checkpoints: CheckpointStore, run_id: str, on_progress: TrainingProgressCallback
) -> CheckpointStore:
    run_checkpoints = RunCheckpointStore(checkpoints, run_id)
    if run_checkpoints.load():
        on_progress(TrainingProgress(RESUME_MESSAGE, 0.0))
    return run_checkpoints


def open_state_cache(metadata: ModelMetadata, runtime: Runtime, directory: Path | None) -> StateCache:
    if directory is None:
        # The states reveal the text, so by default they stay in memory.
        return create_state_cache(MAX_CACHED_TOKENS)
    directory.mkdir(parents=True, exist_ok=True)
    trunk_id = compute_fingerprint(
        metadata.base, stat_base_files(metadata.base), metadata.shared_layers, runtime.device == "cpu"
    )
    return DiskStateCache(directory / f"states-{trunk_id[:12]}.db")


@contextmanager
def configure_torch(thread_count: int) -> Iterator[None]:
    torch.set_num_threads(thread_count or torch.get_num_threads())
    torch.set_flush_denormal(True)  # denormal gradients slow some CPUs tenfold
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
