"""Measures the offset between the channels of a call, with two simulated devices that have their own clocks.

python -m benchmarks.clock_drift
"""

import numpy as np

from engine.audio import SAMPLE_RATE
from engine.audio.input_devices import IDLE_BLOCK, TimedBlock
from engine.audio.synchronization import ChannelSynchronizer

BLOCK_FRAMES = 1600
CLICK_INTERVAL_SECONDS = 10
NOISE = np.random.default_rng(0).integers(1, 100, BLOCK_FRAMES, np.int16)  # never zero, unlike padding
CLOCK_ORIGIN = 5000.0


def simulate_device(seconds, ppm=0, dropouts=(), outages=(), stall_probability=0.0, seed=0):
    """Yield (arrival time, block).

    All devices hear a click at the same times; its value is 100 plus its index.
    Blocks within `dropouts` are lost silently. One of `outages` also closes the device, after 3 seconds.
    """
    rng, rate = np.random.default_rng(seed), SAMPLE_RATE * (1 + ppm / 1e6)
    first_time, delivery_time, is_closed = rng.uniform(0, 0.3), 0.0, False
    for index in range(int(seconds * rate / BLOCK_FRAMES)):
        start, end = (
            first_time + frame / rate for frame in (index * BLOCK_FRAMES, (index + 1) * BLOCK_FRAMES)
        )
        if any(first <= start < last for first, last in outages):
            if not is_closed and start > delivery_time + 3:
                is_closed = True
                yield start, IDLE_BLOCK
        elif not any(first <= start < last for first, last in dropouts):
            samples, click_index = NOISE, int(end // CLICK_INTERVAL_SECONDS)
            if (click_offset := click_index * CLICK_INTERVAL_SECONDS - start) >= 0:
                samples = NOISE.copy()
                samples[int(click_offset * rate)] = 100 + click_index
            delay = rng.uniform(0.2, 2) if rng.random() < stall_probability else rng.uniform(0, 0.04)
            delivery_time, is_closed = max(delivery_time, end + delay), False
            yield delivery_time, TimedBlock(CLOCK_ORIGIN + delivery_time, samples)
    yield delivery_time, IDLE_BLOCK


def synchronize_devices(*devices):
    synchronizer = ChannelSynchronizer(len(devices))
    events = [(time, channel, block) for channel, device in enumerate(devices) for time, block in device]
    events.sort(key=lambda event: event[0])
    return np.hstack([audio for _, *arguments in events for audio in synchronizer.add_block(*arguments)])


def find_click_times(samples):
    return {int(samples[index]) - 100: index / SAMPLE_RATE for index in np.flatnonzero(samples >= 100)}


def measure_max_offset(audio):
    left, right = map(find_click_times, audio)
    return max(abs(left[index] - right[index]) for index in left.keys() & right.keys())


def simulate_call(seconds, microphone_ppm, system_audio_ppm):
    """Each device has stalls, loses 0.25 s every 100 s, and is unplugged once for 28 s."""
    dropouts = [(start, start + 0.25) for start in range(13, seconds, 50)]
    return synchronize_devices(
        simulate_device(seconds, microphone_ppm, dropouts[::2], [(71, 99)], stall_probability=0.002, seed=1),
        simulate_device(
            seconds, system_audio_ppm, dropouts[1::2], [(131, 159)], stall_probability=0.002, seed=2
        ),
    )


if __name__ == "__main__":
    max_offset = measure_max_offset(simulate_call(3600, -300, 400))
    print(
        f"Largest offset in one hour, with clocks 700 ppm apart: {max_offset * 1000:.0f} ms (target: 100 ms)"
    )
