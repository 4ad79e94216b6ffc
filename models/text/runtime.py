"""Loads weights for inference: compiled to int8 on the CPU, and through torch on other devices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from safetensors import safe_open

from models import hub, store
from models.onnx_session import create_cpu_session
from models.text.encoder import (
    BATCH_TOKENS,
    Encoder,
    ForwardFunction,
    StateCache,
    TokenOutputs,
    create_state_cache,
)
from models.text.weights import (
    DEFAULT_ENCODER,
    SHARED_LAYER_COUNT,
    Array,
    HeadFactory,
    ModelMetadata,
    Weights,
)

COMPILER_VERSION = 1  # increment to invalidate the compiled files


@dataclass(frozen=True)
class LoadedModel:
    weights: Weights
    encoder: Encoder
    run_tokens: ForwardFunction
    run_context: ForwardFunction

    @property
    def metadata(self) -> ModelMetadata:
        return self.weights.metadata

    def with_metadata(self, metadata: ModelMetadata) -> "LoadedModel":
        return replace(self, weights=replace(self.weights, metadata=metadata))

    def encode(self, texts: Sequence[str]) -> list[TokenOutputs]:
        return self.encoder.encode(self.run_tokens, texts)


class Runtime:
    def __init__(self, device: str = "cpu", *, thread_count: int = 0, quantize: bool = True) -> None:
        self.device, self.thread_count, self.quantize = device, thread_count, quantize
        self._encoders: dict[tuple[str, int], Encoder] = {}

    def load(self, weights: Weights, create_head: HeadFactory, *, private: bool = False) -> LoadedModel:
        """Load `weights`. If `private`, they are client data and no compiled copy is written to disk."""
        metadata = weights.metadata
        encoder = self.get_encoder(metadata)
        if private or not self._can_compile(metadata):
            from models.text.network import create_inference_network, wrap_for_numpy

            network = create_inference_network(weights, create_head).to(self.device)
            run_context = wrap_for_numpy(getattr(network.head, "context", network), self.device)
            return LoadedModel(weights, encoder, wrap_for_numpy(network, self.device), run_context)
        directory = ensure_compiled_network(weights, create_head)
        run_tokens = self._load_session(directory / "tokens.onnx")
        context_path = directory / "context.onnx"
        run_context = self._load_session(context_path) if context_path.exists() else run_tokens
        return LoadedModel(weights, encoder, run_tokens, run_context)

    def get_encoder(self, metadata: ModelMetadata) -> Encoder:
        """Return the encoder that all models with the base and shared layers of `metadata` use."""
        key = metadata.base, metadata.shared_layers
        if key not in self._encoders:
            self._encoders[key] = self.create_encoder(metadata, create_state_cache())
        return self._encoders[key]

    def clear_caches(self) -> None:
        """Discard the cached trunk states of all texts encoded so far."""
        for encoder in self._encoders.values():
            encoder.cache = create_state_cache()

    def create_encoder(self, metadata: ModelMetadata, cache: StateCache) -> Encoder:
        if self._can_compile(metadata):
            return Encoder(store.require_entry(DEFAULT_ENCODER), self._load_compiled_trunk(), cache)
        from models.text.backbone import Trunk
        from models.text.network import wrap_for_numpy

        trunk = wrap_for_numpy(
            Trunk(metadata.base, metadata.shared_layers).eval().to(self.device), self.device
        )
        return Encoder(
            hub.get_entry_path(metadata.base), trunk, cache, BATCH_TOKENS * (1 if self.device == "cpu" else 8)
        )

    def _can_compile(self, metadata: ModelMetadata) -> bool:
        has_default_trunk = (metadata.base, metadata.shared_layers) == (DEFAULT_ENCODER, SHARED_LAYER_COUNT)
        return has_default_trunk and self.quantize and self.device == "cpu"

    def _load_compiled_trunk(self) -> ForwardFunction:
        layers = self._load_session(ensure_compiled_trunk() / "trunk.onnx")
        base = safe_open(store.require_entry(DEFAULT_ENCODER) / "model.safetensors", "np")
        table = base.get_slice("embeddings.word_embeddings.weight")  # type: ignore[no-untyped-call]

        def run(ids: Array, mask: Array) -> Array:
            # Row by row, so that the embedding table of 250,000 tokens stays on disk.
            token_ids, indices = np.unique(ids, return_inverse=True)
            vectors = np.concatenate([table[token_id : token_id + 1] for token_id in token_ids.tolist()])
            return np.asarray(layers(vectors.astype(np.float32)[indices.reshape(ids.shape)], mask))

        return run

    def _load_session(self, path: Path) -> ForwardFunction:
        session = create_cpu_session(
            path, thread_count=self.thread_count, stop_spinning=True, log_errors_only=True
        )
        names = [entry.name for entry in session.get_inputs()]
        # The exporter drops a last input that the network does not use.
        return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=False)))[0]


def ensure_compiled_trunk() -> Path:
    def build(directory: Path) -> None:
        from models.text.compiler import compile_trunk

        compile_trunk(directory)

    store.require_entry(DEFAULT_ENCODER)
    return store.ensure_entry(f"compiled{COMPILER_VERSION}-trunk", build)


def ensure_compiled_network(weights: Weights, create_head: HeadFactory) -> Path:
    def build(directory: Path) -> None:
        from models.text.compiler import compile_network

        compile_network(weights, create_head, Runtime().create_encoder(weights.metadata, {}), directory)

    return store.ensure_entry(f"compiled{COMPILER_VERSION}-{weights.metadata.task}-{weights.digest}", build)
