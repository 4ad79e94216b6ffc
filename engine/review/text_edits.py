"""Correcting, splitting and joining utterances, with annotation and word offsets remapped.

A prediction is valid only for the text that it was computed from, so each edit clears it. Given labels stay.
"""

import re

from msgspec.structs import replace

from engine.core.annotations import Annotation, PassageAnnotation, concatenate_annotations, map_annotations
from engine.core.given_labels import clear_predictions, merge_given_labels
from engine.core.ratings import merge_ratings, remove_proposals
from engine.core.session import Entity, Medication, Utterance, Word
from engine.core.words import find_word_spans
from engine.review.alignment import TextAlignment
from engine.review.entity_edits import remove_overlaps


def replace_text(utterance: Utterance, text: str) -> Utterance:
    """Return `utterance` with `text`. The user has verified it, so all words get full confidence."""
    alignment = TextAlignment(utterance.text, text)
    remapped = map_annotations(utterance, lambda a: _remap_annotation(a, alignment, utterance.text, text))
    words: list[Word] = []
    for word in utterance.words:
        span = alignment.map_span((word.first, word.last))
        if span and words and span[0] < words[-1].last:
            words[-1] = replace(words[-1], last=max(span[1], words[-1].last), end=word.end)
        elif span:
            words.append(Word(*span, word.start, word.end, 1.0))
    return replace(
        clear_predictions(remapped),
        text=text,
        entities=remove_overlaps(sorted(remapped.entities, key=lambda entity: entity.review == "open")),
        words=tuple(words),
        doubtful=False,
    )


def split_utterance(utterance: Utterance, offset: int) -> tuple[Utterance, Utterance] | None:
    """Split before the word at `offset`; return None for the first word. Only word timestamps are used."""
    text = utterance.text
    earlier = [end for _, end in find_word_spans(text) if end <= offset]
    if not earlier:
        return None
    # Split at whitespace, so that an opening quote or bracket stays attached to the next word.
    split_offset = next((n for n in range(offset, earlier[-1], -1) if text[n - 1].isspace()), offset)
    left, right = (
        _slice_utterance(utterance, 0, len(text[:split_offset].rstrip())),
        _slice_utterance(utterance, split_offset, len(text)),
    )
    return (
        replace(left, end=left.words[-1].end if left.words else None),
        replace(right, start=right.words[0].start if right.words else None),
    )


def join_utterances(first: Utterance, second: Utterance) -> Utterance:
    """Return the concatenation of both utterances, with the speaker of `first`."""
    first, second = remove_proposals(first), remove_proposals(second)
    shift = len(first.text) + 1
    shifted = map_annotations(second, lambda annotation: _shift_annotation(annotation, shift))
    return replace(
        clear_predictions(merge_given_labels(concatenate_annotations(first, shifted), second)),
        text=f"{first.text} {second.text}",
        end=second.end if first.end is None or second.end is None else max(first.end, second.end),
        words=first.words + tuple(_shift_word(word, shift) for word in second.words),
        doubtful=first.doubtful and second.doubtful,
        ratings=merge_ratings(first, second),
    )


def _remap_annotation(
    annotation: Annotation, alignment: TextAlignment, old_text: str, new_text: str
) -> Annotation | None:
    """Return `annotation` at its offsets in `new_text`, or None if the edit invalidates it."""
    map_span = alignment.map_passage if isinstance(annotation, PassageAnnotation) else alignment.map_phrase
    if not (span := map_span((annotation.start, annotation.end))):
        return None
    remapped = replace(annotation, start=span[0], end=span[1])
    if isinstance(remapped, PassageAnnotation):
        return remapped
    # `concept`, `name` and `score` derive from the old text, so re-analysis must derive them again.
    if old_text[annotation.start : annotation.end].casefold() != new_text[slice(*span)].casefold():
        return replace(remapped, concept=None) if isinstance(remapped, Entity) else None
    if isinstance(remapped, Medication) and remapped.dose and remapped.review != "rejected":
        dose_pattern = rf"(?<!\w)(?<!\d[.,]){re.escape(remapped.dose)}(?!\w)"
        if not re.search(dose_pattern, new_text):  # the edit may have changed the dose
            return replace(remapped, uncertain=True, review="open")
    return remapped


def _slice_utterance(utterance: Utterance, start: int, end: int) -> Utterance:
    """Return the part `start:end`, truncating spans. Only a passage that crosses `start` is in both parts."""

    def slice_annotation(annotation: Annotation) -> Annotation | None:
        first = (
            max(annotation.start, start) if isinstance(annotation, PassageAnnotation) else annotation.start
        )
        last = min(annotation.end, end)
        return replace(annotation, start=first - start, end=last - start) if start <= first < last else None

    return replace(
        clear_predictions(map_annotations(utterance, slice_annotation)),
        text=utterance.text[start:end],
        words=tuple(
            _shift_word(replace(word, last=min(word.last, end)), -start)
            for word in utterance.words
            if start <= word.first < end
        ),
    )


def _shift_annotation(annotation: Annotation, shift: int) -> Annotation:
    return replace(annotation, start=annotation.start + shift, end=annotation.end + shift)


def _shift_word(word: Word, shift: int) -> Word:
    return replace(word, first=word.first + shift, last=word.last + shift)
