"""Streaming voice activity detection (VAD) in bounded memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.audio import AudioBlock
from engine.audio.blocks import resize_blocks
from models.vad import load_session

FRAME_SAMPLES = 512  # 32 ms
CONTEXT_SAMPLES = 64
CHUNK_SAMPLES = 32 * FRAME_SAMPLES  # fixed, so that results do not depend on the block size
MAX_GAIN = 100.0
INITIAL_LSTM_STATE = {name: np.zeros((1, 1, 128), np.float32) for name in "hc"}


@dataclass(frozen=True)
class AudioFrames:
    """Consecutive audio frames, one per row."""

    waveform: NDArray[np.float32]  # (frames, FRAME), mono
    channels: NDArray[np.float32]  # (frames, 1 or 2, FRAME), before the downmix
    speech_probabilities: NDArray[np.float32]  # (frames,)
    sample_count: int  # excludes the padding of `waveform` at the end of the recording

    @property
    def channel_power(self) -> NDArray[np.float32]:
        """(frames, 2), left and right."""
        return np.asarray(np.square(self.channels).mean(2)[:, [0, -1]])

    @staticmethod
    def concatenate(parts: "list[AudioFrames]") -> "AudioFrames":
        return AudioFrames(
            np.concatenate([part.waveform for part in parts]),
            np.concatenate([part.channels for part in parts]),
            np.concatenate([part.speech_probabilities for part in parts]),
            sum(part.sample_count for part in parts),
        )

    def __getitem__(self, rows: slice | NDArray[np.int64]) -> "AudioFrames":
        waveform = self.waveform[rows]
        return AudioFrames(waveform, self.channels[rows], self.speech_probabilities[rows], waveform.size)

    def __len__(self) -> int:
        return len(self.speech_probabilities)


def detect_speech(blocks: Iterable[AudioBlock], skip_frames: int = 0) -> Iterator[AudioFrames]:
    """Yield frames with their speech probabilities, starting after `skip_frames` frames."""
    vad, downmixer = _SileroVad(), _Downmixer()
    for chunk in resize_blocks(blocks, CHUNK_SAMPLES, skip_frames * FRAME_SAMPLES):
        channels = np.pad(chunk / 32768, ((0, 0), (0, -chunk.shape[1] % FRAME_SAMPLES))).astype(np.float32)
        channels -= channels.mean(1, keepdims=True)
        waveform = downmixer.downmix(channels).reshape(-1, FRAME_SAMPLES)
        channel_frames = channels.reshape(len(channels), -1, FRAME_SAMPLES).transpose(1, 0, 2)
        yield AudioFrames(waveform, channel_frames, vad.predict_speech(waveform), chunk.shape[1])


class _Downmixer:
    """Averages two channels, inverting one with reversed polarity to prevent phase cancellation."""

    def __init__(self) -> None:
        self._covariance = np.zeros((2, 2))
        self._polarity = 1.0

    def downmix(self, channels: NDArray[np.float32]) -> NDArray[np.float32]:
        if len(channels) == 1:
            return channels.reshape(-1)
        self._covariance = 0.7 * self._covariance + channels @ channels.T
        correlation = self._covariance[0, 1] / np.sqrt(
            self._covariance[0, 0] * self._covariance[1, 1] + 1e-20
        )
        if abs(correlation) > 0.3:
            self._polarity = float(np.sign(correlation))
        mixed: NDArray[np.float32] = (channels[0] + self._polarity * channels[1]) / 2
        return mixed


class _SileroVad:
    """Silero VAD with state carried across chunks and automatic gain for quiet audio."""

    def __init__(self) -> None:
        self._session = load_session()
        self._state = dict(INITIAL_LSTM_STATE)
        self._context = np.zeros(CONTEXT_SAMPLES, np.float32)
        self._level = 0.0

    def predict_speech(self, waveform: NDArray[np.float32]) -> NDArray[np.float32]:
        peak_level = float(np.quantile(waveform.std(1), 0.9, method="higher"))  # ignores clicks
        if waveform.std() < 1e-6:
            return np.zeros(len(waveform), np.float32)
        self._level = max(peak_level, 0.5 * self._level, 1e-6)
        amplified = waveform * min(MAX_GAIN, max(1.0, 0.1 / self._level))
        contexts = np.vstack([self._context, amplified[:-1, -CONTEXT_SAMPLES:]])
        self._context = amplified[-1, -CONTEXT_SAMPLES:]
        inputs = {"input": np.hstack([contexts, amplified]), **self._state}
        probabilities, self._state["h"], self._state["c"] = self._session.run(None, inputs)
        if probabilities[-8:].max() < 0.1:  # stale state lowers sensitivity to a quieter voice
            self._state = dict(INITIAL_LSTM_STATE)
        return np.asarray(probabilities, np.float32).reshape(-1)
