"""MentalBERT DANN's layout: a BERT whose pooler output feeds one linear layer."""

import pickle
from collections.abc import Sequence
from pathlib import Path

import torch
from msgspec import Struct
from torch import Tensor, nn
from transformers import AutoModel

from models.conditions.predictions import (
    CONDITION_LABELS,
    CONFIDENCE_THRESHOLD,
    ConditionPrediction,
    predict_conditions,
)
from models.errors import ModelError
from models.published.layouts import read_json
from models.published.windows import WindowedEncoder
from models.text.activations import softmax
from models.text.pretrained import load_model, load_tokenizer, validate_vocabulary_size
from models.text.weights import Array

WINDOW_TOKENS = 128
NORMAL_INDEX = CONDITION_LABELS.index("Normal")


class InferenceConfig(Struct):
    n_classes: int


def load_head(file: Path, width: int) -> nn.Linear:
    try:
        state = torch.load(file, "cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise ModelError(
            "{name} holds more than tensors, so it is not opened. Save only the state `linear` in it.",
            name=file.name,
        ) from None
    head = nn.Linear(width, len(CONDITION_LABELS))
    head.load_state_dict(state["linear"])
    return head


class MentalBert:
    """The pickled label encoder is not loaded: it sorts its classes, as `CONDITION_LABELS` does."""

    def __init__(self, directory: Path, device: str) -> None:
        if read_json(directory / "inference_config.json", InferenceConfig).n_classes != len(CONDITION_LABELS):
            raise ModelError(
                "inference_config.json must give these {count} classes: {names}.",
                count=len(CONDITION_LABELS),
                names=", ".join(CONDITION_LABELS),
            )
        self.bert = load_model(AutoModel, directory, dtype=torch.float32).requires_grad_(False).to(device)
        self.head = (
            load_head(directory / "cls_head.pt", self.bert.config.hidden_size)
            .requires_grad_(False)
            .to(device)
        )
        tokenizer = load_tokenizer(directory)
        validate_vocabulary_size(tokenizer, self.bert)
        window_tokens = min(WINDOW_TOKENS, self.bert.config.max_position_embeddings)
        self.windowed_encoder = WindowedEncoder(tokenizer, self._compute_logits, window_tokens, device)

    def classify(self, texts: Sequence[str]) -> list[ConditionPrediction]:
        return predict_conditions(texts, self._predict_probabilities, CONFIDENCE_THRESHOLD)

    def _compute_logits(self, ids: Tensor, mask: Tensor) -> Tensor:
        logits: Tensor = self.head(self.bert(input_ids=ids, attention_mask=mask).pooler_output)
        return logits

    def _predict_probabilities(self, texts: Sequence[str]) -> list[Array]:
        # Use the least normal window: averaging would mask a single risk sentence in a long turn.
        windows = (
            [softmax(window_output.output) for window_output in window_outputs]
            for window_outputs in self.windowed_encoder.encode(texts)
        )
        return [
            min(text_windows, key=lambda probabilities: probabilities[NORMAL_INDEX])
            for text_windows in windows
        ]
