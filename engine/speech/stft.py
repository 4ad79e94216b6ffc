"""The short-time Fourier transform, with a square-root Hann window and 50% overlap."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Waveform = NDArray[np.float32]
Spectrogram = NDArray[np.complex64]  # (hops, bins)


def compute_stft(waveform: Waveform, hop_samples: int) -> Spectrogram:
    padded = np.pad(waveform, (hop_samples, hop_samples + -len(waveform) % hop_samples))
    frames = sliding_window_view(padded, 2 * hop_samples)[::hop_samples]
    return np.asarray(np.fft.rfft(frames * _create_window(hop_samples)), np.complex64)


def invert_stft(spectrogram: Spectrogram) -> Waveform:
    """Return the waveform, padded to a whole number of hops."""
    hop_samples = spectrogram.shape[1] - 1
    frames = np.fft.irfft(spectrogram) * _create_window(hop_samples)
    return np.asarray(frames[:-1, hop_samples:] + frames[1:, :hop_samples], np.float32).reshape(-1)


def _create_window(hop_samples: int) -> Waveform:
    return np.asarray(np.sqrt(np.hanning(2 * hop_samples + 1)[:-1]), np.float32)
