import random
import sys

import numpy as np
import pytest

from engine.audio import grundig
from engine.audio.decode import AudioFile
from engine.core.errors import UserError
from tests.support.sample_audio import decode_audio

pydsscodec = pytest.importorskip("pydsscodec")

HEADER = grundig.GRUNDIG_SIGNATURE.ljust(6 * grundig.BLOCK_BYTES, b"\0")
FRAME_BITS, PAYLOAD_BYTES = 328, 506


def build_dictation(block_count):
    """Return a file of random frames that run across block boundaries, as a recorder's do."""
    rng, blocks = random.Random(0), []
    for index in range(block_count):
        first_bit = -index * PAYLOAD_BYTES * 8 % FRAME_BITS
        frame_count = len(range(first_bit, PAYLOAD_BYTES * 8, FRAME_BITS))
        payload = bytes(a & b for a, b in zip(*(rng.randbytes(PAYLOAD_BYTES) for _ in "ab"), strict=True))
        offset_field = ((48 + first_bit) << 4).to_bytes(2, "little")
        blocks.append(offset_field + bytes([frame_count, 0xFF, 0, 0xFF]) + payload)
    return HEADER + b"".join(blocks)


def test_chunked_decoding_matches_whole_file_decoding(tmp_path, monkeypatch):
    monkeypatch.setattr(grundig, "CHUNK_BLOCKS", 10)
    (tmp_path / "dictation.dss").write_bytes(content := build_dictation(35))
    expected = np.array(pydsscodec.decode_bytes(content).samples)
    recording = AudioFile(tmp_path / "dictation.dss")
    [actual] = decode_audio(recording)
    assert len(actual) == len(expected) > 16000 * 10
    assert np.abs(actual - expected).max() <= 2 < expected.std()
    assert not recording.warnings


def test_file_without_frames_is_refused(tmp_path):
    (tmp_path / "dictation.dss").write_bytes(HEADER)
    with pytest.raises(UserError, match=r"dictation\.dss: it holds no sound"):
        AudioFile(tmp_path / "dictation.dss")


def test_missing_decoder_error_names_the_converter(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pydsscodec", None)
    (tmp_path / "dictation.dss").write_bytes(build_dictation(2))
    with pytest.raises(UserError, match="DigtaSoft"):
        AudioFile(tmp_path / "dictation.dss")
