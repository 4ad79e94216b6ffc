"""Refits the speakers, using the user's corrections as fixed labels."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from engine.core.session import Utterance
from engine.diarization.clustering import generate_initializations, score_clustering
from engine.diarization.embeddings import score_embeddings
from engine.diarization.features import (
    FeatureMatrices,
    FloatArray,
    group_by_voice_model,
    load_phrases,
)
from engine.diarization.fitting import SpeakerFitter

CORRECTION_WEIGHT = 3.0  # relative to a predicted phrase
CORRECTION_LOG_ODDS = 60.0
MAX_SCORE_MULTIPLIER = 4.0  # for a partition that predicts the corrections far better than chance
SAME_PARTITION_CORRELATION = 0.4
MIN_SUGGESTION_CONFIDENCE = 0.6


def suggest_reassignments(voice_features: bytes, utterances: Sequence[Utterance]) -> dict[int, Utterance]:
    """Return the reassigned utterances by index. Those without `role_confidence` count as confirmed."""
    phrases, utterance_indices = load_phrases(voice_features, utterances)
    speakers = list(
        dict.fromkeys(
            (utterances[utterance_index].role, utterances[utterance_index].speaker)
            for utterance_index in utterance_indices
        )
    )
    if len(speakers) < 2:
        return {}
    labels = np.array(
        [
            speakers.index((utterances[utterance_index].role, utterances[utterance_index].speaker))
            for utterance_index in utterance_indices
        ]
    )
    is_confirmed = np.array(
        [utterances[utterance_index].role_confidence is None for utterance_index in utterance_indices]
    )
    votes = np.zeros((len(utterances), len(speakers)))
    for rows, features in group_by_voice_model(phrases):
        if is_confirmed[rows].any():
            posteriors = _refit_posteriors(features, np.eye(len(speakers))[labels[rows]], is_confirmed[rows])
            np.add.at(votes, utterance_indices[rows], posteriors * features.durations[:, None])
    changes = {}
    for index in np.flatnonzero(votes.sum(1)).tolist():
        current, (role, speaker) = utterances[index], speakers[votes[index].argmax()]
        confidence = round(float(votes[index].max() / votes[index].sum()), 3)
        if (
            current.role_confidence is not None
            and (role, speaker) != (current.role, current.speaker)
            and confidence > MIN_SUGGESTION_CONFIDENCE
        ):
            changes[index] = replace(current, role=role, speaker=speaker, role_confidence=confidence)
    return changes


def _refit_posteriors(
    features: FeatureMatrices, labels: FloatArray, is_confirmed: NDArray[np.bool_]
) -> FloatArray:
    fitter = SpeakerFitter(features, np.where(is_confirmed, CORRECTION_WEIGHT, 1.0))
    log_prior = CORRECTION_LOG_ODDS * labels * is_confirmed[:, None]

    def score_candidate(posteriors: FloatArray) -> float:
        is_correct = fitter.predict_leave_one_out(posteriors)[is_confirmed].argmax(1) == labels[
            is_confirmed
        ].argmax(1)
        z_score = (2 * is_correct.mean() - 1) * np.sqrt(len(is_correct))
        return score_clustering(fitter, posteriors) * float(
            np.interp(z_score, [1.5, 3.0], [1, MAX_SCORE_MULTIPLIER])
        )

    return max(
        (
            fitter.refine_posteriors(
                initial, log_prior + (score_embeddings(features, initial) if features.has_embeddings else 0)
            )
            for initial in _generate_refit_initializations(fitter, labels, is_confirmed)
        ),
        key=score_candidate,
    )


def _generate_refit_initializations(
    fitter: SpeakerFitter, labels: FloatArray, is_confirmed: NDArray[np.bool_]
) -> Iterator[FloatArray]:
    """Yield the current labels and new initializations, since the current partition may be wrong."""
    yield labels
    if labels.shape[1] != 2 or len(labels) < 3:
        return
    signs = labels[:, 1] - labels[:, 0]
    similarity = fitter.voice_features @ (
        fitter.voice_features.T @ (signs * is_confirmed * fitter.weights).astype(np.float32)
    )
    for candidate in (np.eye(2)[(similarity > 0).astype(int)], *generate_initializations(fitter, 2)):
        candidate = fitter.refine_posteriors(candidate)
        agreement = (candidate[:, 1] - candidate[:, 0]) * signs
        # Users correct only errors, so swapping all labels would always seem to fit the corrections.
        is_same_partition = abs(agreement.mean()) > SAME_PARTITION_CORRELATION
        yield (
            candidate
            if (agreement if is_same_partition else agreement[is_confirmed]).sum() >= 0
            else candidate[:, ::-1]
        )
