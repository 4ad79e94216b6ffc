"""Converts transcribed segments to utterances with speakers and roles."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from engine.core.grouping import split_groups
from engine.core.messages import UserMessage
from engine.core.session import ROLE_CONFIDENCE_THRESHOLD, Role, Utterance
from engine.core.voiceprint import Voiceprint
from engine.diarization.clustering import (
    SEPARATE_CHANNEL_DECIBELS,
    cluster_speakers,
    find_second_voice,
    is_corroborated,
)
from engine.diarization.features import (
    FeatureMatrices,
    FloatArray,
    PredictPatientProbabilities,
    StoredFeatures,
    extract_phrase_features,
    group_by_voice_model,
)
from engine.diarization.voiceprints import match_voiceprint
from engine.speech.segment import Phrase, TranscribedSegment, is_sentence_end

TARGET_UTTERANCE_WORDS = 12  # from here on, an utterance ends at a sentence boundary
MAX_UTTERANCE_WORDS = 70  # from here on, it ends at a phrase boundary
MAX_PAUSE_SECONDS = 3.0
UNVERIFIED_CONFIDENCE = 0.7  # unsure: Whisper's voice features alone may have split the phrases by emotion
LOCAL_BALANCE_DECIBELS = 15.0  # of the microphone over the system audio; a louder echo is unusual
SINGLE_VOICE_WARNING = UserMessage(
    "Only one voice was heard. If this was a call, the other side may be missing from the recording. "
    "If more people spoke, analyse it again with their number."
)
UNVERIFIED_SPEAKERS_WARNING = UserMessage(
    "The model that tells voices apart is not installed, so the speakers are unreliable. "
    "Check who spoke, or download the models and analyse again."
)


@dataclass(frozen=True)
class SpeakerAssignment:
    speaker: str
    role: Role
    confidence: float


class Diarization(NamedTuple):
    utterances: tuple[Utterance, ...]
    voice_features: bytes  # serialized, for `refit.suggest_reassignments`
    warnings: tuple[UserMessage, ...]


def assign_speakers(
    segments: Sequence[TranscribedSegment],
    predict_patient_probabilities: PredictPatientProbabilities,
    speaker_count: int | None,
    therapist_voice: Voiceprint | None = None,
    *,
    is_call: bool = False,
) -> Diarization:
    """If `is_call`, the left channel is the therapist's microphone and the right the system audio."""
    phrases = [phrase for segment in segments for phrase in segment.phrases]
    phrase_features = extract_phrase_features(segments, predict_patient_probabilities) if phrases else []
    assignments: dict[int, SpeakerAssignment] = {}
    unverified_count = 0
    for rows, features in group_by_voice_model(phrase_features):
        posteriors = cluster_speakers(features, speaker_count)
        is_remote = np.zeros(len(rows), bool)
        if is_call:
            balances = np.array([phrases[row].channel_balance for row in rows])
            is_remote = _find_remote_phrases(balances, features.durations, posteriors.argmax(1))
        if speaker_count != 1 and not features.has_embeddings and not is_remote.any():
            if is_corroborated(features, posteriors):
                is_unsure = _find_mixed_speakers(features, posteriors.argmax(1))
            else:
                is_unsure, unverified_count = np.ones(len(rows), bool), unverified_count + len(rows)
            posteriors = posteriors * np.where(is_unsure, UNVERIFIED_CONFIDENCE, 1)[:, None]
        roles = _assign_roles(features, posteriors, therapist_voice, is_remote)
        assignments.update(zip(rows, roles, strict=True))
    assigned_phrases = [(phrase, assignments[index]) for index, phrase in enumerate(phrases)]
    utterances = tuple(map(_build_utterance, split_groups(assigned_phrases, _is_utterance_boundary)))
    warnings = []
    if speaker_count != 1 and len({u.speaker for u in utterances if not u.doubtful}) == 1:
        warnings.append(SINGLE_VOICE_WARNING)
    if unverified_count > len(phrases) / 2:
        warnings.append(UNVERIFIED_SPEAKERS_WARNING)
    return Diarization(utterances, msgspec.msgpack.encode(StoredFeatures(phrase_features)), tuple(warnings))


def _find_mixed_speakers(features: FeatureMatrices, labels: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Return a mask of the phrases whose speaker may be two people."""
    mixed = [
        label
        for label in np.unique(labels)
        if len(find_second_voice(features, np.flatnonzero(labels == label)))
    ]
    return np.isin(labels, mixed)


def _find_remote_phrases(
    phrase_balances: FloatArray, durations: FloatArray, labels: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Return a mask of the phrases whose speaker is heard through the system audio of a call.

    The threshold is relative, since an echo can be as loud in the microphone as in the system audio.
    """
    balances = (
        np.bincount(labels, phrase_balances * durations)[labels] / np.bincount(labels, durations)[labels]
    )
    threshold = np.clip(
        balances.max() - SEPARATE_CHANNEL_DECIBELS, -SEPARATE_CHANNEL_DECIBELS, LOCAL_BALANCE_DECIBELS
    )
    return np.asarray(balances < threshold)


def _assign_roles(
    features: FeatureMatrices,
    posteriors: FloatArray,
    therapist_voice: Voiceprint | None,
    is_remote_phrase: NDArray[np.bool_],
) -> list[SpeakerAssignment]:
    """Label the therapist A: the remembered voice, or else the most therapist-like speaker.

    A sole speaker with another voice gets the role that the text suggests. A call's remote speakers are
    never the therapist.
    """
    speaker_indices = posteriors.argmax(1)
    active_speakers = np.unique(speaker_indices)
    memberships = np.eye(posteriors.shape[1])[speaker_indices][:, active_speakers]
    sentence_weights = memberships * features.sentence_fraction[:, None]
    patient_log_odds = features.patient_log_odds @ sentence_weights / (sentence_weights.sum(0) + 1)
    is_remote = memberships[is_remote_phrase].any(0)
    ranked, local_count = np.lexsort((patient_log_odds, is_remote)), (~is_remote).sum()
    if is_remote.any() and local_count <= 1:
        has_therapist, margin = bool(local_count), np.inf
    elif len(ranked) == 1:
        has_therapist = bool(patient_log_odds[0] < 0)
        margin = abs(patient_log_odds[0])
    else:
        has_therapist, margin = True, patient_log_odds[ranked[1]] - patient_log_odds[ranked[0]]
    # Sentences are not independent, so evidence grows more slowly than their number.
    role_confidence = float(1 / (1 + np.exp(-margin * np.sqrt(sentence_weights.sum()) / 2)))
    match = match_voiceprint(therapist_voice, features, memberships) if therapist_voice else None
    if match is not None and not is_remote[match]:
        ranked, has_therapist, role_confidence = np.r_[match, ranked[ranked != match]], True, 1.0
    ranks = {speaker: rank for rank, speaker in enumerate(active_speakers[ranked].tolist())}
    return [
        SpeakerAssignment(
            ascii_uppercase[ranks[speaker] + (not has_therapist)],
            "therapist" if has_therapist and not ranks[speaker] else "patient",
            float(phrase_posteriors[speaker] * role_confidence),
        )
        for speaker, phrase_posteriors in zip(speaker_indices.tolist(), posteriors, strict=True)
    ]


def _is_utterance_boundary(
    group: list[tuple[Phrase, SpeakerAssignment]], item: tuple[Phrase, SpeakerAssignment]
) -> bool:
    (previous, previous_assignment), (phrase, assignment) = group[-1], item
    if assignment.speaker != previous_assignment.speaker or phrase.doubtful != previous.doubtful:
        return True
    if phrase.start - previous.end > MAX_PAUSE_SECONDS:
        return True
    word_count = sum(len(earlier.words) for earlier, _ in group)
    if not is_sentence_end(previous, phrase):
        return word_count >= MAX_UTTERANCE_WORDS
    # A low-confidence sentence is its own utterance, so that one keystroke corrects it.
    return (
        word_count >= TARGET_UTTERANCE_WORDS
        or min(assignment.confidence, previous_assignment.confidence) < ROLE_CONFIDENCE_THRESHOLD
    )


def _build_utterance(group: list[tuple[Phrase, SpeakerAssignment]]) -> Utterance:
    words, offset = [], 0
    for phrase, _ in group:
        words += [replace(word, first=word.first + offset, last=word.last + offset) for word in phrase.words]
        offset += len(phrase.text) + 1
    confidence = sum(assignment.confidence * len(phrase.words) for phrase, assignment in group) / len(words)
    first, assignment = group[0]
    return Utterance(
        " ".join(phrase.text for phrase, _ in group),
        words[0].start,
        words[-1].end,
        assignment.speaker,
        assignment.role,
        round(confidence, 3),
        words=tuple(words),
        doubtful=first.doubtful,
    )
