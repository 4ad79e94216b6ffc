"""Detects lost audio by comparing the duration of the delivered frames with the wall clock."""

from collections import deque
from typing import Literal, NamedTuple

from engine.audio.capture_process import PERIOD_MS
from engine.core.formatting import format_timestamp
from engine.core.messages import UserMessage
from localization import N_

MIN_GAP_SECONDS = 2.0
JITTER_SECONDS = 0.3
MAX_CLOCK_DRIFT = 0.002  # relative rate difference between the device's clock and the system's
LAG_SAMPLE_COUNT = 5
MIN_SAMPLE_INTERVAL_SECONDS = PERIOD_MS / 2000  # blocks that arrive faster come from a backlog
MERGE_SECONDS = 30.0  # of audio; frame loss that recurs within it extends the previous gap
WARNING_SECONDS = 5.0  # of audio after the last frame loss

type CaptureSource = Literal["microphone", "system_audio"]

INTERRUPTION_MESSAGES: dict[CaptureSource, str] = {
    "microphone": N_(
        "At {start} the recording has a gap of {length}: the computer slept, or the microphone was away."
    ),
    "system_audio": N_("At {start} the computer's sound has a gap of {length}."),
}
FRAME_LOSS_MESSAGES: dict[CaptureSource, str] = {
    "microphone": N_(
        "From {start} to {end} the recording has gaps of {length} in total: "
        "the microphone delivered only part of the audio."
    ),
    "system_audio": N_("From {start} to {end} the computer's sound has gaps of {length} in total."),
}


class RecordingGap(NamedTuple):
    """`seconds` of audio are missing at position `start`, or spread between `start` and `end`."""

    source: CaptureSource
    start: float
    seconds: float
    end: float | None = None

    @property
    def warning(self) -> UserMessage:
        start, length = format_timestamp(self.start), format_timestamp(self.seconds)
        if self.end is None:
            return UserMessage(INTERRUPTION_MESSAGES[self.source], start=start, length=length)
        return UserMessage(
            FRAME_LOSS_MESSAGES[self.source], start=start, end=format_timestamp(self.end), length=length
        )


class GapDetector:
    """Lag is elapsed time minus delivered audio. A stall raises it temporarily, and lost audio permanently.

    Times are wall-clock seconds, and positions are seconds of recorded audio.
    """

    def __init__(self, start_time: float, source: CaptureSource) -> None:
        self._source = source
        self.gaps: list[RecordingGap] = []
        self._last_arrival_time = start_time
        self._lag = 0.0
        self._lag_samples: deque[tuple[float, float]] = deque(maxlen=LAG_SAMPLE_COUNT)  # (lag, position)
        self._confirmed_lag = 0.0
        self._unreported_loss = 0.0
        self._loss_start = 0.0

    def add_block(self, arrival_time: float, duration: float, position: float, *, paused: bool) -> None:
        interval, self._last_arrival_time = arrival_time - self._last_arrival_time, arrival_time
        self._lag += interval - duration * (1 + MAX_CLOCK_DRIFT)
        if paused:
            self._lag_samples.clear()
            self._confirmed_lag = self._lag
        elif interval > MIN_SAMPLE_INTERVAL_SECONDS:
            self._lag_samples.append((self._lag, position))
            if len(self._lag_samples) == LAG_SAMPLE_COUNT:
                self._confirm_lag(min(lag for lag, _ in self._lag_samples), self._lag_samples[0][1])

    def finish(self, stop_time: float, position: float) -> None:
        """Report audio missing at the end. Call it after the backlog has been read."""
        self._confirm_lag(self._lag + stop_time - self._last_arrival_time, position)

    def is_losing_frames(self, position: float, window_seconds: float = WARNING_SECONDS) -> bool:
        end = self.gaps[-1].end if self.gaps else None
        return end is not None and position - end < window_seconds

    def _confirm_lag(self, lag: float, position: float) -> None:
        increase, self._confirmed_lag = lag - self._confirmed_lag, lag
        if increase > MIN_GAP_SECONDS:
            if self.gaps and position - (self.gaps[-1].end or self.gaps[-1].start) < MIN_GAP_SECONDS:
                self._extend_last_gap(increase, position)
            else:
                self.gaps.append(RecordingGap(self._source, position, increase))
            return
        if self._unreported_loss < JITTER_SECONDS:
            self._loss_start = position
        self._unreported_loss = max(0.0, self._unreported_loss + increase)
        if self._unreported_loss > JITTER_SECONDS and self.is_losing_frames(position, MERGE_SECONDS):
            self._extend_last_gap(self._unreported_loss, position)
            self._unreported_loss = 0.0
        elif self._unreported_loss > MIN_GAP_SECONDS:
            self.gaps.append(RecordingGap(self._source, self._loss_start, self._unreported_loss, position))
            self._unreported_loss = 0.0

    def _extend_last_gap(self, lost_seconds: float, position: float) -> None:
        previous = self.gaps[-1]
        self.gaps[-1] = previous._replace(seconds=previous.seconds + lost_seconds, end=position)
