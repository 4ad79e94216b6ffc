"""Merges similar adjacent encoder states (token merging) to reduce the work of later layers."""

import numpy as np
from numpy.typing import NDArray

StateMatrix = NDArray[np.float32]  # (count, width)
StepCounts = NDArray[np.int64]  # number of 20 ms steps that each state covers

MARGIN_STEPS = 25  # of padding that counts as speech
MAX_PADDING_STATES = 150  # with 60, the large model drops words
MAX_SHORT_WINDOW_STEPS = 900  # a longer window has too little padding to gain from it


def merge_window_states(
    states: StateMatrix, sizes: StepCounts, speech_step_count: int, max_count: int
) -> tuple[StateMatrix, StepCounts]:
    """Merge a window down to at most `max_count` states. In a short one, the padding is merged first.

    The padding's states differ by position, so Ward's criterion alone would merge speech before them.
    """
    if speech_step_count > MAX_SHORT_WINDOW_STEPS:
        return merge_states(states, sizes, max_count)
    split = np.count_nonzero(sizes.cumsum() <= speech_step_count + MARGIN_STEPS)
    padding, padding_sizes = merge_states(states[split:], sizes[split:], MAX_PADDING_STATES)
    speech, speech_sizes = merge_states(states[:split], sizes[:split], max_count - len(padding))
    return np.concatenate([speech, padding]), np.concatenate([speech_sizes, padding_sizes])


def merge_states(states: StateMatrix, sizes: StepCounts, target_count: int) -> tuple[StateMatrix, StepCounts]:
    """Merge adjacent states by Ward's criterion, in rounds, until `target_count` remain."""
    while len(states) > target_count:
        differences = np.diff(standardize_states(states), axis=0)
        cost = (
            np.einsum("ij,ij->i", differences, differences)
            * sizes[1:]
            * sizes[:-1]
            / (sizes[1:] + sizes[:-1])
        )
        is_paired = np.zeros(len(states), bool)
        pair_starts = []
        for left in np.argsort(cost, kind="stable")[: len(states) - target_count].tolist():
            if not is_paired[left] and not is_paired[left + 1]:
                is_paired[left] = is_paired[left + 1] = True
                pair_starts.append(left)
        left_indices = np.array(pair_starts)
        states, sizes = states.copy(), sizes.copy()
        sizes[left_indices] += sizes[left_indices + 1]
        right_weight = (sizes[left_indices + 1] / sizes[left_indices]).astype(np.float32)[:, None]
        states[left_indices] += right_weight * (states[left_indices + 1] - states[left_indices])
        states, sizes = np.delete(states, left_indices + 1, axis=0), np.delete(sizes, left_indices + 1)
    return states, sizes


def standardize_states(states: StateMatrix) -> StateMatrix:
    """Return each state with zero mean and unit variance, as in layer normalization."""
    centered = states - states.mean(-1, keepdims=True)
    scaled: StateMatrix = centered / np.sqrt(np.square(centered).mean(-1, keepdims=True) + 1e-5)
    return scaled
