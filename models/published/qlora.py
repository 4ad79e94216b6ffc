"""A 4-bit causal model with a LoRA adapter that classifies therapist (0) and patient (1)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
import numpy as np
import torch
from msgspec import Struct, field
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import load_file
from torch import Tensor
from transformers import AutoModelForSequenceClassification, BitsAndBytesConfig

from models.errors import ModelError
from models.published.layouts import read_json
from models.published.qlora_prompt import PromptBuilder, PromptConfig
from models.text.encoder import Window, batch_by_length, pad_batch
from models.text.pretrained import load_model, load_tokenizer

BATCH_TOKENS = 4096


class AdapterConfig(Struct):
    """The architecture fields of adapter_config.json. Other fields can make peft import modules."""

    peft_type: Literal["LORA"]
    r: int
    lora_alpha: float
    target_modules: list[str] | str
    modules_to_save: list[str] | None = None
    layers_to_transform: list[int] | int | None = None
    rank_pattern: dict[str, int] = field(default_factory=dict)
    alpha_pattern: dict[str, float] = field(default_factory=dict)
    bias: Literal["none", "all", "lora_only"] = "none"
    use_rslora: bool = False
    use_dora: bool = False


def load_quantized_model(base: Path, device: str) -> Any:
    dtype = torch.float32 if device == "cpu" else torch.float16  # float16 is slow on most CPUs
    quantization_config = BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=dtype,
    )
    model = load_model(
        AutoModelForSequenceClassification,
        base,
        optional_modules=["score"],
        id2label={0: "T", 1: "P"},
        label2id={"T": 0, "P": 1},
        quantization_config=quantization_config,
        device_map={"": device},
        dtype=dtype,
    )
    config = model.config.get_text_config()
    config.pad_token_id, config.use_cache = int(np.ravel(config.eos_token_id or 0)[0]), False
    return model


class CausalRolePredictor:
    def __init__(self, model: Any, prompt_builder: PromptBuilder) -> None:
        self.model, self.prompt_builder = model, prompt_builder

    @classmethod
    def load(cls, directory: Path, base: Path, device: str) -> Self:
        adapter = msgspec.structs.asdict(read_json(directory / "adapter_config.json", AdapterConfig))
        model = get_peft_model(load_quantized_model(base, device), LoraConfig(task_type="SEQ_CLS", **adapter))
        tensors = load_file(directory / "adapter_model.safetensors")
        if missing := sorted(get_adapter_tensors(model).keys() - tensors.keys()):
            raise ModelError(
                "adapter_model.safetensors lacks {missing}. Specify its base with --base.", missing=missing[0]
            )
        set_peft_model_state_dict(model, tensors)
        recipe = (
            read_json(directory / "recipe.json", PromptConfig)
            if (directory / "recipe.json").exists()
            else PromptConfig()
        )
        return cls(model.eval(), PromptBuilder(load_tokenizer(base), recipe))

    def predict_patient_probabilities(self, texts: Sequence[str]) -> list[float]:
        return self.predict_from_prompts(
            [self.prompt_builder.build_prompts(texts, index) for index in range(len(texts))]
        )

    @torch.no_grad()
    def predict_from_prompts(self, utterances: Sequence[list[list[int]]]) -> list[float]:
        """Return each utterance's patient probability, averaged over its prompts."""
        probabilities: dict[Window, float] = {}
        for batch in batch_by_length([tuple(ids) for prompts in utterances for ids in prompts], BATCH_TOKENS):
            probabilities.update(
                zip(batch, self.compute_logits(batch).softmax(1)[:, 1].tolist(), strict=True)
            )
        return [float(np.mean([probabilities[tuple(ids)] for ids in prompts])) for prompts in utterances]

    def compute_logits(self, prompts: Sequence[Sequence[int]]) -> Tensor:
        device = self.model.device
        ids, mask = (torch.from_numpy(array).long().to(device) for array in pad_batch(prompts, np.int64))
        ids[mask == 0] = self.model.config.get_text_config().pad_token_id
        with torch.autocast("cuda", torch.float16, enabled=device.type == "cuda"):
            logits: Tensor = self.model(input_ids=ids, attention_mask=mask).logits
        return logits.float()


def get_adapter_tensors(model: Any) -> dict[str, Tensor]:
    tensors = get_peft_model_state_dict(model, save_embedding_layers=False)  # "auto" queries the hub
    return {name: tensor.detach().cpu().clone() for name, tensor in tensors.items()}
