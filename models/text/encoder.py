"""Encodes texts of any length to one output per token, running the shared layers once per window."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from cachetools import FIFOCache
from tokenizers import Tokenizer

from models.text.weights import Array

WINDOW_TOKENS = 192
MARGIN_TOKENS = 16  # tokens of context kept on each inner side of a window
BATCH_TOKENS = 1024
MAX_CACHED_TOKENS = 150_000  # eight hours of speech; 230 MB

ForwardFunction = Callable[..., Any]
Window = tuple[int, ...]


class StateCache(Protocol):
    def get(self, window: Window, /) -> Array | None: ...
    def __setitem__(self, window: Window, states: Array, /) -> None: ...


@dataclass(frozen=True)
class TokenOutputs:
    offsets: Array  # (tokens, 2): each token's character offsets
    values: Any  # (tokens, outputs): an array, or in training a tensor


class Chunk(NamedTuple):
    window: Window
    keep: slice


def iter_sliding_windows(length: int, size: int = WINDOW_TOKENS) -> Iterator[tuple[slice, slice]]:
    """Yield each window and the slice of it to keep. The kept slices cover every token exactly once."""
    start = covered_until = 0
    while True:
        end = min(start + size, length)
        keep_until = end if end == length else end - MARGIN_TOKENS
        yield slice(start, end), slice(covered_until - start, keep_until - start)
        if end == length:
            return
        start, covered_until = keep_until - MARGIN_TOKENS, keep_until


def batch_by_length(windows: Sequence[Window], max_tokens: int) -> Iterator[list[Window]]:
    batch: list[Window] = []
    for window in sorted(windows, key=len, reverse=True):
        if batch:
            padded_tokens = len(batch[0]) * len(batch)
            if padded_tokens >= max_tokens or (
                padded_tokens > max_tokens / 16 and len(window) < 0.9 * len(batch[0])
            ):
                yield batch
                batch = []
        batch.append(window)
    if batch:
        yield batch


def pad_batch(rows: Sequence[Any], dtype: type) -> tuple[Array, Array]:
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    flat = np.concatenate(rows)
    padded: Array = np.zeros(mask.shape + flat.shape[1:], dtype)
    padded[mask] = flat
    return padded, mask.astype(np.float32)


class Encoder:
    def __init__(
        self, directory: Path, trunk: ForwardFunction, cache: StateCache, batch_tokens: int = BATCH_TOKENS
    ) -> None:
        self.tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self.tokenizer.encode_special_tokens = True  # a typed "<s>" is text
        self.start_token_id, self.end_token_id = self.tokenizer.encode("").ids
        self.trunk, self.cache, self.batch_tokens = trunk, cache, batch_tokens

    def encode(
        self, network: ForwardFunction, texts: Sequence[str], join: ForwardFunction = np.concatenate
    ) -> list[TokenOutputs]:
        encodings = self.tokenizer.encode_batch(list(texts), add_special_tokens=False)
        chunks_by_text = [self._split_chunks(encoding.ids) for encoding in encodings]
        outputs: dict[Window, Any] = {}
        for batch in batch_by_length(
            list({text_chunk.window: 0 for chunks in chunks_by_text for text_chunk in chunks}),
            self.batch_tokens,
        ):
            outputs.update(
                zip(batch, network(*pad_batch(self._get_trunk_states(batch), np.float32)), strict=True)
            )
        return [
            TokenOutputs(
                np.array(encoding.offsets or [(0, 0)]),
                join([outputs[chunk.window][chunk.keep] for chunk in chunks]),
            )
            for encoding, chunks in zip(encodings, chunks_by_text, strict=True)
        ]

    def _split_chunks(self, ids: list[int]) -> list[Chunk]:
        if not ids:
            return [Chunk((self.start_token_id, self.end_token_id), slice(0, 1))]
        return [
            Chunk(
                (self.start_token_id, *ids[window], self.end_token_id), slice(keep.start + 1, keep.stop + 1)
            )
            for window, keep in iter_sliding_windows(len(ids))
        ]

    def _get_trunk_states(self, batch: list[Window]) -> list[Array | None]:
        states_by_window = {window: self.cache.get(window) for window in batch}
        if missing := [window for window, states in states_by_window.items() if states is None]:
            for window, states in zip(missing, self.trunk(*pad_batch(missing, np.int64)), strict=True):
                states_by_window[window] = self.cache[window] = states[: len(window)].astype(np.float16)
        return list(states_by_window.values())


def create_state_cache(max_tokens: int = MAX_CACHED_TOKENS) -> FIFOCache[Window, Array]:
    """Return an in-memory cache of trunk states, which have one row for each token."""
    return FIFOCache(max_tokens, getsizeof=len)
