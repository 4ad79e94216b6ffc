"""A trained model as one safetensors file: the tensors trained on top of a base encoder, and metadata."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import msgspec
import numpy as np
import safetensors.numpy
from msgspec import Struct, field
from numpy.typing import NDArray
from safetensors import SafetensorError

from models.errors import ModelError

Task = Literal[
    "roles", "entities", "conditions", "names", "risk", "risk-screen", "salience", "facts", "talk-type"
]
TASKS: tuple[Task, ...] = get_args(Task)
Array = NDArray[Any]
HeadFactory = Callable[[int, tuple[str, ...]], Any]  # (input width, labels) -> torch module

DEFAULT_ENCODER = "text-encoder"
SHARED_LAYER_COUNT = 9
BUILT_IN_WEIGHTS_DIRECTORY = Path(__file__).parent.parent / "weights"


class ModelMetadata(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    task: Task
    labels: tuple[str, ...]
    base: str = DEFAULT_ENCODER  # an entry of the model store, or a directory
    shared_layers: int = SHARED_LAYER_COUNT
    tuning: Literal["none", "lora", "full"] = "lora"  # of the layers above the shared ones
    rank: int = 32
    temperature: float = 1.0
    threshold: float = 0.5
    metrics: dict[str, float] = field(default_factory=dict, name="figures")


@dataclass(frozen=True)
class Weights:
    metadata: ModelMetadata
    tensors: dict[str, Array]
    digest: str = ""

    def to_bytes(self) -> bytes:
        metadata = np.frombuffer(msgspec.json.encode(self.metadata), np.uint8)
        return safetensors.numpy.save({**self.tensors, "card": metadata})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Weights":
        try:
            tensors = safetensors.numpy.load(data)
            metadata = msgspec.json.decode(tensors.pop("card").tobytes(), type=ModelMetadata)
        except (SafetensorError, KeyError, msgspec.DecodeError):
            raise ModelError(
                "These weights are damaged, or were not written by this version's `models train`. "
                "Train them again, or update therapy-tui."
            ) from None
        return cls(metadata, tensors, hashlib.sha256(data).hexdigest()[:12])


def load_built_in_weights(task: Task) -> Weights:
    return Weights.from_bytes((BUILT_IN_WEIGHTS_DIRECTORY / f"{task}.safetensors").read_bytes())
