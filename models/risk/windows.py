"""Joins consecutive segments into one input text, so that the encoder reads an answer with its question."""

from collections.abc import Iterator, Sequence

import numpy as np

from models.text.segments import Segment

MAX_WINDOW_WORDS = 110  # about 180 tokens, so that a window is one encoder pass
MAX_CONTEXT_WORDS = 40
MAX_CONTEXT_SEGMENTS = 4
MAX_TARGET_DISTANCE = 2


def join_segments(segments: Sequence[Segment]) -> list[Segment]:
    """Return `segments` as spans of one text."""
    lines = [segment.content for segment in segments]
    text = " ".join(lines)
    ends = (np.cumsum([len(line) + 1 for line in lines]) - 1).tolist()
    return [
        Segment(text, end - len(line), end, segment.is_patient)
        for segment, line, end in zip(segments, lines, ends, strict=True)
    ]


def plan_windows(word_offsets: Sequence[int], targets: Sequence[int]) -> Iterator[tuple[range, list[int]]]:
    """Yield the segment range of each window and its share of the sorted `targets`.

    `word_offsets[i]` counts the words before segment i. Every target has at least its predecessor as context.
    """
    start, included = 0, list[int]()
    for target in targets:
        if included and (
            target - included[-1] > MAX_TARGET_DISTANCE
            or word_offsets[target + 1] - word_offsets[start] > MAX_WINDOW_WORDS
        ):
            yield range(start, included[-1] + 1), included
            included = []
        if not included:
            start = max(target - 1, 0)
            while (
                start > max(target - MAX_CONTEXT_SEGMENTS, 0)
                and word_offsets[target] - word_offsets[start - 1] <= MAX_CONTEXT_WORDS
            ):
                start -= 1
        included.append(target)
    if included:
        yield range(start, included[-1] + 1), included
