"""Decides whether a short answer to a yes/no question is a disclosure or a denial.

The encoder's states hardly separate "Do you have such thoughts?" from "Have they stopped?", after which "No"
has opposite meanings. Two logistic regressions on word n-grams do: one reads the answer, one the question.
"""

import re
import zlib
from itertools import pairwise
from pathlib import Path

import numpy as np
import safetensors.numpy

from models.text.sentences import split_sentences

WEIGHTS_PATH = Path(__file__).parents[1] / "data" / "answer-polarity.safetensors"
FEATURE_COUNT = 2**16
MAX_ANSWER_WORDS = 8  # a longer answer states its own meaning
STEM_LENGTH = 5
_WORD = re.compile(r"\w+")


class PolarityClassifier:
    def __init__(self) -> None:
        self._weights = safetensors.numpy.load_file(WEIGHTS_PATH)

    def predict_log_odds(self, question: str, answer: str) -> float:
        """Return the log odds of a disclosure against a denial, or 0 if `answer` is not short."""
        if not 0 < len(split_words(answer)) <= MAX_ANSWER_WORDS:
            return 0.0
        # Each factor is the expected sign, 2p - 1.
        affirmation = np.tanh(self._weights["affirmation"][hash_answer(answer)].sum() / 2)
        inversion = np.tanh(self._weights["inversion"][hash_question(question)].sum() / 2)
        return float(2 * np.arctanh(-0.99 * affirmation * inversion))


def hash_answer(text: str) -> list[int]:
    return _hash_ngrams(split_sentences(text)[0], "answer")


def hash_question(text: str) -> list[int]:
    return _hash_ngrams(text, "turn") + _hash_ngrams(split_sentences(text)[-1], "question")


def split_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _hash_ngrams(text: str, namespace: str) -> list[int]:
    """Return the feature indices of the words, bigrams and stems. The start marker is the intercept."""
    words = ["^", *split_words(text), "$"]
    ngrams = {*words, *map(" ".join, pairwise(words)), *(word[:STEM_LENGTH] + "-" for word in words)}
    return sorted(zlib.crc32(f"{namespace} {ngram}".encode()) % FEATURE_COUNT for ngram in ngrams)
