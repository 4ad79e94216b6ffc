"""Packs speech into Whisper's 30-second windows. Long pauses are removed, so each window is full."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.audio import SAMPLE_RATE
from engine.speech.vad import FRAME_SAMPLES, AudioFrames

FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE
MAX_WINDOW_FRAMES = 937  # just under 30 s
MIN_SPLIT_FRAME = 720
VAD_ONSET_THRESHOLD, VAD_OFFSET_THRESHOLD = 0.4, 0.2  # speech probabilities
LEADING_PAD_FRAMES, TRAILING_PAD_FRAMES = 8, 9  # around speech; fewer clip quiet sounds
MASK_CONTEXT_FRAMES = 32  # lookahead after which the speech mask is final
MAX_PAUSE_FRAMES = round(60 / FRAME_SECONDS)  # ends a window, full or not


@dataclass(frozen=True)
class Window:
    frames: AudioFrames
    frame_indices: NDArray[np.int64]  # each frame's index in the recording
    end: float  # position in the recording, in seconds, that is complete after this window
    is_only_window: bool = False  # holds all the recording's speech, so it may use every core

    @property
    def seconds(self) -> float:
        return len(self.frames) * FRAME_SECONDS

    def slice_frames(self, start_frame: int, end_frame: int) -> "Window":
        return Window(
            self.frames[start_frame:end_frame],
            self.frame_indices[start_frame:end_frame],
            self.end,
            self.is_only_window,
        )

    def find_split_frame(self, min_frame: int, max_frame: int, lateness_weight: float = 1.0) -> int:
        """Return the best split point: a late, long pause, or otherwise the quietest frame."""
        silence = np.convolve(1 - self.frames.speech_probabilities, np.ones(9) / 9, "same")
        loudness = np.convolve(self.frames.waveform.std(1), np.ones(5), "same")
        removed_pause = np.minimum(np.diff(self.frame_indices, prepend=self.frame_indices[0]) - 1, 10) / 10
        scores = (
            silence
            + removed_pause / 2
            - 0.3 * loudness / (loudness.mean() + 1e-9)
            + lateness_weight * np.arange(len(silence)) / 250
        )
        return min_frame + int(scores[min_frame : max_frame + 1].argmax())


def pack_windows(chunks: Iterable[AudioFrames], start_frame: int = 0) -> Iterator[Window | None]:
    """Yield a window, or None if none is complete, after every chunk, then the remainder.

    Windows in long silence are empty, and the last one may be.
    """
    buffered: list[AudioFrames] = []
    frame_indices = np.zeros(0, np.int64)
    position = emitted_position = start_frame
    total_samples = start_frame * FRAME_SAMPLES
    for frames, mask, sample_count in _iter_speech_masks(chunks):
        if mask.any() or not buffered:
            buffered.append(frames[np.flatnonzero(mask)])
            frame_indices = np.concatenate([frame_indices, position + np.flatnonzero(mask)])
        position, total_samples = position + len(frames), total_samples + sample_count
        is_full = len(frame_indices) > MAX_WINDOW_FRAMES
        if (
            not is_full
            and position - (frame_indices[-1] if len(frame_indices) else emitted_position) < MAX_PAUSE_FRAMES
        ):
            yield None
            continue
        joined = AudioFrames.concatenate(buffered)
        split_frame = (
            Window(joined, frame_indices, 0).find_split_frame(MIN_SPLIT_FRAME, MAX_WINDOW_FRAMES)
            if is_full
            else len(frame_indices)
        )
        emitted_position = int(frame_indices[split_frame]) if is_full else position
        yield Window(joined[:split_frame], frame_indices[:split_frame], emitted_position * FRAME_SECONDS)
        buffered, frame_indices = [joined[split_frame:]], frame_indices[split_frame:]
    if buffered:
        joined = AudioFrames.concatenate(buffered)
        yield Window(
            joined, frame_indices, total_samples / SAMPLE_RATE, is_only_window=emitted_position == start_frame
        )


def _iter_speech_masks(chunks: Iterable[AudioFrames]) -> Iterator[tuple[AudioFrames, NDArray[np.bool_], int]]:
    """Yield (frames, mask, sample count) one chunk late, since padding extends into the previous chunk."""
    pending: AudioFrames | None = None
    history = np.zeros(0, np.float32)
    for frames in chunks:
        if pending is not None:
            mask = compute_speech_mask(
                np.concatenate([history, pending.speech_probabilities, frames.speech_probabilities])
            )
            yield pending, mask[len(history) :][: len(pending)], pending.sample_count
            history = np.concatenate([history, pending.speech_probabilities])[-4 * MASK_CONTEXT_FRAMES :]
        pending = frames
    if pending is not None:
        yield (
            pending,
            compute_speech_mask(np.concatenate([history, pending.speech_probabilities]))[len(history) :],
            pending.sample_count,
        )


def compute_speech_mask(probabilities: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Return the padded runs above the offset threshold that have two frames above the onset threshold."""
    mask = np.zeros(len(probabilities), bool)
    for start, end in find_runs(probabilities > VAD_OFFSET_THRESHOLD):
        if (probabilities[start:end] > VAD_ONSET_THRESHOLD).sum() >= 2:
            mask[max(0, start - LEADING_PAD_FRAMES) : end + TRAILING_PAD_FRAMES] = True
    return mask


def find_runs(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
