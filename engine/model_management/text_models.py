"""Adding, selecting, training and evaluating text models.

Callers download the result of `list_downloads_*` before they enable the network guard.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from engine.core.device import choose_device, count_model_cores
from engine.core.errors import UserError
from engine.model_management.downloads import Download
from models import hub, loading, registry, store
from models.download import SOURCES
from models.published.layouts import NATIVE_WEIGHTS_FILE, inspect_checkpoint
from models.registry import BUILT_IN, RegisteredModel
from models.tasks import TASK_SPECS
from models.text.rows import DatasetSplits
from models.text.runtime import Runtime
from models.text.weights import DEFAULT_ENCODER, TASKS, Task, Weights, load_built_in_weights
from models.training.config import QloraConfig, TrainingConfig, load_dataset_splits, read_row_files
from models.training.progress import TrainingProgressCallback

__all__ = ["BUILT_IN", "QloraConfig", "TrainingConfig", "load_dataset_splits", "read_row_files"]


class ModelListEntry(NamedTuple):
    task: str
    name: str
    version: str
    in_use: bool
    source: str


@dataclass(frozen=True)
class TrainingRequest:
    config: TrainingConfig | QloraConfig
    rows: DatasetSplits
    output_path: Path
    initial_weights: Weights | None = None
    cache_directory: Path | None = None


def parse_task(name: str) -> Task:
    if name not in TASKS:
        raise UserError("There is no task {name}. Name one of {names}.", name=name, names=", ".join(TASKS))
    return name


def resolve_base_model(name: str | None) -> str:
    return hub.resolve_entry("base", name) if name and name != DEFAULT_ENCODER else DEFAULT_ENCODER


def list_models() -> list[ModelListEntry]:
    choices = registry.load_selection()
    built_in_entries = [
        ModelListEntry(task, BUILT_IN, load_built_in_weights(task).digest, task not in choices, "")
        for task in TASKS
    ]
    added_entries = [
        ModelListEntry(m.task, m.name, m.digest, choices.get(m.task) == m.name, m.source)
        for m in registry.list_models()
    ]
    return sorted(built_in_entries + added_entries, key=lambda entry: entry.task)


def list_missing_downloads(*entries: str | None) -> list[Download]:
    """Return the `entries` that are not in the store. The size of a user-named repository is unknown: 0."""
    return [
        Download(name, SOURCES[name].megabytes if name in SOURCES else 0)
        for name in hub.find_missing_entries(entries)
    ]


def get_display_name(item: Download) -> str:
    return hub.get_display_name(item.name)


def list_downloads_for_added_models() -> list[Download]:
    return list_missing_downloads(*(model.base for model in registry.list_models()))


def list_downloads_to_add(source: str, base: str | None) -> list[Download]:
    """Call repeatedly until the result is empty: a checkpoint's base is known only after its download."""
    return list_missing_downloads(*registry.find_required_downloads(source, base)) or list_missing_downloads(
        DEFAULT_ENCODER
    )


def add_model(source: str, name: str | None, base: str | None, device: str) -> RegisteredModel:
    return registry.add_model(source, create_runtime(device), name=name, base=base)


def remove_model(name: str) -> RegisteredModel:
    return registry.remove_model(name)


def select_model(task: str | None, name: str) -> dict[Task, str]:
    """Return the new selection per task. The built-in model without `task` applies to all tasks."""
    model = None if name == BUILT_IN else registry.find_model(name)
    tasks = [parse_task(task)] if task else [model.task] if model else TASKS
    for selected_task in tasks:
        registry.select_model(selected_task, model)
    return dict.fromkeys(tasks, model.name if model else BUILT_IN)


def load_initial_weights(task: Task, name: str) -> Weights:
    if name == BUILT_IN:
        return load_built_in_weights(task)
    if Path(name).is_file():
        weights = loading.load_native_weights(Path(name), inspect_checkpoint(Path(name), name).base)
    elif (model := registry.find_model(name)).layout == "therapy-tui":
        weights = loading.load_native_weights(model.directory, model.base)
    else:
        raise UserError("{name} was not made by `models train`, so training cannot go on from it.", name=name)
    if weights.metadata.task == TASK_SPECS[task].initial_task:
        return Weights(replace(weights.metadata, task=task), weights.tensors, weights.digest)
    require_task(name, weights.metadata.task, task)
    return weights


def validate_output_path(output_path: Path, *, is_directory: bool) -> None:
    if output_path.exists():
        raise UserError(
            "{output_path} already exists. Move it away, or choose another --out.", output_path=output_path
        )
    if not output_path.parent.is_dir():
        raise UserError(
            "There is no folder {parent}. Create it, or choose another --out.", parent=output_path.parent
        )
    if not is_directory and output_path.suffix != ".safetensors":
        raise UserError(
            "{output_path} must end in .safetensors. Choose another --out.", output_path=output_path
        )


def train_model(
    request: TrainingRequest, device: str, threads: int | None, on_progress: TrainingProgressCallback
) -> dict[str, float]:
    """Train a model and return its metrics on the dev rows."""
    runtime = create_runtime(device, threads)
    from models.training.runner import train_to_file

    return train_to_file(
        request.config,
        request.rows,
        request.output_path,
        runtime,
        on_progress,
        request.initial_weights,
        request.cache_directory,
    )


def list_downloads_to_evaluate(task: Task, name: str | None) -> list[Download]:
    return list_missing_downloads(DEFAULT_ENCODER, _resolve_model_loader(task, name)[1])


def evaluate_model(
    task: Task, rows: Sequence[Any], name: str | None, device: str, on_progress: Callable[[float], None]
) -> dict[str, float]:
    """Return the metrics of the model `name` (added, built-in or a file), or of the selected model."""
    store.require_entry(DEFAULT_ENCODER)
    return TASK_SPECS[task].evaluate(
        _resolve_model_loader(task, name)[0](create_runtime(device)), rows, on_progress
    )


def _resolve_model_loader(task: Task, name: str | None) -> tuple[Callable[[Runtime], Any], str | None]:
    """Return a function that loads the model, and the name of its base model."""
    if name and name != BUILT_IN and Path(name).exists():
        path = Path(name).resolve()
        layout, model_task, files, base = inspect_checkpoint(path, name)
        require_task(name, model_task, task)
        weights_path = files.get(NATIVE_WEIGHTS_FILE, path)
        # A file that is only evaluated leaves no compiled copy in the store.
        return lambda runtime: loading.load_predictor(layout, weights_path, base, runtime, private=True), base
    model = (
        None if name == BUILT_IN else registry.find_model(name) if name else registry.get_selected_model(task)
    )
    if model is None:
        return lambda runtime: loading.create_predictor(load_built_in_weights(task), runtime), None
    require_task(model.name, model.task, task)
    return model.load, model.base


def require_task(name: str, actual: Task, expected: Task) -> None:
    if actual != expected:
        raise UserError(
            "{name} is a model for {actual}, not {expected}. Name that task, or another model.",
            name=name,
            actual=actual,
            expected=expected,
        )


def create_runtime(device: str, threads: int | None = None) -> Runtime:
    selected = choose_device(device)
    if device != "auto" and not selected.torch_supported:
        raise UserError(
            "Device {device} was requested for a text model. {fallback_reason}",
            device=device,
            fallback_reason=selected.fallback_reason,
        )
    return Runtime(selected.torch_device, thread_count=threads or count_model_cores())
