"""Activation functions in NumPy, since CPU inference imports neither torch nor SciPy."""

import numpy as np

from models.text.weights import Array


def softmax(logits: Array, axis: int = -1) -> Array:
    return np.asarray(np.exp(logits - np.logaddexp.reduce(logits, axis, keepdims=True)))
