"""Loads Transformers checkpoints: local safetensors only, and no code from the checkpoint."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from transformers import AutoTokenizer
from transformers.utils import logging

from models import hub
from models.errors import ModelError

LOCAL_ONLY_OPTIONS = {"local_files_only": True, "trust_remote_code": False}


def load_model(
    model_class: Any, directory: Path, *, optional_modules: Collection[str] = (), **options: Any
) -> Any:
    """Load a model. Reject missing tensors, which would be random, except in `optional_modules`."""
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    model, loading_info = model_class.from_pretrained(
        directory,
        use_safetensors=True,
        attn_implementation="eager",
        output_loading_info=True,
        **LOCAL_ONLY_OPTIONS,
        **options,
    )
    if missing := sorted(
        key for key in loading_info["missing_keys"] if key.split(".")[0] not in optional_modules
    ):
        raise ModelError(
            "The weights in {directory} lack {missing}. Provide the complete checkpoint.",
            directory=directory,
            missing=missing[0],
        )
    return model


def load_tokenizer(directory: Path) -> Tokenizer:
    if not any((directory / name).is_file() for name in hub.VOCABULARY_FILES):
        raise ModelError(
            "{directory} has no tokenizer files. Save the model's tokenizer there.", directory=directory
        )
    if (directory / "tokenizer.json").is_file():
        tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
    else:
        tokenizer = AutoTokenizer.from_pretrained(directory, **LOCAL_ONLY_OPTIONS).backend_tokenizer
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # a typed "[SEP]" is text
    return tokenizer


def validate_vocabulary_size(tokenizer: Tokenizer, model: Any) -> None:
    if tokenizer.get_vocab_size() > model.get_input_embeddings().num_embeddings:
        raise ModelError(
            "The tokenizer's vocabulary is larger than the model's. Specify the matching one with --base."
        )
