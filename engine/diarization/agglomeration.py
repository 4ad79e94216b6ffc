"""Finds the speakers among speaker embeddings by average-linkage clustering.

The similarity of two clusters is the mean correlation of their phrases, corrected for phrase duration: about
0.9 within one calm voice, 0.4 to 0.7 between one person's emotions, and up to 0.45 between two people.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from engine.core.options import MAX_SPEAKER_COUNT
from engine.diarization.embeddings import weight_embeddings
from engine.diarization.features import FeatureMatrices, FloatArray

# Clusters are two people below these similarities. A second person is expected, and a third is not.
SECOND_SPEAKER_THRESHOLD, FURTHER_SPEAKER_THRESHOLD = 0.55, 0.47
SIMILARITY_NOISE = 0.25  # lowers both thresholds, over the square root of the smaller cluster's seconds
MIN_SPEAKER_SECONDS = 2.5
MIN_SPEAKER_FRACTION = 0.005  # unless the count is given: a long session has more laughter and noise
MIN_PHRASE_SECONDS = 0.5  # shorter phrases cluster by their words
MAX_CLUSTERED_PHRASES = 1500  # the longest; bounds the similarity matrix


def find_speakers(features: FeatureMatrices, speaker_count: int | None) -> FloatArray:
    """Return one-hot (phrase, speaker) memberships, with zero rows for short phrases and outliers.

    There are fewer than `speaker_count` columns if there is too little speech.
    """
    vectors = weight_embeddings(features)
    clusters = _find_candidates(features, vectors, speaker_count or 0)
    while len(clusters) > (speaker_count or 1):
        means = clusters @ vectors / (clusters @ features.weights)[:, None]
        seconds = clusters @ features.durations
        threshold = SECOND_SPEAKER_THRESHOLD if len(clusters) == 2 else FURTHER_SPEAKER_THRESHOLD
        similarities = means @ means.T
        np.fill_diagonal(similarities, -np.inf)
        margins = similarities - threshold + SIMILARITY_NOISE / np.sqrt(np.minimum.outer(seconds, seconds))
        if margins.max() < 0 and speaker_count is None and len(clusters) <= MAX_SPEAKER_COUNT:
            break
        # Ordering by margin would merge a brief speaker before the two emotions of a dominant one.
        similarities[margins < min(margins.max(), 0)] = -np.inf
        kept, merged = np.unravel_index(similarities.argmax(), similarities.shape)
        clusters[kept] += clusters[merged]
        clusters = np.delete(clusters, merged, 0)
    return clusters.T


def compute_min_speaker_seconds(total_seconds: float) -> float:
    return max(MIN_SPEAKER_SECONDS, MIN_SPEAKER_FRACTION * total_seconds)


def _find_candidates(features: FeatureMatrices, vectors: FloatArray, min_count: int) -> FloatArray:
    """Return (cluster, phrase) memberships of the clusters that are long and distinct enough."""
    longest = np.argsort(-features.durations, kind="stable")[:MAX_CLUSTERED_PHRASES]
    rows = longest[features.durations[longest] >= MIN_PHRASE_SECONDS]
    min_seconds = (
        MIN_SPEAKER_SECONDS if min_count else compute_min_speaker_seconds(features.durations[rows].sum())
    )
    selected = np.zeros((0, len(rows)), bool)
    for similarity, labels in iter_merges(vectors[rows], features.weights[rows]):
        long_labels = np.flatnonzero(np.bincount(labels, features.durations[rows]) >= min_seconds)
        if len(long_labels) >= min_count:
            selected = labels == long_labels[:, None]
            if similarity < SECOND_SPEAKER_THRESHOLD:
                break
    clusters = np.zeros((len(selected), len(vectors)))
    clusters[:, rows] = selected
    return clusters


def iter_merges(vectors: FloatArray, weights: FloatArray) -> Iterator[tuple[float, NDArray[np.int64]]]:
    """Yield the similarity of the two closest clusters and the labels before they merge; finally, -inf.

    The similarity of two clusters is the dot product of their summed `vectors` over their summed `weights`.
    """
    labels, weights = np.arange(len(vectors)), weights.copy()
    similarities = vectors @ vectors.T / np.outer(weights, weights)
    np.fill_diagonal(similarities, -np.inf)
    row_maxima = similarities.max(1, initial=-np.inf)
    for _ in range(len(vectors)):
        kept = int(row_maxima.argmax())
        merged = int(similarities[kept].argmax())
        yield float(row_maxima[kept]), labels
        if np.isinf(row_maxima[kept]):
            return
        pair = [kept, merged]
        stale_rows = np.isfinite(row_maxima) & (similarities[pair].max(0) == row_maxima)
        similarities[kept] = similarities[:, kept] = np.average(similarities[pair], 0, weights[pair])
        similarities[merged] = similarities[:, merged] = -np.inf
        stale_rows[pair] = True
        row_maxima[stale_rows] = similarities[stale_rows].max(1)
        weights[kept] += weights[merged]
        labels = np.where(labels == merged, kept, labels)
