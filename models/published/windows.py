"""Runs a published encoder on texts of any length, in sliding windows of its training length."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from models.text.encoder import BATCH_TOKENS, Chunk, Window, batch_by_length, iter_sliding_windows, pad_batch
from models.text.weights import Array


class WindowOutput(NamedTuple):
    chunk: Chunk  # the indices in `keep` include the start token
    offsets: Array  # of the tokens between the start and end tokens
    output: Array


class WindowedEncoder:
    def __init__(
        self,
        tokenizer: Tokenizer,
        network: Callable[[Tensor, Tensor], Tensor],
        window_tokens: int,
        device: str,
    ) -> None:
        self.tokenizer, self.network, self.size, self.device = tokenizer, network, window_tokens - 2, device
        self.start_token_id, self.end_token_id = tokenizer.encode("").ids

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> list[list[WindowOutput]]:
        encodings = self.tokenizer.encode_batch(list(texts), add_special_tokens=False)
        chunks_by_text = [
            self._split_chunks(encoding.ids, np.array(encoding.offsets, int).reshape(-1, 2))
            for encoding in encodings
        ]
        outputs: dict[Window, Array] = {}
        for batch in batch_by_length(
            list({chunk.window: 0 for chunks in chunks_by_text for chunk, _ in chunks}), BATCH_TOKENS
        ):
            ids, mask = (
                torch.from_numpy(array).long().to(self.device) for array in pad_batch(batch, np.int64)
            )
            outputs.update(zip(batch, self.network(ids, mask).float().cpu().numpy(), strict=True))
        return [
            [WindowOutput(chunk, offsets, outputs[chunk.window]) for chunk, offsets in chunks]
            for chunks in chunks_by_text
        ]

    def _split_chunks(self, ids: list[int], offsets: Array) -> list[tuple[Chunk, Array]]:
        return [
            (
                Chunk(
                    (self.start_token_id, *ids[window], self.end_token_id),
                    slice(keep.start + 1, keep.stop + 1),
                ),
                offsets[window],
            )
            for window, keep in iter_sliding_windows(len(ids), self.size)
        ]
