"""Resolves user-specified models: a local path, or a hub repository that is downloaded into the store."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from localization import N_
from models import store
from models.errors import ModelError

EntryKind = Literal["checkpoint", "base", "tokenizer", "prose"]

VOCABULARY_FILES = ("tokenizer.json", "vocab.txt", "vocab.json", "tokenizer.model", "sentencepiece.bpe.model")
TOKENIZER_FILES = (
    *VOCABULARY_FILES,
    "added_tokens.json",
    "config.json",
    "merges.txt",
    "special_tokens_map.json",
    "tokenizer_config.json",
)
BASE_MODEL_FILES = (
    *TOKENIZER_FILES,
    "model.safetensors",
    "model-*.safetensors",
    "model.safetensors.index.json",
)
LAYOUT_FILES = (
    "adapter_config.json",
    "backbone/config.json",
    "cls_head.pt",
    "inference_config.json",
    "model_meta.json",
    "recipe.json",
)
# Allowlist for downloads and copies. It excludes code, and pickles that need code execution to load.
ALLOWED_FILES: dict[str, tuple[str, ...]] = {
    "tokenizer": TOKENIZER_FILES,
    "base": BASE_MODEL_FILES,
    "prose": (*BASE_MODEL_FILES, "chat_template.jinja"),
    "checkpoint": (*BASE_MODEL_FILES, *LAYOUT_FILES, "*.safetensors"),
}
REPOSITORY_PATTERN = re.compile(r"(?!.*(--|\.\.|\.safetensors$))\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)


def resolve_entry(entry_kind: EntryKind, name: str) -> str:
    """Return the absolute path of `name` if it exists, or else the store entry for that repository."""
    if name and (path := Path(name).expanduser()).exists():
        return str(path.resolve())
    if not REPOSITORY_PATTERN.fullmatch(name):
        advice = (
            N_("Specify its location with --base")
            if entry_kind in ("base", "tokenizer")
            else N_("Check the path")
        )
        noun = N_("language model") if entry_kind == "prose" else entry_kind
        raise ModelError(
            "The {noun} {name} is neither on this computer nor a hub name (owner/model). {advice}.",
            noun=noun,
            name=name,
            advice=advice,
        )
    return f"{entry_kind}-{name.replace('/', '--')}"


def parse_entry(entry: str) -> tuple[str, str] | None:
    """Return the kind and repository id of a store entry, or None if it is not a hub download."""
    entry_kind, _, encoded_name = entry.partition("-")
    name = encoded_name.replace("--", "/")
    return (entry_kind, name) if entry_kind in ALLOWED_FILES and REPOSITORY_PATTERN.fullmatch(name) else None


def get_display_name(entry: str) -> str:
    """Return the repository id of a hub entry, or else `entry` unchanged."""
    parsed = parse_entry(entry)
    return parsed[1] if parsed else entry


def get_entry_path(entry: str) -> Path:
    return Path(entry) if Path(entry).is_absolute() else store.require_entry(entry)


def find_missing_entries(entries: Iterable[str | None]) -> list[str]:
    store_entries = dict.fromkeys(entry for entry in entries if entry and not Path(entry).is_absolute())
    return [entry for entry in store_entries if not store.has_entry(entry)]
