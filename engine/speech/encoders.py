"""Whisper's encoder: int8 graphs on the CPU, CTranslate2 in half precision on the GPU."""

import threading
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from numpy.typing import NDArray

from engine.audio import SAMPLE_RATE
from engine.speech.concurrency import map_in_threads
from engine.speech.state_merging import StateMatrix, StepCounts, merge_window_states, standardize_states
from engine.speech.windows import Window
from models.onnx_session import create_cpu_session
from models.whisper.layout import read_layout

STEP_SAMPLES = SAMPLE_RATE // 50  # per encoder state
STEP_COUNT = 1500  # always padded to this length: a shorter input causes repetition loops
TARGET_RMS = 0.07


@dataclass(frozen=True)
class HiddenStates:
    """Encoder states over time. State i covers the 20 ms steps from `edges[i]` to `edges[i + 1]`."""

    states: StateMatrix
    edges: StepCounts

    @staticmethod
    def from_states(states: StateMatrix, sizes: StepCounts | None = None) -> "HiddenStates":
        return HiddenStates(states, np.arange(len(states) + 1) if sizes is None else np.cumsum([0, *sizes]))


@dataclass(frozen=True)
class EncodedWindow:
    window: Window
    final_layer: HiddenStates
    voice_layer: HiddenStates | None  # None if the speaker-embedding model gives the voice features


def count_speech_steps(window: Window) -> int:
    """Return the number of steps before the window's padding."""
    return window.frames.waveform.size // STEP_SAMPLES


def compute_spectrogram(whisper: WhisperModel, window: Window) -> NDArray[np.float32]:
    waveform = window.frames.waveform.reshape(-1)
    waveform = waveform * (TARGET_RMS / max(float(waveform.std()), 1e-5))
    padded = np.pad(waveform, (0, STEP_COUNT * STEP_SAMPLES - len(waveform)))
    return np.asarray(whisper.feature_extractor(padded, padding=0), np.float32)


def to_storage_view(arrays: list[StateMatrix]) -> ctranslate2.StorageView:
    return ctranslate2.StorageView.from_array(np.ascontiguousarray(np.stack(arrays)))


class MergingEncoder:
    def __init__(self, model_directory: Path, whisper: WhisperModel) -> None:
        self._model_directory, self._whisper, self._layout = (
            model_directory,
            whisper,
            read_layout(model_directory),
        )
        self._sessions_by_thread_count: dict[int, list[Any]] = {}
        self._load_lock = threading.Lock()

    def encode(self, windows: list[Window], thread_count: int) -> list[EncodedWindow]:
        return [self._encode_window(window, self._load_stages(thread_count)) for window in windows]

    def _encode_window(self, window: Window, stages: list[Any]) -> EncodedWindow:
        states, sizes = compute_spectrogram(self._whisper, window), np.ones(STEP_COUNT, np.int64)
        speech_step_count = count_speech_steps(window)
        for stage_index, stage in enumerate(stages):
            size_inputs = {"sizes": sizes.astype(np.float32)[None, :, None]} if stage_index else {}
            states = stage.run(None, {"input": states[None], **size_inputs})[0][0]
            if not stage_index:
                voice_layer = HiddenStates.from_states(standardize_states(states), sizes)
            max_count = round(STEP_COUNT * self._layout.stages[stage_index].keep_ratio)
            states, sizes = merge_window_states(states, sizes, speech_step_count, max_count)
        return EncodedWindow(window, HiddenStates.from_states(states, sizes), voice_layer)

    def _load_stages(self, thread_count: int) -> list[Any]:
        with self._load_lock:
            if thread_count not in self._sessions_by_thread_count:
                self._sessions_by_thread_count.clear()
                paths = [
                    self._model_directory / f"stage-{stage_index}.onnx"
                    for stage_index in range(len(self._layout.stages))
                ]
                self._sessions_by_thread_count[thread_count] = [
                    create_cpu_session(path, thread_count=thread_count, stop_spinning=True) for path in paths
                ]
            return self._sessions_by_thread_count[thread_count]


class FullEncoder:
    def __init__(
        self,
        whisper: WhisperModel,
        voice_encoder: ctranslate2.models.Whisper | None,
        host_thread_count: int = 1,
    ) -> None:
        self._whisper, self._voice_encoder = whisper, voice_encoder
        self._host_thread_count = host_thread_count

    def encode(self, windows: list[Window], thread_count: int) -> list[EncodedWindow]:
        spectrograms = to_storage_view(
            map_in_threads(partial(compute_spectrogram, self._whisper), windows, self._host_thread_count)
        )

        def run_encoder(model: ctranslate2.models.Whisper) -> list[HiddenStates]:
            return list(map(HiddenStates.from_states, np.array(model.encode(spectrograms, to_cpu=True))))

        voice_layers = run_encoder(self._voice_encoder) if self._voice_encoder else [None] * len(windows)
        return list(map(EncodedWindow, windows, run_encoder(self._whisper.model), voice_layers))
