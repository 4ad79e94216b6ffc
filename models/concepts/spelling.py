"""Similarity of spelling, which links compounds and inflections that the encoder splits badly."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from models.text.weights import Array

NGRAM_CHARS = 4


class SpellingIndex:
    """The cosine similarity of IDF-weighted character n-grams, through an inverted index of `texts`."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._text_count = len(texts)
        self._postings: defaultdict[str, list[int]] = defaultdict(list)
        for index, text in enumerate(texts):
            for ngram in _extract_ngrams(text):
                self._postings[ngram].append(index)
        counts = [len(indices) for indices in self._postings.values()]
        indices = [index for indices in self._postings.values() for index in indices]
        weights = np.repeat(self._compute_squared_idf(np.array(counts)), counts)
        self._norms = np.sqrt(np.bincount(indices, weights, len(texts)))

    def compute_similarities(self, queries: Sequence[str]) -> Array:
        """Return a (queries, texts) array."""
        similarities = np.zeros((len(queries), self._text_count), np.float32)
        for row, query in zip(similarities, queries, strict=True):
            postings = [self._postings.get(ngram, []) for ngram in _extract_ngrams(query)]
            weights = self._compute_squared_idf(np.array([len(indices) for indices in postings]))
            for indices, weight in zip(postings, weights / np.sqrt(weights.sum()), strict=True):
                row[indices] += weight
        similarities /= self._norms
        return similarities

    def _compute_squared_idf(self, text_counts: Array) -> Array:
        return np.asarray(np.square(1 + np.log((1 + self._text_count) / (1 + text_counts))))


def _extract_ngrams(text: str) -> list[str]:
    words = [f" {word} " for word in text.casefold().split()]
    ngrams = (w[i : i + NGRAM_CHARS] for w in words for i in range(max(1, len(w) - NGRAM_CHARS + 1)))
    return list(dict.fromkeys(ngrams))
