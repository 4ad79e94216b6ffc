"""The interface between a task and the training loop."""

import random
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from models.text.encoder import Encoder, TokenOutputs
from models.text.network import TaskNetwork
from models.text.runtime import LoadedModel
from models.text.weights import ModelMetadata

IGNORE_INDEX = -100  # the target that `cross_entropy` skips by default


class TrainingTask(nn.Module, ABC):
    """A network with its data and loss. Submodule names are keys in training checkpoints."""

    def __init__(self, network: TaskNetwork, encoder: Encoder) -> None:
        super().__init__()
        self.network, self.encoder = network, encoder

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def encode(self, texts: Sequence[str], forward: Any = None) -> list[TokenOutputs]:
        def run(*arrays: Any) -> Any:
            return (forward or self.network)(*map(self.to_tensor, arrays)).float()

        return self.encoder.encode(run, texts, torch.cat)

    def to_tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.device)

    @abstractmethod
    def create_batches(self, rng: random.Random) -> list[Any]:
        """Return the batches of one epoch."""

    @abstractmethod
    def compute_loss(self, batch: Any, progress: float) -> Tensor: ...

    @abstractmethod
    def evaluate(self, model: LoadedModel) -> tuple[float, ModelMetadata]:
        """Return the score on the dev rows, and the metadata with its calibration and metrics."""


def strip_punctuation(text: str) -> str:
    """Lowercase and drop punctuation, as Whisper sometimes does. Keep inner apostrophes and hyphens."""
    return " ".join(re.findall(r"\w+(?:['’-]\w+)*", text.lower())) or text


def split_batches(items: list[Any], size: int) -> list[list[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def split_sequences(items: list[Any], first_length: int, length: int) -> list[list[Any]]:
    """Split `items` into sequences of `length`. A random `first_length` shifts the boundaries each epoch."""
    return [items[:first_length], *split_batches(items[first_length:], length)]
