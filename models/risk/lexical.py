"""Scores each segment's wording for each topic, with logistic regressions on word and character n-grams.

The networks take some emotional talk for a disclosure. This model makes other errors, so it corrects most.
"""

import zlib
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from models.risk.polarity import split_words
from models.text.weights import Array

WEIGHTS_PATH = Path(__file__).parents[1] / "data" / "risk-lexical.safetensors"
FEATURE_COUNT = 2**17
CHARACTER_NGRAM_SIZES = (4, 5)


class LexicalClassifier:
    def __init__(self) -> None:
        self._weights = safetensors.numpy.load_file(WEIGHTS_PATH)

    def predict_log_odds(self, texts: Sequence[str]) -> Array:
        """Return the (texts, topics) log odds that a text touches a topic."""
        features = (compute_features(hash_ngrams(text), self._weights["idf"]) for text in texts)
        scores = [values @ self._weights["coefficients"][indices] for indices, values in features]
        return np.asarray(scores + self._weights["intercepts"], np.float32)


def hash_ngrams(text: str) -> NDArray[np.intp]:
    """Return the distinct feature indices. Character n-grams cover inflections and German compounds."""
    words = [f" {word} " for word in split_words(text)]
    parts = (
        w[i : i + size] for w in words for size in CHARACTER_NGRAM_SIZES for i in range(len(w) - size + 1)
    )
    ngrams = {*words, *map("".join, pairwise(words)), *parts}
    return np.unique(np.array([zlib.crc32(ngram.encode()) % FEATURE_COUNT for ngram in ngrams], np.intp))


def compute_features(indices: NDArray[np.intp], idf: Array) -> tuple[NDArray[np.intp], Array]:
    """Return `indices` with their inverse document frequencies, scaled to unit length."""
    values = idf[indices].astype(np.float32)
    return indices, values / max(float(np.linalg.norm(values)), 1.0)
