"""References from a stored note into the transcript that remain valid after corrections, splits and joins."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache, cached_property
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct

from engine.core.session import Utterance
from engine.core.words import find_word_spans, spans_overlap

CONTEXT_CHARS = 60
CONTEXT_UTTERANCES = 4
MAX_INSERTED_WORDS = 30  # on each side of the best match


class Passage(NamedTuple):
    utterance: int
    start: int
    end: int


class Anchor(Struct, frozen=True):
    """`text` began at offset `start` of utterance `utterance`, between `before` and `after`."""

    utterance: int
    start: int
    text: str
    before: str
    after: str


def passages_overlap(first: Sequence[Passage], second: Sequence[Passage]) -> bool:
    return any(
        a == b or (a.utterance == b.utterance and spans_overlap((a.start, a.end), (b.start, b.end)))
        for a in first
        for b in second
    )


class AnchorResolver:
    def __init__(self, utterances: Sequence[Utterance]) -> None:
        self._utterances = utterances
        self._resolve_cached = cache(self._resolve_anchor)

    def create_anchor(self, passage: Passage) -> Anchor:
        index, start, end = passage
        text = self._utterances[index].text
        before = [u.text for u in self._utterances[max(0, index - CONTEXT_UTTERANCES) : index]]
        after = [u.text for u in self._utterances[index + 1 : index + 1 + CONTEXT_UTTERANCES]]
        return Anchor(
            index,
            start,
            text[start:end],
            " ".join([*before, text[:start]])[-CONTEXT_CHARS:],
            " ".join([text[end:], *after])[:CONTEXT_CHARS],
        )

    def resolve_anchors(self, anchors: Sequence[Anchor]) -> list[Passage]:
        """Return the current passages: several for text that was split, none for text that was removed."""
        return [passage for anchor in anchors for passage in self._resolve_cached(anchor)]

    def _resolve_anchor(self, anchor: Anchor) -> list[Passage]:
        passage = Passage(anchor.utterance, anchor.start, anchor.start + len(anchor.text))
        if anchor.utterance < len(self._utterances) and self.create_anchor(passage) == anchor:
            return [passage]
        groups = groupby(self._word_passages[self._align_words(anchor)], lambda word: word.utterance)
        return [
            Passage(index, words[0].start, words[-1].end)
            for index, words in ((index, list(group)) for index, group in groups)
        ]

    def _align_words(self, anchor: Anchor) -> slice:
        """Return the transcript words that match `anchor.text`, or else those between its two contexts."""
        before, text, after = map(_split_words, (anchor.before, anchor.text, anchor.after))
        pattern, first, last = [*before, *text, *after], len(before), len(before) + len(text)
        self._matcher.set_seq1(pattern)
        best = self._matcher.find_longest_match()
        offset = max(0, best.b - best.a - MAX_INSERTED_WORDS)
        window = self._words[offset : max(0, best.b - best.a + len(pattern) + MAX_INSERTED_WORDS)]
        positions = {
            block.a + i: offset + block.b + i
            for block in SequenceMatcher(None, pattern, window, autojunk=False).get_matching_blocks()
            for i in range(block.size)
        }
        matches = [positions[i] for i in range(first, last) if i in positions]
        if 2 * len(matches) > len(text):
            return slice(matches[0], matches[-1] + 1)
        previous = positions.get(first - 1) if before else -1
        following = positions.get(last) if after else len(self._words)
        return slice(0) if previous is None or following is None else slice(previous + 1, following)

    @cached_property
    def _word_passages(self) -> list[Passage]:
        return [Passage(i, *span) for i, u in enumerate(self._utterances) for span in find_word_spans(u.text)]

    @cached_property
    def _words(self) -> list[str]:
        return [word for utterance in self._utterances for word in _split_words(utterance.text)]

    @cached_property
    def _matcher(self) -> SequenceMatcher[str]:
        return SequenceMatcher(None, [], self._words, autojunk=False)


def _split_words(text: str) -> list[str]:
    return [text[start:end].casefold() for start, end in find_word_spans(text)]
