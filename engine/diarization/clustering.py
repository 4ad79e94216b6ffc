"""Clusters phrases by speaker: from their embeddings, or else as the best of several initializations."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from engine.core.options import MAX_SPEAKER_COUNT
from engine.diarization.agglomeration import compute_min_speaker_seconds, find_speakers
from engine.diarization.embeddings import score_embeddings
from engine.diarization.features import FeatureMatrices, FloatArray
from engine.diarization.fitting import SpeakerFitter

COMPONENT_COUNT = 3  # principal components, each tried as the axis between two speakers
RESTART_COUNT = 4
SEPARATE_CHANNEL_DECIBELS = 6.0  # between two speakers' channel balance
MIN_PHRASE_COUNT = 3
# Two speakers need a `compute_separation` above MIN_SEPARATION + SMALL_SAMPLE_PENALTY / phrase count.
MIN_SEPARATION, SMALL_SAMPLE_PENALTY = 0.45, 9.0  # few phrases can be separated by chance
MIN_BRIEF_SPEAKER_SEPARATION = 1.7  # a run within one voice reaches about 1.4
MIN_BRIEF_SPEAKER_RUN_COUNT = 10  # fewer give no estimate of one voice's variance
DIALOGUE_LOG_ODDS = 3.5  # a larger text difference between two clusters lowers that threshold
CORROBORATING_LOG_ODDS = 2.0  # partitions by emotion reach about 1
MIN_TEXT_SECONDS, MIN_TEXT_FRACTION = 10.0, 0.2  # the text of a speaker below both differs by chance


def cluster_speakers(features: FeatureMatrices, speaker_count: int | None) -> FloatArray:
    """Return (phrase, speaker) posteriors. If `speaker_count` is None, it is estimated."""
    phrase_count = len(features.durations)
    single_speaker = np.ones((phrase_count, 1))
    if speaker_count == 1 or phrase_count < 2:
        return single_speaker
    fitter, found_count = SpeakerFitter(features), 0
    if features.has_embeddings:
        memberships = find_speakers(features, speaker_count)
        if (found_count := memberships.shape[1]) >= (speaker_count or 2):
            scores = score_embeddings(features, memberships)
            return fitter.refine_posteriors(np.eye(found_count)[scores.argmax(1)], scores)
    best = select_best_fit(
        fitter, list(generate_initializations(fitter, min(speaker_count or 2, phrase_count)))
    )
    if speaker_count:
        return best
    if not has_two_speakers(features, best):
        return single_speaker if features.has_embeddings else _separate_brief_speaker(features)
    # Only the text or the channels overrule embeddings that found one speaker.
    if found_count and not is_corroborated(features, best, DIALOGUE_LOG_ODDS):
        return single_speaker
    # Splitting a clear dialogue would more often divide one person by emotion than find a third.
    if features.has_embeddings or is_corroborated(features, best, DIALOGUE_LOG_ODDS):
        return best
    return _split_speakers(fitter, best)


def _separate_brief_speaker(features: FeatureMatrices) -> FloatArray:
    """Return two speakers if the most atypical run of consecutive phrases is another voice, or else one.

    A speaker with little time adds too little variance for the initializations to find.
    """
    durations = features.durations
    centered = features.voice_features - np.average(features.voice_features, 0, durations)
    sums = np.cumulative_sum(centered * durations[:, None], axis=0, include_initial=True)
    seconds = np.cumulative_sum(durations, include_initial=True)
    ends = np.searchsorted(seconds, seconds + compute_min_speaker_seconds(seconds[-1]))
    starts = np.flatnonzero(ends < len(seconds))
    if len(starts) >= MIN_BRIEF_SPEAKER_RUN_COUNT:
        ends = ends[starts]
        distances = np.linalg.norm(sums[ends] - sums[starts], axis=1) / (seconds[ends] - seconds[starts])
        start, rows = distances.argmax(), np.arange(len(durations))
        memberships = np.eye(2)[((start <= rows) & (rows < ends[start])).astype(int)]
        if compute_separation(features, memberships) > MIN_BRIEF_SPEAKER_SEPARATION:
            # Self-training on so few phrases would drift, so each phrase takes the nearer centroid.
            centroids = _compute_cluster_means(centered, memberships, durations)
            return np.eye(2)[np.square(centered[:, None] - centroids).sum(2).argmin(1)]
    return np.ones((len(durations), 1))


def _split_speakers(fitter: SpeakerFitter, posteriors: FloatArray) -> FloatArray:
    labels, speaker = posteriors.argmax(1), 0
    while speaker <= labels.max() < MAX_SPEAKER_COUNT - 1:
        if len(rows := find_second_voice(fitter.features, np.flatnonzero(labels == speaker))):
            labels[rows] = labels.max() + 1
        else:
            speaker += 1
    return posteriors if labels.max() < 2 else fitter.refine_posteriors(np.eye(labels.max() + 1)[labels])


def find_second_voice(features: FeatureMatrices, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return one speaker's part of `rows` if they are two speakers by voice alone, or else no rows."""
    if len(rows) < MIN_PHRASE_COUNT:
        return rows[:0]
    zeros = np.zeros(len(rows))
    subset = replace(features.select_rows(rows), patient_log_odds=zeros, channel_balance=zeros)
    fitter = SpeakerFitter(subset)
    halves = select_best_fit(fitter, list(generate_initializations(fitter, 2)))
    second_rows = rows[halves.argmax(1) == 1]
    return second_rows if len(second_rows) < len(rows) and has_two_speakers(subset, halves) else rows[:0]


def select_best_fit(
    fitter: SpeakerFitter, initializations: list[FloatArray], log_prior: FloatArray | float = 0.0
) -> FloatArray:
    return max(
        (fitter.refine_posteriors(initial, log_prior) for initial in initializations),
        key=lambda posteriors: score_clustering(fitter, posteriors),
    )


def generate_initializations(fitter: SpeakerFitter, speaker_count: int) -> Iterator[FloatArray]:
    features, points = (
        fitter.features,
        fitter.project_principal_components(max(COMPONENT_COUNT, 2 * speaker_count)),
    )
    if speaker_count == 2:
        for values in (features.patient_log_odds, *points.T[:COMPONENT_COUNT], features.channel_balance):
            if values.std():
                yield np.eye(2)[(values > np.average(values, 0, fitter.weights)).astype(int)]
    for seed in range(RESTART_COUNT * (speaker_count - 2) or 1):
        yield _run_k_means(points, fitter.weights, speaker_count, np.random.default_rng(seed))


def _run_k_means(
    points: FloatArray, weights: FloatArray, cluster_count: int, rng: np.random.Generator
) -> FloatArray:
    points = points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-9)
    centroids = points[
        rng.choice(len(points), cluster_count, replace=False, p=weights**3 / (weights**3).sum())
    ]
    for _ in range(15):
        memberships = np.eye(cluster_count)[np.square(points[:, None] - centroids).sum(2).argmin(1)]
        centroids = _compute_cluster_means(points, memberships, weights)
    return np.asarray(memberships)


def _compute_cluster_means(
    values: NDArray[np.floating], posteriors: FloatArray, weights: FloatArray
) -> FloatArray:
    sample_weights = (posteriors * weights[:, None]).astype(values.dtype)
    return np.asarray(
        sample_weights.T @ values.reshape(len(values), -1) / (sample_weights.sum(0)[:, None] + 1e-9)
    )


def _compute_explained_variance(
    values: FloatArray, posteriors: FloatArray, weights: FloatArray, variance_floor: float
) -> float:
    """Return the fraction of the variance that lies between the speakers."""
    centered = (values - np.average(values, 0, weights)).reshape(len(values), -1)
    between_variance = (
        np.square(_compute_cluster_means(centered, posteriors, weights)).sum(1)
        @ (weights @ posteriors)
        / weights.sum()
    )
    return float(between_variance / (np.average(np.square(centered).sum(1), 0, weights) + variance_floor))


def score_clustering(fitter: SpeakerFitter, posteriors: FloatArray) -> float:
    features, weights = fitter.features, fitter.weights
    sample_weights = weights * features.weights / (weights @ features.weights)
    centroids = _compute_cluster_means(fitter.voice_features, posteriors, sample_weights)
    voice_score = float(
        np.square(centroids - sample_weights @ posteriors @ centroids).sum(1) @ (sample_weights @ posteriors)
    )  # of unit vectors
    # In a group the text would favour splitting one person by what they say.
    text_score = (
        _compute_explained_variance(features.patient_log_odds, posteriors, weights, variance_floor=1.0)
        if posteriors.shape[1] == 2
        else 0
    )
    return voice_score * (1 + 2 * text_score) + _compute_explained_variance(
        features.channel_balance, posteriors, weights, variance_floor=SEPARATE_CHANNEL_DECIBELS**2
    )


def compute_separation(features: FeatureMatrices, posteriors: FloatArray) -> float:
    """Return the squared distance of two centroids, less its sampling bias, over within-cluster variance."""
    voice, weights = features.voice_features, features.durations
    means = _compute_cluster_means(voice, posteriors, weights)
    offsets = voice - means[posteriors.argmax(1)]
    scatter = np.einsum("ij,ij->i", offsets, offsets)
    sample_weights = posteriors * weights[:, None] / (weights @ posteriors + 1e-9)
    sampling_bias = float(np.square(sample_weights).sum(1) @ scatter)
    return float(
        (np.square(means[0] - means[1]).sum() - sampling_bias) / (np.average(scatter, 0, weights) + 1e-9)
    )


def has_two_speakers(features: FeatureMatrices, posteriors: FloatArray) -> bool:
    if len(posteriors) < MIN_PHRASE_COUNT or (features.durations @ posteriors).min() < 0.5:
        return False
    threshold = (MIN_SEPARATION + SMALL_SAMPLE_PENALTY / len(posteriors)) * (
        0.4 if _measure_text_difference(features, posteriors) > DIALOGUE_LOG_ODDS else 1
    )
    return (
        _has_separate_channels(features, posteriors) or compute_separation(features, posteriors) > threshold
    )


def is_corroborated(
    features: FeatureMatrices, posteriors: FloatArray, min_log_odds: float = CORROBORATING_LOG_ODDS
) -> bool:
    """Return True if the text or the channels confirm a partition into two speakers."""
    seconds = features.durations @ posteriors
    has_enough_text = seconds.min() >= min(MIN_TEXT_SECONDS, MIN_TEXT_FRACTION * seconds.sum())
    return posteriors.shape[1] == 2 and (
        (has_enough_text and _measure_text_difference(features, posteriors) > min_log_odds)
        or _has_separate_channels(features, posteriors)
    )


def _measure_text_difference(features: FeatureMatrices, posteriors: FloatArray) -> float:
    return float(np.ptp(_compute_cluster_means(features.patient_log_odds, posteriors, features.weights)))


def _has_separate_channels(features: FeatureMatrices, posteriors: FloatArray) -> bool:
    means = _compute_cluster_means(features.channel_balance, posteriors, features.weights)
    return bool(np.ptp(means) > SEPARATE_CHANNEL_DECIBELS)
