"""The language model that rewrites quotations as prose: its source, its store entry and its chat format."""

from pathlib import Path

from msgspec import Struct

from models import hub, store
from models.errors import ModelError, ModelRemedy

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
DEFAULT_ENTRY = "prose-smollm3-3b"
CHAT_FORMAT_FILE = "chat-format.json"


class ChatFormat(Struct, frozen=True):
    """The text that the model's chat template puts around a user message, up to the start of the reply."""

    prefix: str
    suffix: str


def resolve_entry(name: str | None) -> str:
    """Return the store entry of the hub model `name` (None: the default), or a directory's absolute path."""
    return DEFAULT_ENTRY if name in (None, DEFAULT_MODEL) else hub.resolve_entry("prose", name)


def get_model_name(name: str | None) -> str:
    """Return the name that a note records. It omits the path of a directory, which may name the user."""
    entry = resolve_entry(name)
    return Path(entry).name if Path(entry).is_absolute() else name or DEFAULT_MODEL


def is_installed(name: str | None) -> bool:
    try:
        require_model(name)
    except ModelError:
        return False
    return True


def require_model(name: str | None) -> None:
    """Raise ModelError if the model `name` must be downloaded first."""
    if not Path(entry := resolve_entry(name)).is_absolute():
        store.require_entry(entry, ModelRemedy.DOWNLOAD_LANGUAGE_MODEL)


def convert_model(source_directory: Path, target_directory: Path) -> None:
    from models.prose.conversion import convert_model

    convert_model(source_directory, target_directory)


def get_model_directory(name: str | None) -> Path:
    """Return the directory of the converted model. A user's directory is converted on first use."""
    require_model(name)
    if not (source := Path(entry := resolve_entry(name))).is_absolute():
        return store.get_root() / entry
    return store.ensure_entry(
        f"prose-own-{store.compute_fingerprint(source)}", lambda target: convert_model(source, target)
    )
