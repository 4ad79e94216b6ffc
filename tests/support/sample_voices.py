"""Synthetic speaker embeddings with the correlations of real ones."""

import numpy as np

from engine.core.session import Word
from engine.speech.segment import Phrase, TranscribedSegment

DIMENSION = 192
VOICES = np.random.default_rng(0).normal(size=(8, DIMENSION))


def build_embedded_segment(speakers, seed=0, seconds=3.0, voices=VOICES):
    """Return a segment with a phrase "Person N." for each index N in `speakers`."""
    rng, phrases = np.random.default_rng(seed + 1), []
    for index, speaker in enumerate(speakers):
        embedding = voices[speaker] + rng.normal(size=DIMENSION) * 1.2 / np.sqrt(seconds)
        start = index * 10.0
        words = (
            Word(0, 6, start, start + seconds / 2, 1.0),
            Word(7, 9, start + seconds / 2, start + seconds, 1.0),
        )
        phrases.append(Phrase(f"Person {speaker}.", words, embedding.astype(np.float16).tobytes()))
    return TranscribedSegment(end=len(phrases) * 10.0, phrases=tuple(phrases), voice_model="embedding@test")


def predict_first_as_therapist(texts):
    return [0.02 if "0" in text else 0.98 for text in texts]
