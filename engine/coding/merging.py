"""Copies a rater's codes from another copy of a session, which may be pseudonymized or corrected."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from msgspec.structs import replace

from engine.core.folding import fold_words
from engine.core.ratings import list_spans, put_rating, remove_ratings
from engine.core.session import Session, Utterance
from engine.review.alignment import TextAlignment

MIN_TRIGRAM_OVERLAP = 0.5  # of the copy's word trigrams


class MergedUtterances(NamedTuple):
    changes: dict[int, Utterance]
    merged_count: int
    unmatched_count: int  # rated utterances of the copy that have no counterpart
    conflict_count: int  # stored utterances on which the rater has a different finished rating or a draft


def find_matching_ids(copies: Sequence[Session], stored: Iterable[tuple[str, Session]]) -> list[list[str]]:
    """Return for each of `copies` the ids of the `stored` sessions that contain most of its text."""
    copy_indices: dict[int, list[int]] = defaultdict(list)
    trigram_counts = []
    for index, copy in enumerate(copies):
        trigram_counts.append(len(trigrams := _hash_trigrams(copy)))
        for trigram in trigrams:
            copy_indices[trigram].append(index)
    matches: list[list[str]] = [[] for _ in copies]
    for session_id, session in stored:
        overlaps = Counter(index for t in _hash_trigrams(session) for index in copy_indices.get(t, ()))
        for index, overlap in overlaps.items():
            if overlap >= MIN_TRIGRAM_OVERLAP * trigram_counts[index]:
                matches[index].append(session_id)
    return matches


def merge_rater(stored: Sequence[Utterance], copy: Sequence[Utterance], rater: int) -> MergedUtterances:
    changes, conflict_count = {}, 0
    for index, source in _pair_utterances(stored, copy):
        if not (ratings := [rating for rating in source.ratings if rating.rater == rater]):
            continue
        target = merged = stored[index]
        alignment = TextAlignment(source.text, target.text)
        for rating in ratings:
            spans = []
            for span in list_spans(source, rating):
                start, end = alignment.map_passage((span.start, span.end)) or (0, len(target.text))
                spans.append(replace(span, start=start, end=end))
            merged = put_rating(merged, rating, spans)
        conflict_count += _has_lost_codes(target, merged, rater)
        changes[index] = merged
    rated_count = sum(any(rating.rater == rater for rating in utterance.ratings) for utterance in copy)
    return MergedUtterances(changes, len(changes), rated_count - len(changes), conflict_count)


def _has_lost_codes(old: Utterance, new: Utterance, rater: int) -> bool:
    own = remove_ratings(old, [rating for rating in old.ratings if rating.rater != rater])
    new_codes = {(rating.key, rating.code) for rating in new.ratings}
    return not (
        {(rating.key, rating.code) for rating in own.ratings} <= new_codes
        and set(own.coded_spans) <= set(new.coded_spans)
    )


def _pair_utterances(
    stored: Sequence[Utterance], copy: Sequence[Utterance]
) -> Iterator[tuple[int, Utterance]]:
    """Yield a stored index with its copy. Utterances that were split or joined on one side have none."""
    matcher = SequenceMatcher(None, [u.text for u in stored], [u.text for u in copy], autojunk=False)
    for _, start, end, copy_start, copy_end in matcher.get_opcodes():
        if end - start == copy_end - copy_start:
            yield from zip(range(start, end), copy[copy_start:copy_end], strict=True)


def _hash_trigrams(session: Session) -> set[int]:
    words = list(fold_words(" ".join(utterance.text for utterance in session.utterances)))
    return set(map(hash, zip(words, words[1:], words[2:], strict=False)))
