"""Extracts the voice features that diarization uses."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engine.speech.encoders import STEP_SAMPLES, EncodedWindow
from engine.speech.speaker_embedding import SpeakerEmbeddingExtractor
from engine.speech.vad import FRAME_SAMPLES
from models import speaker_model
from models.whisper.layout import POSITIONS_FILE


class WhisperVoiceExtractor:
    """Averages an early encoder layer, which is already computed, and subtracts its positional component."""

    def __init__(self, name: str, model_directory: Path) -> None:
        self.name = name
        self._position_means = np.load(model_directory / POSITIONS_FILE).astype(np.float32)

    def extract_features(
        self, encoded: EncodedWindow, start_frame: int, end_frame: int
    ) -> NDArray[np.float32]:
        assert encoded.voice_layer is not None
        start, end = start_frame * FRAME_SAMPLES // STEP_SAMPLES, end_frame * FRAME_SAMPLES // STEP_SAMPLES
        step_counts = np.diff(np.clip(encoded.voice_layer.edges, start, end))
        rows = np.flatnonzero(step_counts)
        mean_state = np.average(encoded.voice_layer.states[rows], 0, step_counts[rows].astype(np.float32))
        return np.asarray(mean_state - self._position_means[start:end].mean(0), np.float32)


def load_embedding_extractor() -> SpeakerEmbeddingExtractor | None:
    path = speaker_model.find_model_path()
    return SpeakerEmbeddingExtractor(path) if path else None
