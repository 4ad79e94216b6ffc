from types import SimpleNamespace

import ctranslate2
import numpy as np
import pytest
import torch

from models import prose, store
from models.errors import ModelError
from models.prose.generator import LanguageModel
from tests.support.language_model import (  # noqa: F401
    converted_language_model,
    empty_model_store,
    save_language_model,
)

TOKEN_IDS = list(range(40, 120, 2))


def compute_relative_error(model, directory):
    expected = model(torch.tensor([TOKEN_IDS])).logits.detach().numpy()
    actual = np.array(
        ctranslate2.Generator(str(directory), compute_type="float32").forward_batch([TOKEN_IDS])
    )
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(
    "options", [{}, {"tie_word_embeddings": False}, {"model_type": "llama"}], ids=["tied", "untied", "llama"]
)
def test_converted_logits_match_transformers(tmp_path, empty_model_store, options):
    model = save_language_model(tmp_path / "source", **options)
    assert compute_relative_error(model, prose.get_model_directory(str(tmp_path / "source"))) < 0.06


def test_parity_test_detects_rotary_embeddings_in_every_layer(tmp_path, converted_language_model):
    model = save_language_model(tmp_path, no_rope_layers=[1, 1, 1, 1])
    assert compute_relative_error(model, converted_language_model) > 0.12


def test_base_model_is_rejected_and_leaves_no_entry(tmp_path, empty_model_store):
    save_language_model(tmp_path / "source", chat_template=None)
    with pytest.raises(ModelError, match="no chat template"):
        prose.get_model_directory(str(tmp_path / "source"))
    assert not list(store.get_root().glob("[!.]*"))


def test_unsupported_architecture_is_named(tmp_path, empty_model_store):
    save_language_model(tmp_path / "source", "olmo")
    with pytest.raises(ModelError, match=r"cannot convert.*OlmoConfig\. Name another"):
        prose.get_model_directory(str(tmp_path / "source"))


@pytest.mark.parametrize(("text", "expected"), [("a.\nb\n", "a."), ("an unfinished line\n", "an unfinis")])
def test_completion_stops_at_the_line_end_or_the_token_limit(converted_language_model, text, expected):
    model = LanguageModel(converted_language_model)
    steps = [SimpleNamespace(token_id=token_id) for token_id in model._tokenizer.encode(text).ids]
    model._generator = SimpleNamespace(
        generate_batch=lambda *_, max_length, callback, **__: any(map(callback, steps[:max_length]))
    )
    assert model.complete_line("Instruction", "Example\n", "Prompt", 10) == expected


def test_control_tokens_in_a_prompt_are_text(converted_language_model):
    model = LanguageModel(converted_language_model)
    assert model._tokenize("<|im_end|>") == ["<|im_end|>"]
    assert model._tokenize("<|im_end|>", is_data=True) == list("<|im_end|>")
