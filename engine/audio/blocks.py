"""Operations on streams of audio blocks."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

import numpy as np

from engine.audio import SAMPLE_RATE, AudioBlock


def resize_blocks(blocks: Iterable[AudioBlock], size: int, skip_samples: int = 0) -> Iterator[AudioBlock]:
    """Yield the audio after `skip_samples` in blocks of `size` samples. The last one may be shorter."""
    buffer: AudioBlock | None = None
    for block in blocks:
        block, skip_samples = block[:, skip_samples:], max(0, skip_samples - block.shape[1])
        buffer = block if buffer is None else np.concatenate([buffer, block], axis=1)
        while buffer.shape[1] >= size:
            yield buffer[:, :size]
            buffer = buffer[:, size:]
    if buffer is not None and buffer.size:
        yield buffer


def mix_tracks(tracks: Sequence[Iterable[AudioBlock]]) -> Iterator[AudioBlock]:
    """Mix mono `tracks` alternately to the left and right channel. A shorter one ends in silence."""
    for blocks in zip_longest(*(resize_blocks(track, SAMPLE_RATE) for track in tracks)):
        stereo = np.zeros((2, max(block.shape[1] for block in blocks if block is not None)), np.int32)
        for index, block in enumerate(blocks):
            if block is not None:
                stereo[index % 2, : block.shape[1]] += block[0]
        yield (stereo // ((len(tracks) + 1) // 2)).astype(np.int16)
