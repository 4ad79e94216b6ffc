"""Trains one task from rows to weights."""

from typing import Any

import torch

from models.tasks import TASK_SPECS
from models.text.encoder import StateCache
from models.text.network import TaskNetwork
from models.text.runtime import Runtime
from models.text.task_spec import Schedule
from models.text.weights import ModelMetadata, Weights
from models.training.loop import CheckpointStore, TrainingLoop
from models.training.progress import TrainingProgressCallback


def train_task(
    metadata: ModelMetadata,
    rows: tuple[list[Any], list[Any]],
    schedule: Schedule,
    *,
    runtime: Runtime,
    cache: StateCache,
    checkpoints: CheckpointStore,
    on_progress: TrainingProgressCallback,
    initial_weights: Weights | None = None,
    **task_options: float,
) -> Weights:
    """Train on `rows` (training and dev split), starting from `initial_weights` if given."""
    torch.manual_seed(schedule.seed)
    spec = TASK_SPECS[metadata.task]
    network = TaskNetwork(metadata, spec.create_head)
    if initial_weights:
        network.load_tensors(initial_weights.tensors)
    training_task = spec.get_training_task_class()(
        network, runtime.create_encoder(metadata, cache), metadata, *spec.prepare_rows(rows), **task_options
    )
    return TrainingLoop(training_task.to(runtime.device), metadata, schedule, checkpoints).run(on_progress)
