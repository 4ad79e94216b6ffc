"""Simulates two-channel recordings of two voices: calls, clip-on microphones and a stereo pair in a room."""

from collections.abc import Callable

import numpy as np
from scipy.signal import fftconvolve

from benchmarks.speech.room_simulation import (
    Waveform,
    generate_impulse_response,
    measure_level,
    to_amplitude_ratio,
)
from engine.audio import SAMPLE_RATE, AudioBlock

NOISE_DECIBELS = -40.0
CLOCK_RATIO = 1.0001  # between the loudspeaker and the microphone

Setup = Callable[[Waveform, Waveform, np.random.Generator], tuple[Waveform, Waveform]]


def _propagate(voice: Waveform, decibels: float, delay_seconds: float, rng: np.random.Generator) -> Waveform:
    response = np.pad(generate_impulse_response(0.6, rng), (round(delay_seconds * SAMPLE_RATE), 0))
    response *= to_amplitude_ratio(decibels) / np.linalg.norm(response)
    return np.asarray(fftconvolve(voice, response)[: len(voice)])


def _play_through_loudspeaker(voice: Waveform) -> Waveform:
    positions = np.arange(len(voice))
    return np.asarray(3 * np.tanh(np.interp(positions * CLOCK_RATIO, positions, voice) / 3))


SETUPS: dict[str, Setup] = {
    "headphones": lambda near, far, rng: (near, far),
    "loudspeaker": lambda near, far, rng: (
        near + _propagate(_play_through_loudspeaker(far), -6, 0.12, rng),
        far,
    ),
    "loud loudspeaker": lambda near, far, rng: (
        near + _propagate(_play_through_loudspeaker(far), 0, 0.3, rng),
        far,
    ),
    "clip-on microphones": lambda near, far, rng: (
        near + _propagate(far, -15, 0.005, rng),
        far + _propagate(near, -15, 0.005, rng),
    ),
    "stereo pair": lambda near, far, rng: (
        _propagate(near, 0, 0.003, rng) + _propagate(far, -4, 0.004, rng),
        _propagate(near, -4, 0.004, rng) + _propagate(far, 0, 0.003, rng),
    ),
}


def simulate_channels(setup: str, near: Waveform, far: Waveform, seed: int = 0) -> AudioBlock:
    """Return the voices `near` and `far`, which have equal lengths, as `setup` would record them."""
    rng = np.random.default_rng(seed)
    channels = np.stack(SETUPS[setup](near / measure_level(near), far / measure_level(far), rng))
    channels += rng.normal(size=channels.shape) * to_amplitude_ratio(NOISE_DECIBELS)
    return np.asarray(channels / np.abs(channels).max() * 30000, np.int16)
