"""Splits a pretrained encoder into a frozen trunk, which all tasks share, and a tower for each task."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModel

from models import hub
from models.errors import ModelError
from models.text.pretrained import load_model

SPLITTABLE_MODEL_TYPES = ("bert", "roberta", "xlm-roberta")


def load_base_model(base: str) -> Any:
    try:
        return load_model(
            AutoModel, hub.get_entry_path(base), optional_modules=["pooler"], dtype=torch.float32
        )
    except (OSError, ValueError) as error:
        raise ModelError("{base} is not a usable encoder: {error}", base=base, error=error) from None


class LayerStack(nn.Module):
    def __init__(self, layers: nn.ModuleList) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        bias = (mask[:, None, None, :] - 1) * 1e4
        for layer in self.layers:
            states = layer(states, bias)
        return states


class FullModelTower(nn.Module):
    """Wraps a model of any architecture as a tower. Only its word embeddings are shared."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        model.set_input_embeddings(None)
        self.model = model

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self.model(inputs_embeds=vectors, attention_mask=mask.long()).last_hidden_state
        return states


class LowerLayers(nn.Module):
    def __init__(self, model: Any, layer_count: int) -> None:
        super().__init__()
        self.embeddings = model.embeddings
        self.embeddings.word_embeddings = None
        self.layers = LayerStack(model.encoder.layer[:layer_count])
        self.first_position = getattr(self.embeddings, "padding_idx", -1) + 1

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        positions = mask.cumsum(1).long() + (self.first_position - 1)
        embedded = self.embeddings(
            inputs_embeds=vectors, position_ids=positions, token_type_ids=torch.zeros_like(positions)
        )
        states: Tensor = self.layers(embedded, mask)
        return states


class Trunk(nn.Module):
    def __init__(self, base: str, shared_layers: int) -> None:
        super().__init__()
        model = load_base_model(base)
        self.word_embeddings = model.get_input_embeddings()
        self.lower_layers = LowerLayers(model, shared_layers) if shared_layers else None

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        vectors: Tensor = self.word_embeddings(ids)
        return self.lower_layers(vectors, mask) if self.lower_layers else vectors


def create_tower(base: str, shared_layers: int) -> nn.Module:
    model = load_base_model(base)
    return LayerStack(model.encoder.layer[shared_layers:]) if shared_layers else FullModelTower(model)
