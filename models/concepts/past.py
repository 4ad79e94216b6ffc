"""Tells a mention of something that is over from a current one, by logistic regression on trunk states."""

from collections.abc import Sequence

import numpy as np
import safetensors.numpy

from models.concepts.catalog import CATALOG_PATH
from models.concepts.states import Mention, encode_states, find_token_range
from models.text.encoder import Encoder
from models.text.sentences import find_sentence_spans
from models.text.weights import Array

WEIGHTS_PATH = CATALOG_PATH.with_name("past-classifier.safetensors")
MIN_PROBABILITY = 0.85  # a current complaint that is marked past is the worse error
DECAY_TOKENS = 6
MENTION_WEIGHT = 0.05  # what is mentioned says little about when
OTHER_SENTENCE_WEIGHT = 0.1


class PastClassifier:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._tensors = safetensors.numpy.load_file(WEIGHTS_PATH)

    def classify(self, mentions: Sequence[Mention]) -> list[bool]:
        """Return True for each mention of something that is over. A person is never past."""
        if not mentions:
            return []
        logits = embed_contexts(self._encoder, mentions) @ self._tensors["weight"] + self._tensors["bias"]
        return [
            mention.label != "Person" and bool(logit >= np.log(MIN_PROBABILITY / (1 - MIN_PROBABILITY)))
            for mention, logit in zip(mentions, logits, strict=True)
        ]


def embed_contexts(encoder: Encoder, mentions: Sequence[Mention]) -> Array:
    """Return the mean state of the tokens around each mention, with weights that decay with distance."""
    states = encode_states(encoder, (mention.utterance for mention in mentions))
    sentence_indices = {
        text: np.searchsorted([start for start, _ in find_sentence_spans(text, "en")], outputs.offsets[:, 1])
        for text, outputs in states.items()
    }
    vectors = []
    for mention in mentions:
        outputs, sentences = states[mention.utterance], sentence_indices[mention.utterance]
        first, end = find_token_range(outputs, mention.start, mention.end)
        positions = np.arange(len(sentences))
        distances = np.maximum(first - positions, positions - end + 1).clip(0)
        weights = np.exp(-distances / DECAY_TOKENS, dtype=np.float32)
        weights[first:end] *= MENTION_WEIGHT
        weights[sentences != sentences[first]] *= OTHER_SENTENCE_WEIGHT
        vectors.append(weights @ outputs.values / weights.sum())
    return np.stack(vectors)
