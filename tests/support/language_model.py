"""Tiny random language models with a byte-level tokenizer and a chat template."""

import shutil

import pytest

from models import prose, store

CHAT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}<|im_start|>assistant\n"
)


def save_language_model(directory, model_type="smollm3", chat_template=CHAT_TEMPLATE, **overrides):
    """Save the model in several bfloat16 shards, as the hub has it, and return it in float32."""
    import torch
    import transformers
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({token: index for index, token in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        bos_token="<|im_start|>",
        eos_token="<|im_end|>",
        chat_template=chat_template,
    ).save_pretrained(directory)
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=258,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=4,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.15,
        bos_token_id=256,
        eos_token_id=257,
        pad_token_id=None,
        **overrides,
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(directory, max_shard_size="200KB")
    return model.float().eval()


@pytest.fixture(scope="session")
def converted_language_model(tmp_path_factory):
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("converted")
    save_language_model(source)
    prose.convert_model(source, target)
    return target


@pytest.fixture
def empty_model_store(tmp_path, monkeypatch):
    monkeypatch.setenv("THERAPY_TUI_MODELS", str(tmp_path / "models"))
    store.get_root().mkdir()


@pytest.fixture
def installed_language_model(converted_language_model, empty_model_store):
    """Install the tiny model in the default model's entry."""
    shutil.copytree(converted_language_model, store.get_root() / prose.DEFAULT_ENTRY)
