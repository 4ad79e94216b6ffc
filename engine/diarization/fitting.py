"""Refines an initial assignment of phrases to speakers.

A ridge classifier is fitted to the current assignment and makes leave-one-out predictions. A hidden Markov
model combines them with the text, the channel balance and the speaker-change probabilities.
"""

import numpy as np
from numpy.typing import NDArray

from engine.diarization.features import FeatureMatrices, FloatArray

RIDGE_PENALTY = 0.3
MAX_ITERATIONS = 12
VOICE_LIKELIHOOD_SCALE = 0.5  # self-training makes the classifier overconfident
MAX_VOICE_LOG_ODDS, MAX_CHANNEL_LOG_ODDS = 9.0, 14.0  # from one phrase
MIN_TEXT_VARIANCE = 2.0  # of the role model's log odds
MIN_CHANNEL_VARIANCE = 2.0  # of the channel balance, in decibels squared


def normalize_voice_features(features: FeatureMatrices) -> NDArray[np.float32]:
    """Return unit vectors centered on the recording's mean, leaving only differences between its voices."""
    weights = (features.weights / features.weights.sum()).astype(np.float32)
    voice: NDArray[np.float32] = features.voice_features - weights @ features.voice_features
    if not features.has_embeddings:
        voice /= np.sqrt(np.einsum("i,ij,ij->j", weights, voice, voice)) + 1e-6
    voice /= np.sqrt(np.einsum("ij,ij->i", voice, voice))[:, None] + 1e-9
    return voice


class SpeakerFitter:
    def __init__(self, features: FeatureMatrices, weight_multipliers: FloatArray | float = 1.0) -> None:
        self.features = features
        self.voice_features = normalize_voice_features(features)
        self.weights = features.weights * weight_multipliers
        self._sqrt_weights = np.sqrt(self.weights, dtype=np.float32)[:, None]
        scaled = self.voice_features * self._sqrt_weights
        if len(scaled) < scaled.shape[1]:
            eigenvalues, eigenvectors = np.linalg.eigh(scaled @ scaled.T)
            eigenvalues = np.maximum(eigenvalues, 0)
            self._basis = eigenvectors * np.sqrt(eigenvalues / (eigenvalues + RIDGE_PENALTY))
        else:
            eigenvalues, eigenvectors = np.linalg.eigh(scaled.T @ scaled)
            self._basis = scaled @ (eigenvectors / np.sqrt(eigenvalues + RIDGE_PENALTY))
        self._leverage = np.einsum("ij,ij->i", self._basis, self._basis)[:, None]

    def project_principal_components(self, component_count: int) -> FloatArray:
        """Return the phrases projected on the leading principal components of the voice features."""
        directions = self.voice_features.T @ (self._basis[:, ::-1][:, :component_count] * self._sqrt_weights)
        return np.asarray(self.voice_features @ directions / (np.linalg.norm(directions, axis=0) + 1e-9))

    def predict_leave_one_out(self, targets: FloatArray) -> FloatArray:
        """Return the ridge regression's prediction for each phrase when fitted to all the others."""
        scaled = (targets - np.average(targets, 0, self.weights)).astype(np.float32) * self._sqrt_weights
        fitted = self._basis @ (self._basis.T @ scaled)
        return np.asarray(
            (fitted - self._leverage * scaled) / (1 - self._leverage) / self._sqrt_weights, np.float64
        )

    def refine_posteriors(self, posteriors: FloatArray, log_prior: FloatArray | float = 0.0) -> FloatArray:
        """Iterate `posteriors` to convergence. `log_prior` is added to the log likelihoods."""
        features = self.features
        for _ in range(MAX_ITERATIONS):
            voice_scores = VOICE_LIKELIHOOD_SCALE * _compute_log_likelihoods(
                self.predict_leave_one_out(posteriors), posteriors, features.weights, 1e-3
            )
            voice_scores = np.maximum(voice_scores, -MAX_VOICE_LOG_ODDS)
            channel_scores = _compute_log_likelihoods(
                features.channel_balance[:, None], posteriors, features.weights, MIN_CHANNEL_VARIANCE
            )
            text_scores = _compute_log_likelihoods(
                features.patient_log_odds[:, None], posteriors, np.ones(len(posteriors)), MIN_TEXT_VARIANCE
            )
            log_likelihoods = (
                voice_scores
                + np.maximum(channel_scores, -MAX_CHANNEL_LOG_ODDS)
                + text_scores * features.sentence_fraction[:, None]
                + log_prior
            )
            previous, posteriors = (
                posteriors,
                run_forward_backward(log_likelihoods, features.switch_probability),
            )
            if np.abs(posteriors - previous).max() < 0.05:
                break
        return posteriors


def _compute_log_likelihoods(
    values: FloatArray, posteriors: FloatArray, precision: FloatArray, min_variance: float
) -> FloatArray:
    """Return log likelihoods under one equal-variance Gaussian per speaker, with a row maximum of zero."""
    weights = posteriors * precision[:, None]
    global_mean = np.average(values, 0, precision)
    means = (weights.T @ values + 0.1 * global_mean) / (weights.sum(0)[:, None] + 0.1)
    distances = np.square(values[:, None] - means).sum(2) * precision[:, None]
    degrees_of_freedom = max(1, values.shape[1] - 1)
    variance = max(float((distances * posteriors).sum(1).mean()) / degrees_of_freedom, min_variance)
    return np.asarray((distances.min(1, keepdims=True) - distances) / (2 * variance))


def run_forward_backward(log_likelihoods: FloatArray, switch_probabilities: FloatArray) -> FloatArray:
    """Return the speaker posteriors of a hidden Markov model with the given switch probabilities."""
    phrase_count, speaker_count = log_likelihoods.shape
    emissions = np.exp(log_likelihoods - log_likelihoods.max(1, keepdims=True))
    off_diagonal = switch_probabilities / max(1, speaker_count - 1)
    diagonal_excess = 1 - switch_probabilities - off_diagonal
    forward, backward = emissions.copy(), np.ones_like(emissions)
    for index in range(1, phrase_count):
        before = forward[index - 1]
        forward[index] *= before * (diagonal_excess[index] / before.sum()) + off_diagonal[index]
        after = backward[-index] * emissions[-index]
        backward[-index - 1] = after * (diagonal_excess[-index] / after.sum()) + off_diagonal[-index]
    joint = forward * backward
    return np.asarray(joint / joint.sum(1, keepdims=True))
