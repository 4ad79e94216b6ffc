"""Per-phrase features for diarization. They are stored with the audio, for refitting."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from engine.core.session import Utterance
from engine.speech.segment import EMBEDDING_MODEL_PREFIX, Phrase, TranscribedSegment, is_sentence_end

FloatArray = NDArray[np.float64]
PredictPatientProbabilities = Callable[[list[str]], Sequence[float]]

MAX_SENTENCE_SECONDS = 20.0
MIN_OVERLAP_SECONDS = 0.1
MIN_DURATION_SECONDS = 0.05  # also the weight of noise, so that it does not become a speaker
MAX_SECONDS_PER_WORD = 2.0
MAX_LOG_ODDS = 4.0
DEAD_CHANNEL_DECIBELS = 6.0


class PhraseFeatures(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Stored as an array, so the field order must not change."""

    start: float
    end: float
    voice_features: bytes
    voice_model: str
    channel_balance: float
    patient_log_odds: float  # from the role model, for the whole sentence
    sentence_fraction: float  # the phrase's fraction of that sentence's words
    switch_probability: float  # prior probability of a speaker change before this phrase
    is_noise: bool = False  # doubtful, or too slow for speech, as words invented over music are


class StoredFeatures(msgspec.Struct, frozen=True):
    phrases: list[PhraseFeatures] = msgspec.field(name="cues")
    version: int = 1


@dataclass(frozen=True)
class FeatureMatrices:
    """The phrase features of one voice model, as arrays."""

    voice_features: NDArray[np.float32]
    durations: FloatArray
    channel_balance: FloatArray
    patient_log_odds: FloatArray
    sentence_fraction: FloatArray
    switch_probability: FloatArray
    voice_model: str

    @staticmethod
    def from_phrases(phrases: Sequence[PhraseFeatures]) -> "FeatureMatrices":
        voice = np.frombuffer(b"".join(phrase.voice_features for phrase in phrases), np.float16).reshape(
            len(phrases), -1
        )
        columns = np.array(
            [
                (
                    MIN_DURATION_SECONDS if p.is_noise else max(p.end - p.start, MIN_DURATION_SECONDS),
                    p.channel_balance,
                    p.patient_log_odds,
                    p.sentence_fraction,
                    p.switch_probability,
                )
                for p in phrases
            ]
        )
        durations, balance, log_odds, fractions, switch_probabilities = columns.T
        lowest, highest = np.quantile(balance, [0.02, 0.98])
        if lowest > DEAD_CHANNEL_DECIBELS or highest < -DEAD_CHANNEL_DECIBELS:
            balance = np.zeros(len(phrases))  # against a dead channel it would only measure loudness
        return FeatureMatrices(
            voice.astype(np.float32),
            durations,
            balance,
            log_odds,
            fractions,
            switch_probabilities,
            phrases[0].voice_model,
        )

    def select_rows(self, rows: NDArray[np.int64]) -> "FeatureMatrices":
        arrays: dict[str, Any] = {
            name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **arrays)

    @property
    def has_embeddings(self) -> bool:
        return self.voice_model.startswith(EMBEDDING_MODEL_PREFIX)

    @property
    def weights(self) -> FloatArray:
        """Per-phrase weights. A short phrase's features reflect its phonemes more than its speaker."""
        return self.durations / (self.durations + 1)


def split_sentences(phrases: Sequence[Phrase]) -> Iterator[Sequence[Phrase]]:
    start = 0
    for index, (phrase, following) in enumerate(pairwise(phrases), 1):
        if is_sentence_end(phrase, following) or following.end - phrases[start].start > MAX_SENTENCE_SECONDS:
            yield phrases[start:index]
            start = index
    if phrases:
        yield phrases[start:]


def estimate_switch_probability(previous: Phrase, phrase: Phrase) -> float:
    pause = phrase.start - previous.end
    if pause < -MIN_OVERLAP_SECONDS:  # only separately transcribed channels overlap
        return 0.95
    if is_sentence_end(previous, phrase):
        return float(np.interp(pause, [0.1, 1.0], [0.2, 0.5]))
    is_capitalized = phrase.text[0].isupper() and not phrase.text.startswith(("I ", "I'"))
    has_boundary_marker = is_capitalized or not previous.text[-1].isalnum()
    return float(np.interp(pause, [0.2, 1.2], [0.01, 0.2] if has_boundary_marker else [0.001, 0.03]))


def extract_phrase_features(
    segments: Sequence[TranscribedSegment], predict_patient_probabilities: PredictPatientProbabilities
) -> list[PhraseFeatures]:
    phrases = [phrase for segment in segments for phrase in segment.phrases]
    models = [segment.voice_model for segment in segments for _ in segment.phrases]
    sentences = list(split_sentences(phrases))
    probabilities = np.clip(
        predict_patient_probabilities([" ".join(p.text for p in sentence) for sentence in sentences]),
        1e-6,
        1 - 1e-6,
    )
    log_odds = np.clip(np.log(probabilities / (1 - probabilities)), -MAX_LOG_ODDS, MAX_LOG_ODDS).tolist()
    text_features = [
        (
            0.0 if phrase.doubtful else sentence_log_odds,
            len(phrase.words) / sum(len(p.words) for p in sentence),
        )
        for sentence, sentence_log_odds in zip(sentences, log_odds, strict=True)
        for phrase in sentence
    ]
    switch_probabilities = [0.5, *(estimate_switch_probability(*pair) for pair in pairwise(phrases))]
    return [
        PhraseFeatures(
            phrase.start,
            phrase.end,
            phrase.voice_features,
            model,
            phrase.channel_balance,
            *text_feature,
            switch_probability,
            phrase.doubtful or phrase.end - phrase.start > MAX_SECONDS_PER_WORD * len(phrase.words),
        )
        for phrase, model, text_feature, switch_probability in zip(
            phrases, models, text_features, switch_probabilities, strict=True
        )
    ]


def group_by_voice_model(phrases: Sequence[PhraseFeatures]) -> Iterator[tuple[list[int], FeatureMatrices]]:
    """Yield (row indices, features) per voice model, since models' features are not comparable.

    A change of language can change the model.
    """
    for model in dict.fromkeys(phrase.voice_model for phrase in phrases):
        rows = [index for index, phrase in enumerate(phrases) if phrase.voice_model == model]
        yield rows, FeatureMatrices.from_phrases([phrases[row] for row in rows])


def load_phrases(
    voice_features: bytes, utterances: Sequence[Utterance]
) -> tuple[list[PhraseFeatures], NDArray[np.int64]]:
    """Return the stored phrases whose midpoint lies in an utterance, and those utterances' indices.

    Edits preserve timestamps.
    """
    phrases = msgspec.msgpack.decode(voice_features, type=StoredFeatures).phrases
    midpoints = np.array([(phrase.start + phrase.end) / 2 for phrase in phrases])
    utterance_indices = np.full(len(phrases), -1)
    for index, utterance in enumerate(utterances):
        if utterance.start is not None and utterance.end is not None:
            utterance_indices[
                np.searchsorted(midpoints, utterance.start) : np.searchsorted(midpoints, utterance.end)
            ] = index
    rows = np.flatnonzero(utterance_indices >= 0)
    return [phrases[row] for row in rows], utterance_indices[rows]
