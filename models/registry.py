"""The registry of user-added models, and the model selected for each task."""

import hashlib
import re
import shutil
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from models import hub, loading, store
from models.atomic_files import write_atomically
from models.errors import ModelError, ModelRemedy
from models.published.layouts import CheckpointLayout, inspect_checkpoint, read_json
from models.text.runtime import Runtime
from models.text.weights import TASKS, Task

BUILT_IN = "built-in"
ENTRY_PREFIX = "added-"
RECORD_FILE = "added.json"
SELECTION_FILE = "in-use.json"


class RegisteredModel(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    name: str
    task: Task
    layout: CheckpointLayout
    source: str  # a hub name or a path
    base: str | None
    digest: str

    @property
    def directory(self) -> Path:
        return store.get_root() / (ENTRY_PREFIX + self.name)

    @property
    def version_label(self) -> str:
        """The model version that is recorded in a session."""
        return f"{self.name} {self.digest}"

    def load(self, runtime: Runtime) -> Any:
        if self.base and Path(self.base).is_absolute() and not Path(self.base).is_dir():
            raise ModelError(
                "The model {name} needs the directory {base}.",
                ModelRemedy.RESTORE_BASE_MODEL,
                task=self.task,
                model=BUILT_IN,
                name=self.name,
                base=self.base,
            )
        return loading.load_predictor(self.layout, self.directory, self.base, runtime)


class ModelSelection(Struct):
    version: Literal[1] = 1
    names: dict[Task, str] = field(default_factory=dict)


def list_models() -> list[RegisteredModel]:
    return [
        read_json(record, RegisteredModel)
        for record in sorted(store.get_root().glob(f"{ENTRY_PREFIX}*/{RECORD_FILE}"))
    ]


def find_model(name: str) -> RegisteredModel:
    """Return the registered model whose name or source is `name`."""
    for model in sorted(list_models(), key=lambda model: model.name != name):
        if name in (model.name, model.source) or Path(name).expanduser().resolve() == Path(model.source):
            return model
    raise ModelError(
        "No model {name} was added. See `therapy-tui models list`, or add it with `models add`.", name=name
    )


def find_required_downloads(source: str, base: str | None = None) -> list[str]:
    """Return the next entries to download: the checkpoint first, then the base that it requires."""
    entry = hub.resolve_entry("checkpoint", source)
    return hub.find_missing_entries([entry]) or hub.find_missing_entries(
        [inspect_checkpoint(hub.get_entry_path(entry), source, base).base]
    )


def add_model(
    source: str, runtime: Runtime, *, name: str | None = None, base: str | None = None
) -> RegisteredModel:
    entry = hub.resolve_entry("checkpoint", source)
    checkpoint = inspect_checkpoint(hub.get_entry_path(entry), source, base)
    name = (
        name
        or re.sub(r"[^\w.-]+", "-", Path(hub.get_display_name(entry)).name.removesuffix(".safetensors"))[:80]
    )
    if not re.fullmatch(r"[\w.-]{1,80}", name) or name == BUILT_IN:
        raise ModelError(
            "{name} cannot be a model's name. Choose letters, digits and hyphens with --name.", name=name
        )
    with store.stage_entry(ENTRY_PREFIX + name) as staging_directory:
        digest = copy_files(checkpoint.files, staging_directory)
        layout, task, _, base_entry = checkpoint
        model = RegisteredModel(
            name=name,
            task=task,
            layout=layout,
            source=hub.get_display_name(entry),
            base=base_entry,
            digest=digest,
        )
        if store.has_entry(ENTRY_PREFIX + name) and find_model(name).digest != digest:
            raise ModelError(
                "Another model is called {name}. Choose a --name, or `models remove` that one.", name=name
            )
        loading.validate_checkpoint(task, layout, staging_directory, base_entry, runtime, source)
        (staging_directory / RECORD_FILE).write_bytes(msgspec.json.encode(model))
    if hub.parse_entry(entry):
        store.remove_entry(entry)
    return model


def copy_files(files: dict[str, Path], directory: Path) -> str:
    """Copy `files` into `directory` and return a digest of their contents."""
    digest = hashlib.sha256()
    for name, file in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        with shutil.copyfile(file, directory / name).open("rb") as copied:
            hashlib.file_digest(copied, lambda: digest)
    return digest.hexdigest()[:12]


def remove_model(name: str) -> RegisteredModel:
    """Remove the model. If it was selected, its task reverts to the built-in model."""
    model = find_model(name)
    if load_selection().get(model.task) == model.name:
        select_model(model.task, None)
    for compiled in store.get_root().glob(f"compiled*-{model.digest}"):
        store.remove_entry(compiled.name)
    store.remove_entry(ENTRY_PREFIX + model.name)
    if (
        model.base
        and hub.parse_entry(model.base)
        and all(other.base != model.base for other in list_models())
    ):
        store.remove_entry(model.base)
    return model


def load_selection() -> dict[Task, str]:
    file = store.get_root() / SELECTION_FILE
    return read_json(file, ModelSelection).names if file.exists() else {}


def get_selected_model(task: Task) -> RegisteredModel | None:
    name = load_selection().get(task)
    return find_model(name) if name else None


def select_model(task: Task, model: RegisteredModel | None) -> None:
    if model and model.task != task:
        raise ModelError(
            "{name} is a model for {task}, not {expected}. See `therapy-tui models list`.",
            name=model.name,
            task=model.task,
            expected=task,
        )
    with store.lock_entry(SELECTION_FILE):
        names = load_selection() | {task: model.name if model else ""}
        content = msgspec.json.encode(ModelSelection(names={t: names[t] for t in TASKS if names.get(t)}))
        write_atomically(store.get_root() / SELECTION_FILE, content)
