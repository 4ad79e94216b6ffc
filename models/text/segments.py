"""Runs a head's context network over the segments of a dialogue: sentences, or parts of long turns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from models.text.encoder import TokenOutputs, iter_sliding_windows
from models.text.runtime import LoadedModel
from models.text.weights import Array


class Segment(NamedTuple):
    """`text[start:end]`. The whole `text` is encoded, so that all models share its cached trunk states."""

    text: str
    start: int
    end: int
    is_patient: bool

    @classmethod
    def from_text(cls, text: str, role: str | None) -> "Segment":
        return cls(text, 0, len(text), role == "patient")

    @property
    def content(self) -> str:
        return self.text[self.start : self.end]


def select_tokens(segment: Segment, outputs: TokenOutputs) -> Any:
    """Return the outputs of the tokens in `segment`, at least one. Works on arrays and tensors."""
    first, end = np.searchsorted(outputs.offsets[:, 1], (segment.start, segment.end), side="right").tolist()
    return outputs.values[min(first, len(outputs.offsets) - 1) : max(end, first + 1)]


def get_role_channel(segments: Sequence[Segment], token_counts: Sequence[int]) -> Array:
    """Return a (tokens, 1) column that is 1 for the patient's tokens and -1 for all others."""
    signs = np.array([1 if segment.is_patient else -1 for segment in segments], np.float32)
    return np.repeat(signs, token_counts)[:, None]


def run_context_network(model: LoadedModel, segments: Sequence[Segment]) -> Array:
    """Return one row of logits for each of `segments`, which must not be empty."""
    logits = []
    for window, keep in iter_sliding_windows(len(segments)):
        texts = list(dict.fromkeys(segment.text for segment in segments[window]))
        outputs = dict(zip(texts, model.encode(texts), strict=True))
        tokens = [select_tokens(segment, outputs[segment.text]) for segment in segments[window]]
        token_counts = [len(segment_tokens) for segment_tokens in tokens]
        features = np.hstack([np.concatenate(tokens), get_role_channel(segments[window], token_counts)])
        logits.append(model.run_context(features, np.cumsum(token_counts))[keep])
    return np.concatenate(logits)
