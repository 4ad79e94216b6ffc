"""Mentions, and the encoder's trunk states of their tokens."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from models.text.encoder import Encoder, TokenOutputs
from models.text.weights import Array


class Mention(NamedTuple):
    """`utterance[start:end]`. The whole utterance is encoded, so that its cached trunk states are used."""

    label: str
    utterance: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.utterance[self.start : self.end]


def encode_states(encoder: Encoder, texts: Iterable[str]) -> dict[str, TokenOutputs]:
    distinct = list(dict.fromkeys(texts))
    return dict(zip(distinct, encoder.encode(lambda states, _: states, distinct), strict=True))


def find_token_range(outputs: TokenOutputs, start: int, end: int) -> tuple[int, int]:
    """Return the first and the end index of the tokens that overlap `start:end`; at least one token."""
    first = min(int(np.searchsorted(outputs.offsets[:, 1], start, side="right")), len(outputs.offsets) - 1)
    return first, max(int(np.searchsorted(outputs.offsets[:, 0], end)), first + 1)


def embed_texts(encoder: Encoder, texts: Sequence[str]) -> Array:
    """Return the mean trunk state of each text."""
    states = encode_states(encoder, texts)
    return np.stack([states[text].values.mean(0) for text in texts])


def embed_in_context(encoder: Encoder, mentions: Sequence[Mention]) -> Array:
    """Return the mean trunk state of each mention's tokens within its utterance."""
    states = encode_states(encoder, (mention.utterance for mention in mentions))
    return np.stack(
        [
            states[m.utterance].values[slice(*find_token_range(states[m.utterance], m.start, m.end))].mean(0)
            for m in mentions
        ]
    )
