import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from models.entities.crf import Crf
from models.entities.head import TaggingHead
from models.entities.tags import ENTITY_LABELS, get_illegal_transitions

TAG_NAMES = ["O", *(f"{prefix}-{label}" for label in ENTITY_LABELS for prefix in "BI")]
fast_settings = settings(max_examples=40, deadline=None, derandomize=True)


def is_legal_path(path):
    names = ["O", *(TAG_NAMES[tag] for tag in path)]
    return all(a[2:] == b[2:] for a, b in itertools.pairwise(names) if b.startswith("I-"))


def score_arrays(shape, max_magnitude):
    return arrays(np.float32, shape, elements=st.floats(-max_magnitude, max_magnitude, width=32))


def test_illegal_transition_masks_match_iob_rules():
    illegal_starts, illegal_transitions = get_illegal_transitions(len(ENTITY_LABELS))
    assert [not is_legal_path([tag]) for tag in range(len(TAG_NAMES))] == illegal_starts.tolist()
    for before, after in np.ndindex(illegal_transitions.shape):
        prefix_tags = [before - 1] if TAG_NAMES[before].startswith("I-") else []
        assert illegal_transitions[before, after] != is_legal_path([*prefix_tags, before, after])


@fast_settings
@given(score_arrays(st.tuples(st.integers(1, 12), st.just(15)), 1000), score_arrays((15, 15), 100))
def test_viterbi_path_is_legal_for_any_weights(emissions, transitions):
    head = TaggingHead(4, ENTITY_LABELS)
    head.crf.transitions.data = torch.tensor(transitions)
    head.crf.start_transitions.data = torch.tensor(transitions[0])
    head.mask_illegal_transitions()
    emissions[:, 2::2] += 1000  # favor I- tags without a preceding B- tag
    assert is_legal_path(head.crf.decode(torch.tensor(emissions)[None])[0])


@fast_settings
@given(score_arrays(st.tuples(st.integers(1, 30), st.just(15)), 2.0**100), score_arrays((17, 15), 20))
def test_spans_are_in_bounds_and_disjoint_for_any_emissions(emissions, weights):
    spans = Crf(weights[0], weights[2:], weights[1]).decode_spans(emissions, 0.05)
    assert all(0 <= first <= last < len(emissions) and 0.05 <= p <= 1 + 1e-6 for first, last, _, p in spans)
    assert all(a[1] < b[0] for a, b in itertools.pairwise(spans))


@fast_settings
@given(score_arrays(st.tuples(st.integers(1, 4), st.just(5)), 4), score_arrays((7, 5), 3))
def test_span_probabilities_equal_a_sum_over_all_legal_paths(emissions, weights):
    start_transitions, end_transitions, transitions = weights[0], weights[1], weights[2:]
    mass, total = {}, 0.0
    for path in filter(is_legal_path, itertools.product(range(5), repeat=len(emissions))):
        steps = sum(transitions[a, b] for a, b in itertools.pairwise(path))
        weight = np.exp(
            float(
                start_transitions[path[0]]
                + steps
                + end_transitions[path[-1]]
                + emissions[range(len(path)), path].sum()
            )
        )
        total += weight
        for first, tag in enumerate(path):
            if tag % 2:
                inside = len(list(itertools.takewhile((tag + 1).__eq__, path[first + 1 :])))
                key = first, first + inside, tag // 2
                mass[key] = mass.get(key, 0) + weight
    actual = {
        span[:3]: span[3]
        for span in Crf(start_transitions, transitions, end_transitions).iter_candidate_spans(emissions, 1e-9)
    }
    assert actual.keys() <= mass.keys()
    for key, weight in mass.items():
        assert actual.get(key, 0) == pytest.approx(weight / total, abs=1e-4)
