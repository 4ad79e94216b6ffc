"""One task's network: its tower, with a LoRA adapter, and its head."""

from collections.abc import Callable

import numpy as np
import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from transformers import AutoConfig

from models import hub
from models.errors import ModelError
from models.text import backbone
from models.text.weights import Array, HeadFactory, ModelMetadata, Weights

FEATURE_WIDTH = 256


def create_projection(width: int) -> nn.Sequential:
    return nn.Sequential(nn.Dropout(0.2), nn.Linear(width, FEATURE_WIDTH))


class TaskNetwork(nn.Module):
    """Maps the trunk's states to the head's outputs for each token."""

    def __init__(self, metadata: ModelMetadata, create_head: HeadFactory) -> None:
        super().__init__()
        config = AutoConfig.from_pretrained(hub.get_entry_path(metadata.base), trust_remote_code=False)
        self.width: int = getattr(config, "embedding_size", config.hidden_size)  # narrower in ALBERT, ELECTRA
        self.from_trunk = create_projection(self.width)
        self.head: nn.Module = create_head(FEATURE_WIDTH, metadata.labels)
        self.tower = (
            None
            if metadata.tuning == "none"
            else backbone.create_tower(metadata.base, metadata.shared_layers)
        )
        self.is_tower_trainable = self.tower is not None
        self.needs_tower = not metadata.shared_layers  # the trunk then outputs only word embeddings
        if self.tower is not None:
            self.from_tower = create_projection(config.hidden_size)
            for parameter in self.from_tower.parameters():
                nn.init.zeros_(parameter)  # unfreezing then starts from the trained head's output
        if self.tower is not None and metadata.tuning == "lora":
            linear_names = [
                name for name, submodule in self.tower.named_modules() if isinstance(submodule, nn.Linear)
            ]
            adapter = LoraConfig(r=metadata.rank, lora_alpha=2 * metadata.rank, target_modules=linear_names)
            inject_adapter_in_model(adapter, self.tower)

    def compute_features(self, states: Tensor, mask: Tensor) -> Tensor:
        features: Tensor = self.from_trunk(states)
        if self.tower is not None and (self.is_tower_trainable or self.needs_tower):
            with torch.set_grad_enabled(self.is_tower_trainable and torch.is_grad_enabled()):
                tower_states = self.tower(states, mask)
            features = features + self.from_tower(tower_states)
        return features

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.compute_features(states, mask), mask)
        return outputs

    def get_trainable_tensors(self) -> dict[str, Array]:
        return {
            name: parameter.detach().cpu().numpy().astype(np.float16)
            for name, parameter in self.named_parameters()
            if parameter.requires_grad
        }

    def load_tensors(self, tensors: dict[str, Array]) -> None:
        self.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()}, strict=False)


def create_inference_network(weights: Weights, create_head: HeadFactory) -> TaskNetwork:
    network = TaskNetwork(weights.metadata, create_head)
    if missing := sorted(network.get_trainable_tensors().keys() - weights.tensors.keys()):
        raise ModelError("These weights lack {missing}. Train them again.", missing=missing[0])
    network.load_tensors(weights.tensors)
    for name, submodule in list(network.named_modules()):
        if isinstance(submodule, LoraLayer):
            submodule.merge()
            network.set_submodule(name, submodule.get_base_layer())
    return network.eval().requires_grad_(False)


def wrap_for_numpy(module: Callable[..., Tensor], device: str) -> Callable[..., Array]:
    """Wrap `module` to take and return NumPy arrays, like a compiled network."""

    def run(*inputs: Array) -> Array:
        with torch.no_grad(), torch.autocast("cuda", torch.float16, enabled=device != "cpu"):
            outputs = module(*(torch.from_numpy(array).to(device) for array in inputs))
        return outputs.float().cpu().numpy()

    return run
