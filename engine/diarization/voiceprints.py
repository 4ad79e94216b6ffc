"""Computes the therapist's voiceprint from a session, and finds it among another session's speakers."""

from collections.abc import Sequence

import numpy as np

from engine.core.errors import UserError
from engine.core.session import Utterance
from engine.core.voiceprint import Voiceprint
from engine.diarization.agglomeration import find_speakers
from engine.diarization.embeddings import compute_centroids
from engine.diarization.features import FeatureMatrices, FloatArray, group_by_voice_model, load_phrases

MATCH_THRESHOLD = 0.6  # correlation of two centroids
MIN_VOICEPRINT_SECONDS = 15.0
MAX_FOREIGN_FRACTION = 0.2  # of the therapist's seconds; more means that the turns are mislabeled


def compute_voiceprint(
    voice_features: bytes, utterances: Sequence[Utterance], speaker: str | None
) -> Voiceprint:
    """Return the voiceprint of the therapist `speaker`. Unsure turns and other voices are left out."""
    phrases, utterance_indices = load_phrases(voice_features, utterances)
    is_eligible = np.array(
        [
            u.role == "therapist" and u.speaker == speaker and not (u.is_role_uncertain or u.doubtful)
            for u in utterances
        ]
    )[utterance_indices]
    groups = [group for group in group_by_voice_model(phrases) if group[1].has_embeddings]
    if not groups:
        raise UserError(
            "This session was analysed without the model that tells voices apart. "
            "Download the models, and choose a session that is analysed after that."
        )
    rows, all_features = groups[0]
    features = all_features.select_rows(np.flatnonzero(is_eligible[rows]))
    memberships = find_speakers(features, None)
    seconds = features.durations @ memberships
    if seconds.max(initial=0) < MIN_VOICEPRINT_SECONDS:
        raise UserError(
            "Too little is certain to be your voice. Confirm more of your turns, or choose another session."
        )
    if seconds.max() < (1 - MAX_FOREIGN_FRACTION) * seconds.sum():
        raise UserError(
            "These turns hold more than one voice. Correct the speakers, or choose another session."
        )
    centroid = compute_centroids(features, memberships)[seconds.argmax()]
    return Voiceprint(features.voice_model, tuple(centroid.round(5).tolist()))


def match_voiceprint(
    voiceprint: Voiceprint, features: FeatureMatrices, memberships: FloatArray
) -> int | None:
    """Return the column of the (phrase, speaker) matrix `memberships` that has this voice, or None."""
    if voiceprint.voice_model != features.voice_model:
        return None
    similarities = compute_centroids(features, memberships) @ np.array(voiceprint.embedding)
    return int(similarities.argmax()) if similarities.max() > MATCH_THRESHOLD else None
