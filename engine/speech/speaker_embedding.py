"""Voice features from a speaker-embedding model.

It is an ONNX file that takes Kaldi filter banks (batch, frames, 80), as WeSpeaker's and 3D-Speaker's do.
"""

import hashlib
from pathlib import Path

import numpy as np
from kaldi_native_fbank import FbankOptions, OnlineFbank
from numpy.typing import NDArray

from engine.audio import SAMPLE_RATE
from engine.core.errors import UserError
from engine.speech.encoders import EncodedWindow
from engine.speech.segment import EMBEDDING_MODEL_PREFIX
from models.onnx_session import create_cpu_session

MEL_BIN_COUNT = 80
MIN_PHRASE_SAMPLES = SAMPLE_RATE // 2  # a shorter phrase is repeated


class SpeakerEmbeddingExtractor:
    def __init__(self, path: Path) -> None:
        try:
            self._session = create_cpu_session(path, thread_count=1)
            self.embed_waveform(np.sin(np.arange(SAMPLE_RATE, dtype=np.float32)))
        except Exception:  # ONNX Runtime's errors share no other base
            raise UserError(
                "{path} is not a speaker-embedding model that takes 80 filter banks. Replace or remove it.",
                path=path,
            ) from None
        self.name = EMBEDDING_MODEL_PREFIX + hashlib.sha256(path.read_bytes()).hexdigest()[:7]

    def extract_features(
        self, encoded: EncodedWindow, start_frame: int, end_frame: int
    ) -> NDArray[np.float32]:
        return self.embed_waveform(encoded.window.frames.waveform[start_frame:end_frame].reshape(-1))

    def embed_waveform(self, waveform: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return a unit vector for `waveform`, whose full scale is 1."""
        filter_banks = compute_filter_banks(np.resize(waveform, max(len(waveform), MIN_PHRASE_SAMPLES)))
        inputs = {self._session.get_inputs()[0].name: (filter_banks - filter_banks.mean(0))[None]}
        [embedding] = self._session.run(None, inputs)[-1]
        return np.asarray(embedding / np.linalg.norm(embedding), np.float32).reshape(-1)


def compute_filter_banks(waveform: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return Kaldi log-mel filter banks of `waveform`, with shape (frames, MEL_BIN_COUNT)."""
    options = FbankOptions()
    options.frame_opts.samp_freq = SAMPLE_RATE
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = MEL_BIN_COUNT
    extractor = OnlineFbank(options)
    extractor.accept_waveform(SAMPLE_RATE, (waveform * 32768).tolist())  # Kaldi expects the int16 range
    extractor.input_finished()
    frames = np.stack([extractor.get_frame(index) for index in range(extractor.num_frames_ready)])
    # Floor the energy at 1, so that digital silence does not dominate mean normalization.
    return np.asarray(np.maximum(frames, 0), np.float32)
