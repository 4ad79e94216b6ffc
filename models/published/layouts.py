"""Detects the layout of a checkpoint directory or file without loading a network."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from models import hub
from models.errors import ModelError
from models.tasks import TASK_SPECS
from models.text.weights import DEFAULT_ENCODER, Task, Weights

CheckpointLayout = Literal["therapy-tui", "therapybert", "mentalbert", "qlora"]

NATIVE_WEIGHTS_FILE = "weights.safetensors"
MAX_JSON_BYTES = 10**7
REQUIRED_FILES: dict[CheckpointLayout, tuple[str, ...]] = {
    "therapybert": ("model_meta.json", "backbone/config.json", "model.safetensors"),
    "mentalbert": ("cls_head.pt", "inference_config.json", "config.json"),
    "qlora": ("adapter_config.json", "adapter_model.safetensors"),
}


class Checkpoint(NamedTuple):
    layout: CheckpointLayout
    task: Task
    files: dict[str, Path]  # keyed by relative path in the store
    base: str | None  # the encoder, causal model or tokenizer that it needs


class TaggerMetadata(Struct):
    num_labels: int
    id2label: dict[int, str]
    model_name: str | None = None


class AdapterBaseConfig(Struct):
    base_model_name_or_path: str | None = None


def detect_layout(names: Collection[str], source: str) -> CheckpointLayout:
    for layout, required in REQUIRED_FILES.items():
        if required[0] in names:
            if missing := [name for name in required if name not in names]:
                raise ModelError(
                    "{source} lacks {names}. Provide all files, with safetensors weights.",
                    source=source,
                    names=" and ".join(missing),
                )
            return layout
    if "config.json" not in names and sum(name.endswith(".safetensors") for name in names) == 1:
        return "therapy-tui"
    raise ModelError(
        "{source} is in no known layout. Give a file that `models train` wrote, or a checkpoint with "
        "model_meta.json (entities), cls_head.pt (conditions) or adapter_config.json (roles).",
        source=source,
    )


def inspect_checkpoint(path: Path, source: str, base: str | None = None) -> Checkpoint:
    """Return the layout, task and files of the checkpoint at `path`. `base` overrides its configured base."""
    if path.is_file():
        return inspect_native_checkpoint(path, base)
    matches = (
        file for pattern in hub.ALLOWED_FILES["checkpoint"] for file in path.glob(pattern) if file.is_file()
    )
    files = {file.relative_to(path).as_posix(): file for file in sorted(matches)}
    match layout := detect_layout(files, source):
        case "therapybert":
            configured_base = (
                read_json(path / "model_meta.json", TaggerMetadata).model_name
                or "answerdotai/ModernBERT-large"
            )
            has_tokenizer = not base and not files.keys().isdisjoint(hub.VOCABULARY_FILES)
            return Checkpoint(
                layout,
                "entities",
                files,
                None if has_tokenizer else hub.resolve_entry("tokenizer", base or configured_base),
            )
        case "mentalbert":
            return Checkpoint(layout, "conditions", files, None)
        case "qlora":
            configured_base = (
                read_json(path / "adapter_config.json", AdapterBaseConfig).base_model_name_or_path
                or "(unnamed)"
            )
            return Checkpoint(layout, "roles", files, hub.resolve_entry("base", base or configured_base))
    return inspect_native_checkpoint(
        next(file for file in files.values() if file.suffix == ".safetensors"), base
    )


def inspect_native_checkpoint(file: Path, base: str | None) -> Checkpoint:
    metadata = read_weights(file).metadata
    base = base or hub.get_display_name(metadata.base)
    return Checkpoint(
        "therapy-tui",
        metadata.task,
        {NATIVE_WEIGHTS_FILE: file},
        base if base == DEFAULT_ENCODER else hub.resolve_entry("base", base),
    )


def read_weights(file: Path) -> Weights:
    if file.suffix != ".safetensors":
        raise ModelError(
            "{name} is not a .safetensors file. Specify one, or a checkpoint directory.", name=file.name
        )
    try:
        weights = Weights.from_bytes(file.read_bytes())
    except ModelError as error:
        raise error.with_source(file.name) from None
    if weights.metadata.labels != TASK_SPECS[weights.metadata.task].labels:
        raise ModelError(
            "{name} has different labels than this version expects. Train it again.", name=file.name
        )
    return weights


def read_json[T: Struct](file: Path, struct_type: type[T]) -> T:
    if file.stat().st_size > MAX_JSON_BYTES:
        raise ModelError(
            "{name} exceeds the {max_json_megabytes} MB limit for JSON files. Download it again.",
            name=file.name,
            max_json_megabytes=MAX_JSON_BYTES // 10**6,
        )
    try:
        return msgspec.json.decode(file.read_bytes(), type=struct_type)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ModelError(
            "{name} is not usable: {error}. Correct it, or download it again.", name=file.name, error=error
        ) from None
