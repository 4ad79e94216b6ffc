"""Compares speaker embeddings. Unlike Whisper's features, they have a scale that holds across recordings."""

import numpy as np
from numpy.typing import NDArray

from engine.diarization.features import FeatureMatrices, FloatArray

LOG_ODDS_PER_SIMILARITY = 25.0


def normalize_embeddings(embeddings: NDArray[np.floating]) -> FloatArray:
    """Return vectors whose dot product is the correlation, which ignores an offset in a model's output."""
    centered = embeddings - embeddings.mean(-1, np.float64, keepdims=True)
    return np.asarray(centered / (np.linalg.norm(centered, axis=-1, keepdims=True) + 1e-9))


def weight_embeddings(features: FeatureMatrices) -> FloatArray:
    """Return the embeddings, each scaled by its expected correlation with a long sample of the same voice."""
    return np.asarray(normalize_embeddings(features.voice_features) * np.sqrt(features.weights)[:, None])


def compute_centroids(features: FeatureMatrices, memberships: FloatArray) -> FloatArray:
    """Return a unit vector for each column of the (phrase, speaker) matrix `memberships`."""
    return normalize_embeddings(
        (memberships.T * features.durations) @ normalize_embeddings(features.voice_features)
    )


def score_embeddings(features: FeatureMatrices, memberships: FloatArray) -> FloatArray:
    """Return (phrase, speaker) log likelihoods, up to a constant for each phrase."""
    similarities = weight_embeddings(features) @ compute_centroids(features, memberships).T
    return np.asarray(LOG_ODDS_PER_SIMILARITY * similarities)
