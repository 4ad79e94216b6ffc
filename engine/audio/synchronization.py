"""Joins devices that have their own clocks into the channels of one stream.

Each block is placed on the system's monotonic clock, so that neither device depends on the other.
"""

from collections import deque
from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from engine.audio import SAMPLE_RATE, AudioBlock
from engine.audio.capture_process import PERIOD_FRAMES
from engine.audio.input_devices import TimedBlock

LOOKAHEAD_SECONDS = 0.45  # of deliveries; a delay is made up within it, and a dropout is not
MAX_LOOKAHEAD_STEP_SECONDS = 0.15  # a stall does not count as lookahead
TOLERANCE_FRAMES = SAMPLE_RATE * 15 // 1000  # a smaller offset is jitter
MIN_DROPOUT_FRAMES = SAMPLE_RATE * 60 // 1000  # a smaller offset is drift
CORRECTION_GAIN = 0.02  # the fraction of the offset that one block corrects
MAX_CORRECTION = 0.1  # as a fraction of the block's length
MAX_LEAD_FRAMES = 30 * SAMPLE_RATE  # limits the wait for a device whose process hangs

type Samples = NDArray[np.int16]


class ChannelSynchronizer:
    """A channel is silent while its device is idle. Time in which all are idle is omitted."""

    def __init__(self, channel_count: int) -> None:
        self._timelines = [_Timeline() for _ in range(channel_count)]
        self._position = 0

    def add_block(self, channel: int, block: TimedBlock) -> list[AudioBlock]:
        """Return the audio that `block` completes. An empty block flushes its channel."""
        self._timelines[channel].add_block(block)
        return list(self._iter_complete_blocks())

    def _iter_complete_blocks(self) -> Iterator[AudioBlock]:
        last_end = max(timeline.end for timeline in self._timelines)
        active_ends = [timeline.end for timeline in self._timelines if timeline.pending_blocks]
        end = max(min(active_ends, default=last_end), last_end - MAX_LEAD_FRAMES)
        while starts := [timeline.segments[0][0] for timeline in self._timelines if timeline.segments]:
            if (start := max(self._position, min(starts))) >= end:
                return
            self._position = min(end, start + PERIOD_FRAMES)
            yield np.stack([timeline.pop_samples(start, self._position) for timeline in self._timelines])


class _Timeline:
    """One device's samples, with positions in frames of the monotonic clock."""

    def __init__(self) -> None:
        self.pending_blocks: deque[TimedBlock] = deque()  # empty only while the device is idle
        self.segments: deque[tuple[int, Samples]] = deque()  # (start, samples)
        self.end = 0

    def add_block(self, block: TimedBlock) -> None:
        if block.samples.size:
            self.pending_blocks.append(block)
        while self.pending_blocks and (not block.samples.size or self._has_lookahead()):
            self._place_oldest_block()

    def pop_samples(self, start: int, end: int) -> Samples:
        """Remove and return the samples from `start` to `end`, with zeros where there are none."""
        output = np.zeros(end - start, np.int16)
        while self.segments and self.segments[0][0] < end:
            segment_start, samples = self.segments.popleft()
            head, tail = np.split(samples, [end - segment_start])
            output[segment_start - start :][: len(head)] = head
            if tail.size:
                self.segments.appendleft((end, tail))
        self.end = max(self.end, end)
        return output

    def _has_lookahead(self) -> bool:
        intervals = (b.delivery_time - a.delivery_time for a, b in pairwise(self.pending_blocks))
        return sum(min(interval, MAX_LOOKAHEAD_STEP_SECONDS) for interval in intervals) >= LOOKAHEAD_SECONDS

    def _place_oldest_block(self) -> None:
        # A block can be delivered late but never early, so the earliest start that any implies is the best.
        frame_counts = accumulate(len(block.samples) for block in self.pending_blocks)
        start = min(
            round(block.delivery_time * SAMPLE_RATE) - frame_count
            for block, frame_count in zip(self.pending_blocks, frame_counts, strict=True)
        )
        samples, offset = self.pending_blocks.popleft().samples, start - self.end
        if offset >= MIN_DROPOUT_FRAMES:
            self.end = start
        elif abs(offset) > TOLERANCE_FRAMES:
            correction = min(
                CORRECTION_GAIN * (abs(offset) - TOLERANCE_FRAMES), MAX_CORRECTION * len(samples)
            )
            samples = _adjust_length(samples, round(correction if offset > 0 else -correction))
        self.segments.append((self.end, samples))
        self.end += len(samples)


def _adjust_length(samples: Samples, frame_delta: int) -> Samples:
    """Repeat or delete `frame_delta` samples where the waveform is flattest. The others stay unchanged."""
    indices = np.abs(np.diff(samples.astype(np.int32))).argsort()[: abs(frame_delta)]
    return np.insert(samples, indices, samples[indices]) if frame_delta > 0 else np.delete(samples, indices)
