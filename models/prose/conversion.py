"""Converts an instruction-tuned Transformers model to CTranslate2 int8."""

import re
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
import transformers
from ctranslate2.converters import TransformersConverter
from ctranslate2.specs import common_spec, transformer_spec
from jinja2 import TemplateError
from safetensors import SafetensorError, safe_open

from models.errors import ModelError
from models.prose import CHAT_FORMAT_FILE, ChatFormat

MESSAGE_PLACEHOLDER = "<message>"
# Disables SmolLM3's reasoning, and removes the default system prompt with its date.
SMOLLM3_SYSTEM_MESSAGE = "/no_think /system_override"


def convert_model(source: Path, target: Path) -> None:
    if not any(source.glob("*.safetensors")):
        raise ModelError("{name} has no .safetensors weights. Other formats can run code.", name=source.name)
    try:
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        if config.is_encoder_decoder or not tokenizer.chat_template:
            raise ModelError("The model has no chat template. Name an instruction-tuned decoder model.")
        chat_format = extract_chat_format(config, tokenizer)
        if config.model_type == "smollm3":
            spec = _build_smollm3_spec(source, config, tokenizer)
            spec.validate()
            spec.optimize()  # stores tied embeddings once
            spec.save(str(target))
        else:
            TransformersConverter(str(source)).convert(str(target), quantization="int8", force=True)
    except (KeyError, NotImplementedError, SafetensorError, TemplateError, ValueError) as error:
        reason = re.split(r" \(supported|\n", str(error))[0]
        raise ModelError(
            "CTranslate2 cannot convert the model: {reason}. Name another model.", reason=reason
        ) from None
    tokenizer.backend_tokenizer.save(str(target / "tokenizer.json"))
    (target / CHAT_FORMAT_FILE).write_bytes(msgspec.json.encode(chat_format))


def extract_chat_format(config: Any, tokenizer: Any) -> ChatFormat:
    """Render the chat template once, so that generation needs neither Transformers nor torch."""
    messages = [{"role": "user", "content": MESSAGE_PLACEHOLDER}]
    if config.model_type == "smollm3":
        messages.insert(0, {"role": "system", "content": SMOLLM3_SYSTEM_MESSAGE})
    prefix, suffix = tokenizer.apply_chat_template(
        messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
    ).split(MESSAGE_PLACEHOLDER)
    return ChatFormat(prefix, suffix)


def _build_smollm3_spec(source: Path, config: Any, tokenizer: Any) -> Any:
    """SmolLM3 is Llama without rotary embeddings in some layers. One matrix at a time is unquantized."""
    if config.rope_parameters["rope_type"] != "default" or config.use_sliding_window:
        raise NotImplementedError("SmolLM3 with scaled rotary embeddings or a sliding window is unsupported")
    weights = _WeightReader(source)
    spec = transformer_spec.TransformerDecoderModelSpec.from_config(
        config.num_hidden_layers,
        config.num_attention_heads,
        activation=common_spec.Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=config.rope_parameters["rope_theta"],
        num_heads_kv=config.num_key_value_heads,
    )
    decoder = spec.decoder
    decoder.scale_embeddings = False
    decoder.layer_norm.gamma = weights.read_matrix("model.norm")
    weights.quantize_into(decoder.embeddings, "model.embed_tokens")
    weights.quantize_into(
        decoder.projection, "model.embed_tokens" if config.tie_word_embeddings else "lm_head"
    )
    for index, layer in enumerate(decoder.layer):
        prefix, attention = f"model.layers.{index}", layer.self_attention
        attention.layer_norm.gamma = weights.read_matrix(f"{prefix}.input_layernorm")
        weights.quantize_into(attention.linear[0], *(f"{prefix}.self_attn.{part}_proj" for part in "qkv"))
        weights.quantize_into(attention.linear[1], f"{prefix}.self_attn.o_proj")
        layer.ffn.layer_norm.gamma = weights.read_matrix(f"{prefix}.post_attention_layernorm")
        weights.quantize_into(layer.ffn.linear_0, f"{prefix}.mlp.gate_proj")
        weights.quantize_into(layer.ffn.linear_0_noact, f"{prefix}.mlp.up_proj")
        weights.quantize_into(layer.ffn.linear_1, f"{prefix}.mlp.down_proj")
        if not config.no_rope_layers[index]:  # despite its name, 0 means no rotary embedding
            for name in [name for name in vars(attention) if name.startswith("rotary_")]:
                delattr(attention, name)
    tokens = tokenizer.convert_ids_to_tokens(list(range(config.vocab_size)))
    spec.register_vocabulary([token or f"<extra_id_{index}>" for index, token in enumerate(tokens)])
    spec.config.bos_token = spec.config.eos_token = tokenizer.eos_token  # required; the prompt has neither
    spec.config.unk_token = ""
    spec.config.layer_norm_epsilon = config.rms_norm_eps
    return spec


class _WeightReader:
    """Reopens a file for each tensor: the pages of a mapping that stays open count as resident memory."""

    def __init__(self, directory: Path) -> None:
        self._paths: dict[str, Path] = {}
        for path in directory.glob("model*.safetensors"):
            with safe_open(path, "pt") as file:
                self._paths |= dict.fromkeys(file.keys(), path)

    def read_matrix(self, module: str) -> Any:
        with safe_open(self._paths[f"{module}.weight"], "pt") as file:
            return file.get_tensor(f"{module}.weight").to(torch.float32, copy=True).numpy()

    def quantize_into(self, layer_spec: Any, *modules: str) -> None:
        """Set the weight of `layer_spec` to the concatenated weights of `modules`, in int8."""
        layer_spec.weight = np.concatenate([self.read_matrix(module) for module in modules])
        layer_spec.validate()
        layer_spec.optimize("int8")
