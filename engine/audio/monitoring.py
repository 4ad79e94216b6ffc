"""Tracks the level and the gaps of each source of a recording, and words its warnings."""

import math
import sys
import time

import numpy as np
from numpy.typing import NDArray

from engine.audio import SAMPLE_RATE
from engine.audio.gaps import CaptureSource, GapDetector
from localization import N_, _

MICROPHONE_TIMEOUT_SECONDS = 3.0  # without a signal, before a warning
SYSTEM_AUDIO_DEVICE_TIMEOUT_SECONDS = 5.0  # without a block; reopening the device takes less
FIRST_CALL_SIGNAL_TIMEOUT_SECONDS = 10.0
CALL_SIGNAL_TIMEOUT_SECONDS = 60.0  # call apps play digital silence while the client listens
MIN_CALL_SIGNAL_SECONDS = 1.0  # in total; a notification sound is shorter
MAX_MUTED_PEAK_TO_PEAK = 2  # a muted input gives a constant, or dither; the quietest room gives more
METER_RANGE_DECIBELS = 60
METER_TIMEOUT_SECONDS = 1.0

NO_SOUND_WARNING = N_(
    "No sound from the microphone. Check that it is plugged in and not muted, or choose another."
)
MACOS_NO_SOUND_WARNING = N_(
    "No sound from the microphone. Check that it is not muted, and that your terminal has permission: "
    "System Settings, Privacy & Security, Microphone."
)
FRAME_LOSS_WARNING = N_("The microphone delivers only part of the audio. Reconnect it, or choose another.")
SILENT_CALL_WARNING = N_(
    "No sound from the call. If your client is speaking, set the call's speaker to the system's default."
)
MACOS_SILENT_CALL_WARNING = N_(
    "No sound from the call. If your client is speaking, give your terminal permission: "
    "System Settings, Privacy & Security, Screen & System Audio Recording."
)
NO_SYSTEM_AUDIO_WARNING = N_(
    "The computer's sound is not being recorded. Reconnect the headphones, "
    "or use the loudspeaker so that the microphone hears your client."
)
SYSTEM_AUDIO_FRAME_LOSS_WARNING = N_("Only part of the computer's sound arrives. Close other programs.")


class SourceMonitor:
    """Positions are seconds of recorded audio."""

    def __init__(self, source: CaptureSource, position: float) -> None:
        self._gap_detector = GapDetector(time.time(), source)  # the monotonic clock stops during sleep
        self.gaps = self._gap_detector.gaps
        self._position = position  # after the last block; in a call, the other source may have gone on
        self._level = 0.0
        self._was_idle = False
        self._last_block_time = time.monotonic()

    @property
    def level(self) -> float:
        """From 0 to 1, on a decibel scale."""
        return self._level if time.monotonic() - self._last_block_time < METER_TIMEOUT_SECONDS else 0.0

    def add_block(self, samples: NDArray[np.int16], position: float, *, paused: bool) -> None:
        """`position` is the length of the recording with `samples`."""
        duration, is_idle = len(samples) / SAMPLE_RATE, not samples.size
        peak_to_peak = 0 if is_idle else int(samples.max()) - int(samples.min())
        self._level = max(0.0, 1 + 20 * math.log10(max(peak_to_peak, 1) / 65536) / METER_RANGE_DECIBELS)
        if peak_to_peak > MAX_MUTED_PEAK_TO_PEAK:
            self._add_signal(duration)
        self._gap_detector.add_block(
            time.time(), duration, self._position, paused=paused or is_idle or self._was_idle
        )
        self._position, self._was_idle, self._last_block_time = position, is_idle, time.monotonic()

    def finish(self, stop_time: float) -> None:
        """Report the audio that is missing before the wall-clock `stop_time`."""
        self._gap_detector.finish(stop_time, self._position)

    def _add_signal(self, duration: float) -> None:
        raise NotImplementedError


class MicrophoneMonitor(SourceMonitor):
    def __init__(self) -> None:
        super().__init__("microphone", 0.0)
        self._last_signal_time = time.monotonic()

    @property
    def warning(self) -> str | None:
        if time.monotonic() - self._last_signal_time > MICROPHONE_TIMEOUT_SECONDS:
            # Without its permission, macOS delivers zeros and no error.
            return _(MACOS_NO_SOUND_WARNING if sys.platform == "darwin" else NO_SOUND_WARNING)
        return _(FRAME_LOSS_WARNING) if self._gap_detector.is_losing_frames(self._position) else None

    def _add_signal(self, duration: float) -> None:
        self._last_signal_time = time.monotonic()


class SystemAudioMonitor(SourceMonitor):
    def __init__(self, position: float) -> None:
        super().__init__("system_audio", position)
        self._signal_seconds = 0.0
        self._signal_deadline = time.monotonic() + FIRST_CALL_SIGNAL_TIMEOUT_SECONDS

    @property
    def warning(self) -> str | None:
        if time.monotonic() - self._last_block_time > SYSTEM_AUDIO_DEVICE_TIMEOUT_SECONDS:
            return _(NO_SYSTEM_AUDIO_WARNING)
        if time.monotonic() > self._signal_deadline:
            return _(MACOS_SILENT_CALL_WARNING if sys.platform == "darwin" else SILENT_CALL_WARNING)
        is_losing_frames = self._gap_detector.is_losing_frames(self._position)
        return _(SYSTEM_AUDIO_FRAME_LOSS_WARNING) if is_losing_frames else None

    def _add_signal(self, duration: float) -> None:
        self._signal_seconds += duration
        if self._signal_seconds >= MIN_CALL_SIGNAL_SECONDS:
            self._signal_seconds, self._signal_deadline = 0.0, time.monotonic() + CALL_SIGNAL_TIMEOUT_SECONDS
