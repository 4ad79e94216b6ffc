"""Decodes Grundig's DSS codec, which shares its extension with Olympus's but is unknown to FFmpeg."""

import io
import wave
from typing import BinaryIO

import numpy as np

GRUNDIG_SIGNATURE = b"\x06dss"  # the first byte is the header's length in blocks
BLOCK_BYTES = 512
FRAME_COUNT_OFFSET = 2  # in a block: the number of frames that start in it
FRAME_SAMPLES = 384
OUTPUT_SAMPLE_RATE = 16000
CHUNK_BLOCKS = 256  # decoded per call, since the library returns a Python float for each sample
WARM_UP_BLOCKS = 8  # decoded before a chunk and discarded, so that the codec's state converges


def convert_to_wav(file: BinaryIO) -> bytes:
    """Return `file` as a WAV file in memory. Raises ImportError where the library has no build."""
    from pydsscodec import decode_bytes

    file.seek(0)
    header, body = file.read(GRUNDIG_SIGNATURE[0] * BLOCK_BYTES), file.read()
    frame_counts = body[FRAME_COUNT_OFFSET::BLOCK_BYTES][: len(body) // BLOCK_BYTES]
    with wave.open(output := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, OUTPUT_SAMPLE_RATE, 0, "NONE", ""))
        for start in range(0, len(frame_counts), CHUNK_BLOCKS):
            warm_up_start, end = max(0, start - WARM_UP_BLOCKS), start + CHUNK_BLOCKS
            # A block's last frame ends in the next block.
            samples = decode_bytes(
                header + body[warm_up_start * BLOCK_BYTES : (end + 1) * BLOCK_BYTES]
            ).samples
            first, last = (sum(frame_counts[warm_up_start:index]) * FRAME_SAMPLES for index in (start, end))
            writer.writeframes(np.array(samples[first:last], np.int16).tobytes())
    return output.getvalue()
