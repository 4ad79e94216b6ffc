"""The catalog of Whisper models, and the converted directories that the transcriber loads."""

from dataclasses import dataclass
from pathlib import Path

from models import store
from models.errors import ModelError, ModelRemedy
from models.whisper import layout

SOURCE_FILES = (
    "added_tokens.json",
    "config.json",
    "generation_config.json",
    "merges.txt",
    "model.safetensors",
    "normalizer.json",
    "preprocessor_config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.json",
)


@dataclass(frozen=True)
class ModelSource:
    repo: str
    revision: str
    files: tuple[str, ...]
    megabytes: int


CATALOG = {
    name: ModelSource(f"openai/whisper-{name}", revision, SOURCE_FILES, megabytes)
    for name, revision, megabytes in [
        ("tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af", 156),
        ("base", "e37978b90ca9030d5170a5c07aadb050351a65bb", 295),
        ("small", "973afd24965f72e36ca33b3055d56a652f456b4d", 972),
        ("medium", "abdf7c39ab9d0397620ccaea8974cc764cd0953e", 3060),
        ("large-v3-turbo", "41f01f3fe87f28c78e2fbf8b568835947dd65ed9", 1623),
    ]
}


def get_default_model(cuda: bool, language: str | None) -> str:
    """Return the default size. Only in English does small nearly match turbo, at a third of the cost."""
    return "small" if not cuda and language in ("en", None) else "large-v3-turbo"


def get_default_models(cuda: bool) -> tuple[str, ...]:
    return tuple(dict.fromkeys(get_default_model(cuda, language) for language in ("en", "de")))


def get_model_version(name_or_path: str) -> str:
    """Return the model version that is recorded in a session."""
    source = CATALOG.get(name_or_path)
    return (
        f"whisper-{name_or_path}@{source.revision[:7]}" if source else get_model_directory(name_or_path).name
    )


def convert_model(source_directory: Path, target_directory: Path) -> None:
    """Convert a Whisper model in Transformers or CTranslate2 format into `target_directory`."""
    from models.whisper.conversion import convert

    convert(Path(source_directory), Path(target_directory))


def get_model_directory(name_or_path: str) -> Path:
    """Return the directory of the converted model. A user's own model is converted on first use."""
    if name_or_path in CATALOG:
        return store.require_entry(
            f"whisper-{name_or_path}", ModelRemedy.DOWNLOAD_SPEECH_MODEL, model=name_or_path
        )
    source = Path(name_or_path).expanduser()
    if (source / layout.LAYOUT_FILE).is_file():
        return source
    if not all((source / name).is_file() for name in ("config.json", "tokenizer.json")):
        raise ModelError(
            "{name_or_path} is not a Whisper model. Name one of {names}, or a directory with the weights, "
            "config.json and tokenizer.json.",
            name_or_path=name_or_path,
            names=", ".join(CATALOG),
        )
    name = f"whisper-own-{store.compute_fingerprint(source)}"
    return store.ensure_entry(name, lambda staging_directory: convert_model(source, staging_directory))
