import random
from itertools import pairwise

import pytest

from engine.audio.gaps import GapDetector

BLOCK_SECONDS = 0.1


def detect_gaps(intervals, paused_indices=(), trailing_seconds=0.0):
    detector, now, position = GapDetector(0.0, "microphone"), 0.0, 0.0
    for index, interval in enumerate(intervals):
        now += interval
        paused = index in paused_indices
        detector.add_block(now, BLOCK_SECONDS, position, paused=paused)
        position += 0 if paused else BLOCK_SECONDS
    detector.finish(now + trailing_seconds, position)
    return detector.gaps


@pytest.mark.parametrize("delivered_fraction", [0.1, 0.5, 0.9, 0.98])
@pytest.mark.parametrize("burst_size", [1, 4])
def test_steady_frame_loss_is_one_gap(delivered_fraction, burst_size):
    burst = [burst_size * BLOCK_SECONDS / delivered_fraction] + [0.0] * (burst_size - 1)
    gaps = detect_gaps([0.1] * 600 + burst * (3000 // burst_size) + [0.1] * 600)
    (gap,) = gaps
    assert gap.seconds == pytest.approx(300 / delivered_fraction - 300, rel=0.02, abs=1)
    assert (gap.start, gap.end) == pytest.approx((60, 360), abs=20)


@pytest.mark.parametrize("seed", range(5))
def test_jitter_stalls_and_clock_drift_are_no_gap(seed):
    rng, arrival_times = random.Random(seed), [0.0]
    for index in range(1, 36000):
        delay = rng.uniform(1, 8) if rng.random() < 0.002 else rng.uniform(0, 0.08)
        arrival_times.append(max(arrival_times[-1], index * BLOCK_SECONDS * 1.001 + delay))
    intervals = [after - before for before, after in pairwise(arrival_times)]
    assert detect_gaps(intervals + [0.0] * 80) == []


def test_single_interruption_has_a_position_and_no_range():
    (gap,) = detect_gaps([0.1] * 100 + [240.1] + [0.1] * 100)
    assert (gap.start, gap.seconds, gap.end) == (pytest.approx(10), pytest.approx(240, abs=0.1), None)


def test_audio_missing_at_the_end_is_a_gap():
    (gap,) = detect_gaps([0.1] * 100, trailing_seconds=30)
    assert (gap.start, gap.seconds) == pytest.approx((10, 30), abs=0.1)


def test_loss_during_a_pause_is_no_gap():
    assert detect_gaps([0.1] * 100 + [0.2] * 100 + [60] + [0.1] * 100, paused_indices=range(100, 201)) == []
