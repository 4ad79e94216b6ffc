"""Maps spans of a text to its corrected version."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from rapidfuzz.distance import LCSseq

from engine.core.words import Span, find_token_spans

MAX_RESPELLING_CHARS = 400  # a longer run of changed tokens is treated as a rewrite


def find_common_subsequence(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Return the (old, new) index pairs of a longest common subsequence."""
    blocks = LCSseq.editops(old, new).as_matching_blocks()
    return [(block.a + offset, block.b + offset) for block in blocks for offset in range(block.size)]


class TextAlignment:
    """Maps each old token to the new text if it is unchanged or respelled ("attic" to "attack")."""

    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = old, new
        self._tokens = old_tokens = find_token_spans(old)
        new_tokens = find_token_spans(new)
        self._starts, self._ends = {start for start, _ in new_tokens}, {end for _, end in new_tokens}
        matches = find_common_subsequence(
            [old[a:b] for a, b in old_tokens], [new[a:b] for a, b in new_tokens]
        )
        self._targets = {old_tokens[i]: new_tokens[j] for i, j in matches}
        for (i, j), (next_i, next_j) in pairwise([(-1, -1), *matches, (len(old_tokens), len(new_tokens))]):
            if next_i > i + 1 and next_j > j + 1:
                self._match_spellings(old_tokens[i + 1 : next_i], new_tokens[j + 1 : next_j])

    def map_span(self, span: Span) -> Span | None:
        """Return the span in the new text that corresponds to `span`, or None if no token of it remains."""
        start, end = span
        first = bisect_right(self._tokens, start, key=lambda token: token[1])
        last = bisect_left(self._tokens, end, key=lambda token: token[0])
        mapped_tokens = [token for token in self._tokens[first:last] if token in self._targets]
        if not mapped_tokens:
            return None
        # A boundary inside an unchanged token ("ex-|husband") keeps its offset in that token.
        start_inset = max(0, start - mapped_tokens[0][0]) if self._is_unchanged(mapped_tokens[0]) else 0
        end_inset = max(0, mapped_tokens[-1][1] - end) if self._is_unchanged(mapped_tokens[-1]) else 0
        return self._targets[mapped_tokens[0]][0] + start_inset, self._targets[mapped_tokens[-1]][
            1
        ] - end_inset

    def map_phrase(self, span: Span) -> Span | None:
        """Like `map_span`, but also find a moved phrase that occurs exactly once in each text."""
        phrase, mapped_span = self._old[slice(*span)], self.map_span(span)
        if mapped_span and self._new[slice(*mapped_span)] == phrase:
            return mapped_span
        start = self._new.find(phrase)
        is_token_aligned = start in self._starts and start + len(phrase) in self._ends
        if is_token_aligned and self._old.count(phrase) == self._new.count(phrase) == 1:
            return start, start + len(phrase)
        return mapped_span

    def map_passage(self, span: Span) -> Span | None:
        """Like `map_span`, but include text that was inserted or rewritten at either boundary."""
        before, after = self.map_span((0, span[0])), self.map_span((span[1], len(self._old)))
        start, end = before[1] if before else 0, after[0] if after else len(self._new)
        if mapped_span := self.map_phrase(span):
            if mapped_span[1] <= start or end <= mapped_span[0]:  # the passage was moved
                return mapped_span
            start, end = min(start, mapped_span[0]), max(end, mapped_span[1])
        passage = self._new[start:end]
        if not passage.strip():
            return None
        return end - len(passage.lstrip()), start + len(passage.rstrip())

    def _is_unchanged(self, token: Span) -> bool:
        return self._old[slice(*token)] == self._new[slice(*self._targets[token])]

    def _match_spellings(self, old_tokens: list[Span], new_tokens: list[Span]) -> None:
        old = [(token, letter.casefold()) for token in old_tokens for letter in self._old[slice(*token)]]
        new = [(token, letter.casefold()) for token in new_tokens for letter in self._new[slice(*token)]]
        if max(len(old), len(new)) > MAX_RESPELLING_CHARS:
            return
        targets_by_token: dict[Span, list[Span]] = defaultdict(list)
        for i, j in find_common_subsequence([letter for _, letter in old], [letter for _, letter in new]):
            targets_by_token[old[i][0]].append(new[j][0])
        for token, targets in targets_by_token.items():
            target = targets[0][0], targets[-1][1]
            if 4 * len(targets) >= (token[1] - token[0]) + (target[1] - target[0]):
                self._targets[token] = target
