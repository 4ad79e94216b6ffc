import numpy as np
import pytest

from benchmarks.clock_drift import (
    find_click_times,
    measure_max_offset,
    simulate_call,
    simulate_device,
    synchronize_devices,
)
from engine.audio import SAMPLE_RATE


def test_channels_stay_aligned_with_drift_stalls_and_dropouts():
    """Without correction, the clocks alone would differ by 0.4 seconds."""
    audio = simulate_call(200, -1000, 1000)
    assert measure_max_offset(audio) < 0.06
    assert audio.shape[1] / SAMPLE_RATE == pytest.approx(200, abs=0.5)
    missing_clicks = [set(range(1, 20)) - find_click_times(channel).keys() for channel in audio]
    assert missing_clicks == [{8, 9}, {14, 15}]


def test_jitter_and_stalls_insert_no_silence():
    devices = [simulate_device(60, stall_probability=0.02, seed=seed) for seed in (1, 2)]
    for channel in map(np.trim_zeros, synchronize_devices(*devices)):
        assert channel[: 57 * SAMPLE_RATE].all()  # a stall just before the end looks like a dropout


@pytest.mark.parametrize("interruption", ["dropouts", "outages"])
def test_time_without_any_device_is_omitted(interruption):
    audio = synchronize_devices(
        *(simulate_device(280, seed=s, **{interruption: [(21, 269)]}) for s in (1, 2))
    )
    assert audio.shape[1] / SAMPLE_RATE == pytest.approx(32, abs=0.5)
    assert measure_max_offset(audio) < 0.05


def test_hung_device_does_not_block_the_other_and_its_late_audio_is_kept():
    hung_device = [(max(time, 47) if time > 15 else time, block) for time, block in simulate_device(101)]
    left, right = map(find_click_times, synchronize_devices(simulate_device(101, seed=1), hung_device))
    assert left.keys() == right.keys()
    assert right[2] - left[2] > 1
    assert right[10] == pytest.approx(left[10], abs=0.05)
