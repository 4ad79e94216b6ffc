"""The IOB scheme. Tag 0 is O; label k has the tags B = 2k + 1 and I = 2k + 2."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np

from models.text.weights import Array

ENTITY_LABELS = ("Symptom", "Trigger", "Emotion", "Person", "Coping_Mechanism", "Life_Event", "Behavior")
NAME_LABELS = ("person", "place", "organisation")
FACT_LABELS = ("medication", "dose", "instrument", "score")
STATUSES = ("present", "denied", "other")


class Span(NamedTuple):
    start: int
    end: int
    label: str
    status: str = "present"
    confidence: float = 1.0


def get_illegal_transitions(label_count: int) -> tuple[Array, Array]:
    """Return boolean masks of the illegal start tags and the illegal transitions [from, to]."""
    tags = np.arange(2 * label_count + 1)
    is_inside = (tags > 0) & (tags % 2 == 0)
    label = (tags - 1) // 2
    return is_inside, is_inside[None, :] & (label[:, None] != label[None, :])


def find_word_offsets(text: str) -> Array:
    """Return offsets of shape (words, 2). Punctuation is a word; combining marks stay with their letter."""
    if not text.isascii():
        text = "".join("_" if unicodedata.combining(character) else character for character in text)
    return np.array([match.span() for match in re.finditer(r"\w+|\S", text)], int).reshape(-1, 2)


def find_boundary_tokens(words: Array, tokens: Array) -> tuple[Array, Array]:
    """Return the indices of each word's first and last token."""
    first = np.searchsorted(tokens[:, 1], words[:, 0], side="right").clip(max=len(tokens) - 1)
    last = np.searchsorted(tokens[:, 0], words[:, 1], side="left") - 1
    return first, np.maximum(first, last)
