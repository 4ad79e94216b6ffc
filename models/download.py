"""Downloads and converts models from the hub. With `transfer`, the only code that uses the network."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from models import hub, prose, speaker_model, store, whisper
from models.atomic_files import remove_directory, rename_durably
from models.errors import ModelError
from models.text.weights import DEFAULT_ENCODER, TASKS, load_built_in_weights
from models.transfer import download_files, translate_errors
from models.whisper import ModelSource

ProgressCallback = Callable[[float], None]

SOURCES = {
    speaker_model.ENTRY: speaker_model.SOURCE,
    DEFAULT_ENCODER: ModelSource(
        "sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
        "4328cf26390c98c5e3c738b4460a05b95f4911f5",
        ("config.json", "model.safetensors", "tokenizer.json"),
        1122,
    ),
    **{f"whisper-{name}": source for name, source in whisper.CATALOG.items()},
    prose.DEFAULT_ENTRY: ModelSource(
        prose.DEFAULT_MODEL,
        "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
        (
            "chat_template.jinja",
            "config.json",
            "model-00001-of-00002.safetensors",
            "model-00002-of-00002.safetensors",
            "tokenizer.json",
            "tokenizer_config.json",
        ),
        6168,
    ),
}
DOWNLOAD_PROGRESS_FRACTION = 0.9  # the remainder is conversion


def install_model(name: str, on_progress: ProgressCallback) -> None:
    def build(target: Path) -> None:
        download_directory = store.get_root() / f".{name}.download"  # kept after an interruption, to resume
        user_repository = hub.parse_entry(name)
        # HF_TOKEN authorizes gated repositories. It is sent only for a repository that the user named.
        token = os.environ.get("HF_TOKEN") if user_repository else None
        source = resolve_source(*user_repository, token) if user_repository else SOURCES[name]
        source_directory = download_files(
            source,
            download_directory,
            lambda fraction: on_progress(DOWNLOAD_PROGRESS_FRACTION * fraction),
            token,
        )
        if name.startswith("prose-"):
            prose.convert_model(source_directory, target)
        elif user_repository:
            move_source_files(source, source_directory, target)
        elif name == speaker_model.ENTRY:
            speaker_model.verify_and_move(source_directory, target)
        else:
            (convert_encoder if name == DEFAULT_ENCODER else whisper.convert_model)(source_directory, target)
        remove_directory(download_directory)

    store.ensure_entry(name, build)
    if name == DEFAULT_ENCODER:
        from models.tasks import TASK_SPECS
        from models.text.runtime import ensure_compiled_network, ensure_compiled_trunk

        ensure_compiled_trunk()
        for task in TASKS:
            ensure_compiled_network(load_built_in_weights(task), TASK_SPECS[task].create_head)
    on_progress(1.0)


def resolve_source(entry_kind: str, repo: str, token: str | None) -> ModelSource:
    """Return the allowed files of `repo`, pinned to its current revision."""
    from huggingface_hub import snapshot_download

    from models.published.layouts import detect_layout

    with translate_errors(repo):
        files = snapshot_download(
            repo, allow_patterns=list(hub.ALLOWED_FILES[entry_kind]), token=token, dry_run=True
        )
    # The hub's "*" also matches "/".
    files = [file for file in files if "/" not in file.filename or file.filename in hub.LAYOUT_FILES]
    names = tuple(file.filename for file in files)
    if entry_kind == "checkpoint":
        detect_layout(names, repo)
    elif entry_kind == "prose":
        if not any(name.endswith(".safetensors") for name in names):
            raise ModelError("{repo} has no safetensors weights, and pickle files are not loaded.", repo=repo)
    elif set(names).isdisjoint(hub.VOCABULARY_FILES):
        raise ModelError("{repo} has no tokenizer files. Specify another model with --base.", repo=repo)
    elif entry_kind == "base" and not any(name.endswith(".safetensors") for name in names):
        raise ModelError(
            "{repo} has no safetensors weights, and pickle files are not loaded. Specify another --base.",
            repo=repo,
        )
    return ModelSource(
        repo, files[0].commit_hash, names, sum(file.file_size or 0 for file in files) // 10**6 + 1
    )


def move_source_files(source: ModelSource, source_directory: Path, target: Path) -> None:
    for file in source.files:
        (target / file).parent.mkdir(exist_ok=True)
        rename_durably(source_directory / file, target / file)
    if "tokenizer.json" not in source.files and not set(source.files).isdisjoint(hub.VOCABULARY_FILES):
        from models.text.pretrained import load_tokenizer

        load_tokenizer(target).save(str(target / "tokenizer.json"))


def convert_encoder(source: Path, target: Path) -> None:
    """Convert the encoder to float16, which halves its size on disk and changes no result."""
    from safetensors.numpy import load_file, save_file

    tensors = load_file(source / "model.safetensors")
    float16_tensors = {
        name: tensor.astype("float16") for name, tensor in tensors.items() if tensor.dtype.kind == "f"
    }
    save_file(float16_tensors, target / "model.safetensors", {"format": "pt"})
    for name in ("config.json", "tokenizer.json"):
        shutil.copyfile(source / name, target / name)
