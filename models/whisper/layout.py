"""The layout of a converted model directory.

model.bin and its auxiliary files are a standard faster-whisper model, which the GPU runs. `voice/` holds
only the encoder's first layers, for the GPU. The CPU runs each `stage-N.onnx` in order, then `decoder/`.
"""

from pathlib import Path

import msgspec
from msgspec import Struct, field

LAYOUT_FILE = "layout-1.json"  # the number is the version of the directory format
POSITIONS_FILE = "positions.npy"  # the position-dependent component of the voice features
DEFAULT_BEAM_SIZE = 2  # about a sixth slower than greedy search, and drops fewer words
MAX_SHALLOW_ENCODER_DEPTH = 12  # up to Whisper small


class EncoderStage(Struct, frozen=True):
    end_layer: int = field(name="end")  # exclusive index of the last encoder layer
    keep_ratio: float = field(name="kept")  # fraction of a window's states that remains after merging


class WhisperLayout(Struct, frozen=True):
    stages: tuple[EncoderStage, ...]  # the first one's output also gives the voice features
    beam_size: int = field(default=DEFAULT_BEAM_SIZE, name="beams")  # for languages other than English

    @property
    def language_stride(self) -> int:
        """The stride of the states for language detection. Above 1, turbo takes German for English."""
        return 6 if self.stages[-1].end_layer <= MAX_SHALLOW_ENCODER_DEPTH else 1


def read_layout(directory: Path) -> WhisperLayout:
    return msgspec.json.decode((directory / LAYOUT_FILE).read_bytes(), type=WhisperLayout)


def select_layout(encoder_depth: int, decoder_depth: int) -> WhisperLayout:
    """Return the stages and beam size for a model of the given depths.

    Merging more states drops words in fast speech, as does early merging in the large encoder.
    Relative to that encoder, a wider beam is cheap in a shallow decoder.
    """
    if encoder_depth <= MAX_SHALLOW_ENCODER_DEPTH:
        return WhisperLayout(
            (
                EncoderStage(max(1, encoder_depth // 6), 0.56),
                EncoderStage(max(2, encoder_depth // 3), 0.46),
                EncoderStage(encoder_depth, 0.46),
            )
        )
    stages = (
        EncoderStage(encoder_depth // 4, 0.66),
        EncoderStage(encoder_depth * 5 // 8, 0.46),
        EncoderStage(encoder_depth, 0.46),
    )
    return WhisperLayout(stages, 3 if decoder_depth <= 4 else DEFAULT_BEAM_SIZE)
