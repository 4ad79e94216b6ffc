"""Suppresses the sound of one channel in the other: a loudspeaker's echo, or a neighbor's voice.

An echo's linear part is cancelled first. The rest is suppressed by comparing power spectra, which tolerates
loudspeaker distortion but also attenuates simultaneous speech.
"""

from dataclasses import dataclass
from statistics import median

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from engine.speech.echo_cancellation import cancel_echo
from engine.speech.stft import Spectrogram, Waveform, compute_stft, invert_stft
from engine.speech.vad import FRAME_SAMPLES

HOP_SAMPLES = FRAME_SAMPLES // 2  # 16 ms
MAX_DELAY_HOPS = 40  # 640 ms; Bluetooth loudspeakers take up to 300
MIN_CORRELATION = 0.05  # of the two channels' spectral onsets
MIN_PEAK_RATIO = 7  # over the median correlation of all delays, which is higher in a short window
REVERBERATION_HOPS = 20
REVERBERATION_DECAY = 0.7  # of the power in each hop, for a reverberation time of 0.6 s
LOUD_QUANTILE = 0.8  # the crosstalk's gain is measured where its source is louder than this
GAIN_QUANTILE = 0.3  # low, since the channel's own speech only adds power
SUPPRESSION_MARGIN = 10.0  # times the predicted crosstalk power
BAND_BINS = 5  # smooths the peaks of a room's frequency response
MIN_RETAINED_POWER = 0.2  # of a frame; what remains below it is residual crosstalk
GATE_RADIUS_FRAMES = 2
CANCELLATION_ERROR_POWER = 0.012  # of the echo's power
CANCELLATION_RADIUS_FRAMES = 9  # the canceller's long frames spread its error in time

PowerSpectrogram = NDArray[np.float32]  # (hops, bins)


@dataclass(frozen=True)
class CleanedChannel:
    waveform: Waveform
    has_echo: bool  # the other channel arrives in it with an audible delay


def suppress_crosstalk(channels: NDArray[np.float32]) -> list[CleanedChannel]:
    """Take (2, samples) audio whose length is a multiple of FRAME_SAMPLES."""
    powers = [_compute_power(compute_stft(waveform, HOP_SAMPLES)) for waveform in channels]
    cleaned = []
    for own, other in ((0, 1), (1, 0)):
        waveform, delay = channels[own], _estimate_delay(powers[other], powers[own])
        has_echo = delay is not None and delay > 1
        if delay is not None:
            cancelled = cancel_echo(channels[other], waveform, delay * HOP_SAMPLES) if has_echo else waveform
            suppressed = _suppress_residual(powers[other], cancelled, delay)
            waveform = _mute_residual_frames(suppressed, cancelled, echo=waveform - cancelled)
        cleaned.append(CleanedChannel(waveform, has_echo))
    return cleaned


def _compute_power(spectrogram: Spectrogram) -> PowerSpectrogram:
    padded = np.pad(np.abs(spectrogram) ** 2, ((0, 0), (BAND_BINS // 2, BAND_BINS // 2)), "edge")
    return np.asarray(sliding_window_view(padded, BAND_BINS, 1).mean(2) + 1e-9, np.float32)


def _suppress_residual(source: PowerSpectrogram, target: Waveform, delay: int) -> Waveform:
    spectrogram = compute_stft(target, HOP_SAMPLES)
    power = _compute_power(spectrogram)
    gains = (1 - SUPPRESSION_MARGIN * _predict_crosstalk(source, power, delay) / power).clip(0)
    return invert_stft(spectrogram * gains)


def _mute_residual_frames(suppressed: Waveform, cancelled: Waveform, echo: Waveform) -> Waveform:
    """Return `suppressed` without the frames that hold only residual crosstalk."""
    threshold = MIN_RETAINED_POWER * _smooth_frame_power(cancelled, GATE_RADIUS_FRAMES)
    threshold += CANCELLATION_ERROR_POWER * _smooth_frame_power(echo, CANCELLATION_RADIUS_FRAMES)
    return suppressed * (_smooth_frame_power(suppressed, GATE_RADIUS_FRAMES) > threshold).repeat(
        FRAME_SAMPLES
    )


def _smooth_frame_power(waveform: Waveform, radius_frames: int) -> NDArray[np.float32]:
    power = np.pad(np.square(waveform).reshape(-1, FRAME_SAMPLES).mean(1), radius_frames)
    return np.asarray(sliding_window_view(power, 2 * radius_frames + 1).mean(1), np.float32)


def _estimate_delay(source: PowerSpectrogram, target: PowerSpectrogram) -> int | None:
    """Return the hops by which `source` precedes its copy in `target`, or None if there is no such copy."""
    source_onsets, target_onsets = (_compute_onsets(power) for power in (source, target))
    correlations = {
        delay: float(np.vdot(np.roll(source_onsets, delay, 0), target_onsets))
        for delay in range(-MAX_DELAY_HOPS, MAX_DELAY_HOPS + 1)
    }
    delay = max(correlations, key=correlations.__getitem__)
    threshold = max(MIN_CORRELATION, MIN_PEAK_RATIO * median(map(abs, correlations.values())))
    return max(delay, 0) if delay >= -1 and correlations[delay] > threshold else None


def _compute_onsets(power: PowerSpectrogram) -> PowerSpectrogram:
    """Return the change in log power, less its mean over frequency, scaled to unit norm."""
    bands = power[:, : FRAME_SAMPLES // 4 : BAND_BINS]  # up to 4 kHz
    onsets = np.diff(np.log(bands + bands.mean() / 1000), axis=0)
    onsets -= onsets.mean(1, keepdims=True)
    return np.asarray(onsets / (np.linalg.norm(onsets) + 1e-9), np.float32)


def _predict_crosstalk(source: PowerSpectrogram, target: PowerSpectrogram, delay: int) -> PowerSpectrogram:
    """Return the power that `source` contributes to `target`."""
    start = max(delay - 1, 0)
    reference = np.zeros_like(source)
    for shift in range(start, min(start + REVERBERATION_HOPS, len(source))):
        decayed = source[: len(source) - shift] * REVERBERATION_DECAY ** max(shift - delay - 1, 0)
        np.maximum(reference[shift:], decayed, out=reference[shift:])
    loud_hops = np.argsort(reference, 0)[int(LOUD_QUANTILE * len(reference)) :]
    ratios = np.take_along_axis(target / (reference + 1e-9), loud_hops, 0)
    return np.asarray(reference * np.quantile(ratios, GAIN_QUANTILE, 0), np.float32)
