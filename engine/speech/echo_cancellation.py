"""Subtracts the linear part of a loudspeaker's echo, which leaves simultaneous speech intact."""

import numpy as np

from engine.speech.stft import Waveform, compute_stft, invert_stft

HOP_SAMPLES = 4096  # a frame of 0.5 s covers the room's early reflections
MAX_LAG_SAMPLES = 512  # around the given delay
LAG_STEPS_PER_SAMPLE = 4


def cancel_echo(source: Waveform, target: Waveform, delay_samples: int) -> Waveform:
    """Return `target` less its least-squares estimate from `source`.

    Clock drift changes the delay, so each frame is aligned by itself (GCC-PHAT). All frames share one filter.
    """
    reference = compute_stft(np.pad(source, (delay_samples, 0))[: len(source)], HOP_SAMPLES)
    spectrogram = compute_stft(target, HOP_SAMPLES)
    cross_spectra = spectrogram * reference.conj()
    correlations = np.fft.irfft(
        cross_spectra / (np.abs(cross_spectra) + 1e-9), 2 * HOP_SAMPLES * LAG_STEPS_PER_SAMPLE
    )
    steps = np.arange(-MAX_LAG_SAMPLES * LAG_STEPS_PER_SAMPLE, MAX_LAG_SAMPLES * LAG_STEPS_PER_SAMPLE)
    lags = steps[correlations[:, steps].argmax(1)] / LAG_STEPS_PER_SAMPLE
    reference *= np.exp(-2j * np.pi * np.outer(lags, np.fft.rfftfreq(2 * HOP_SAMPLES)))
    response = (spectrogram * reference.conj()).sum(0) / (np.square(np.abs(reference)).sum(0) + 1e-9)
    return invert_stft(spectrogram - response * reference)[: len(target)]
