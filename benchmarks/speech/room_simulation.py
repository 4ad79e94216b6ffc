"""Simulates a single room microphone from a clean two-speaker recording."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.signal import fftconvolve, lfilter

from benchmarks.speech.scoring import Reference, align_words
from engine.audio import SAMPLE_RATE, AudioBlock
from engine.speech.segment import TranscribedSegment

Waveform = NDArray[np.float64]

RT60_SECONDS = 0.5  # reverberation time
NEAR_DRR_DECIBELS = 10.0  # direct-to-reverberant ratio of the near speaker
FAR_ATTENUATION_DECIBELS = 12.0  # of the far speaker's direct path; the reverberation is the same
SNR_DECIBELS = 25.0  # relative to the near speaker


def simulate_room(
    audio: AudioBlock,
    segments: Sequence[TranscribedSegment],
    reference: Reference,
    far_speaker: str,
    seed: int,
) -> AudioBlock:
    """Return `audio` with reverberation and noise. Aligning `segments` to `reference` gives the turns."""
    rng = np.random.default_rng(seed)
    mono, is_far = audio.mean(0), _compute_speaker_mask(far_speaker, segments, reference, audio.shape[1])
    mixture = np.zeros(len(mono))
    for mask, direct_gain in ((~is_far, 1.0), (is_far, to_amplitude_ratio(-FAR_ATTENUATION_DECIBELS))):
        voice = mono * mask
        mixture += fftconvolve(voice / measure_level(voice), generate_impulse_response(direct_gain, rng))[
            : len(mono)
        ]
    noise = lfilter([1], [1, -0.9], rng.normal(size=len(mixture)))
    mixture += noise / noise.std() * to_amplitude_ratio(-SNR_DECIBELS)
    return np.asarray(mixture / np.abs(mixture).max() * 30000, np.int16)[None]


def _compute_speaker_mask(
    speaker: str, segments: Sequence[TranscribedSegment], reference: Reference, sample_count: int
) -> NDArray[np.bool_]:
    phrases = [phrase for segment in segments for phrase in segment.phrases]
    votes: dict[int, Counter[str]] = defaultdict(Counter)
    for reference_speaker, index in align_words(
        reference, [(phrase.text, index) for index, phrase in enumerate(phrases)]
    )[2]:
        votes[index][reference_speaker] += 1
    mask, end = np.zeros(sample_count, bool), 0.0
    for index, counts in sorted(votes.items()):
        mask[round((end + phrases[index].start) / 2 * SAMPLE_RATE) :] = counts.most_common(1)[0][0] == speaker
        end = phrases[index].end
    return mask


def measure_level(voice: Waveform) -> float:
    """Return the 90th percentile of frame RMS, which ignores pauses."""
    return float(np.quantile(voice[: len(voice) // 800 * 800].reshape(-1, 800).std(1), 0.9))


def generate_impulse_response(direct_gain: float, rng: np.random.Generator) -> Waveform:
    seconds = np.arange(round(RT60_SECONDS * SAMPLE_RATE)) / SAMPLE_RATE
    response: Waveform = rng.normal(size=len(seconds)) * 1000 ** (-seconds / RT60_SECONDS) * (seconds > 0.005)
    response *= to_amplitude_ratio(-NEAR_DRR_DECIBELS) / np.linalg.norm(response)
    response[0] = direct_gain
    return response


def to_amplitude_ratio(decibels: float) -> float:
    return float(10 ** (decibels / 20))
