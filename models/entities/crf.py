"""Decodes spans and their exact marginal probabilities from a linear-chain CRF."""

from collections.abc import Iterator

import numpy as np

from models.entities.tags import get_illegal_transitions
from models.text.weights import Array


class Crf:
    """A CRF in which illegal IOB transitions have probability zero, regardless of the weights."""

    def __init__(self, start_transitions: Array, transitions: Array, end_transitions: Array) -> None:
        illegal_starts, illegal_transitions = get_illegal_transitions(len(start_transitions) // 2)
        self.start_transitions = np.where(illegal_starts, 0, np.exp(start_transitions.astype(float)))
        self.transitions = np.where(illegal_transitions, 0, np.exp(transitions.astype(float)))
        self.end_transitions = np.exp(end_transitions.astype(float))

    def decode_spans(self, emissions: Array, threshold: float) -> list[tuple[int, int, int, float]]:
        """Return the most probable non-overlapping spans as (first word, last word, label, probability)."""
        is_occupied = np.zeros(len(emissions), bool)
        selected = []
        for first, last, label, probability in sorted(
            self.iter_candidate_spans(emissions, threshold), key=lambda s: -s[3]
        ):
            if not is_occupied[first : last + 1].any():
                is_occupied[first : last + 1] = True
                selected.append((first, last, label, probability))
        return sorted(selected)

    def iter_candidate_spans(
        self, emissions: Array, threshold: float
    ) -> Iterator[tuple[int, int, int, float]]:
        if not len(emissions):
            return
        potentials = np.exp((emissions - emissions.max(1, keepdims=True)).astype(float).clip(min=-60))
        backward_scores = self._compute_backward_scores(potentials)
        first_tag = self.start_transitions * backward_scores[0]
        marginal = first_tag / first_tag.sum()
        open_spans: list[tuple[int, int, float]] = []  # first word, latest tag, probability so far
        for word_index in range(len(potentials)):
            start_tags = np.flatnonzero(marginal[1::2] >= threshold) * 2 + 1
            open_spans += [(word_index, int(tag), marginal[tag]) for tag in start_tags]
            transition_probabilities = self._compute_transition_probabilities(backward_scores, word_index)
            extended_spans = []
            for first, tag, probability in open_spans:
                inside_tag = tag + tag % 2
                continue_probability = probability * transition_probabilities[tag, inside_tag]
                if probability - continue_probability >= threshold:
                    yield first, word_index, inside_tag // 2 - 1, float(probability - continue_probability)
                if continue_probability >= threshold:
                    extended_spans.append((first, inside_tag, continue_probability))
            open_spans, marginal = extended_spans, marginal @ transition_probabilities

    def _compute_backward_scores(self, potentials: Array) -> Array:
        """Return the unnormalized backward score for each word and tag, including the word's emission."""
        backward_scores = np.empty_like(potentials)
        suffix_scores = self.end_transitions
        for word_index in reversed(range(len(potentials))):
            backward_scores[word_index] = potentials[word_index] * suffix_scores / suffix_scores.max()
            suffix_scores = self.transitions @ backward_scores[word_index]
        return backward_scores

    def _compute_transition_probabilities(self, backward_scores: Array, word_index: int) -> Array:
        """Return the matrix P(next tag | current tag, text) at `word_index`."""
        if word_index + 1 == len(backward_scores):
            return np.zeros(self.transitions.shape, self.transitions.dtype)
        transition_probabilities = self.transitions * backward_scores[word_index + 1]
        return np.asarray(transition_probabilities / transition_probabilities.sum(1, keepdims=True))
