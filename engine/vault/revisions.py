"""The stored form of a `Change`: a reverse delta from the utterances after it to those before it."""

import zlib
from collections.abc import Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine.core.annotations import ANNOTATION_FIELDS
from engine.core.diffs import Hunk, diff_items, diff_text, patch_items, patch_text
from engine.core.errors import UserError
from engine.core.remedies import Remedy
from engine.core.session import (
    Change,
    CodedSpan,
    Entity,
    KeySentence,
    Measure,
    Medication,
    RiskMention,
    Splice,
    Utterance,
    Word,
)

_SEQUENCE_FIELDS = (*ANNOTATION_FIELDS, "words")  # diffed item by item


class _UtteranceDelta(Struct, frozen=True, omit_defaults=True):
    text: Hunk[str] | None = None
    entities: tuple[Hunk[tuple[Entity, ...]], ...] = ()
    words: tuple[Hunk[tuple[Word, ...]], ...] = ()
    risk_mentions: tuple[Hunk[tuple[RiskMention, ...]], ...] = ()
    medications: tuple[Hunk[tuple[Medication, ...]], ...] = ()
    measures: tuple[Hunk[tuple[Measure, ...]], ...] = ()
    key_sentences: tuple[Hunk[tuple[KeySentence, ...]], ...] = ()
    coded_spans: tuple[Hunk[tuple[CodedSpan, ...]], ...] = ()
    attributes: Utterance | None = None  # all other fields, if any of them differs


class _SpliceDelta(Struct, frozen=True, omit_defaults=True):
    """Has `patches` if the splice kept the number of utterances, and otherwise `old`."""

    index: int
    new_count: int
    checksum: int  # CRC-32 of the new texts; detects a delta that is applied to the wrong utterances
    patches: tuple[_UtteranceDelta, ...] = ()
    old: tuple[Utterance, ...] = ()


class _StoredRevision(Struct, frozen=True, omit_defaults=True):
    action: str
    deltas: tuple[_SpliceDelta, ...] = ()
    splices: tuple[Splice, ...] = ()  # the first release stored complete splices instead of `deltas`


_decoder = msgspec.json.Decoder(_StoredRevision)


def encode_revision(change: Change) -> bytes:
    return msgspec.json.encode(_StoredRevision(change.action, tuple(map(_diff_splice, change.splices))))


def revert_revision(data: bytes, utterances: list[Utterance]) -> Change:
    """Revert `utterances` in place to their state before the revision `data`, and return that revision."""
    stored = _decoder.decode(data)
    if stored.splices:
        change = Change(stored.action, stored.splices)
        change.build_inverse("undo").apply(utterances)
        return change
    splices = []
    for delta in reversed(stored.deltas):
        span = slice(delta.index, delta.index + delta.new_count)
        new = tuple(utterances[span])
        if len(new) != delta.new_count or _compute_checksum(new) != delta.checksum:
            raise UserError("This session's revision history does not match its text.", Remedy.VERIFY)
        old = tuple(map(_patch_utterance, new, delta.patches)) or delta.old
        utterances[span] = old
        splices.append(Splice(delta.index, old, new))
    return Change(stored.action, tuple(reversed(splices)))


def _diff_splice(splice: Splice) -> _SpliceDelta:
    delta = _SpliceDelta(splice.index, len(splice.new), _compute_checksum(splice.new))
    if len(splice.old) != len(splice.new):
        return replace(delta, old=splice.old)
    return replace(delta, patches=tuple(map(_diff_utterance, splice.new, splice.old)))


def _diff_utterance(new: Utterance, old: Utterance) -> _UtteranceDelta:
    attributes = _extract_attributes(old)
    return _UtteranceDelta(
        text=None if new.text == old.text else diff_text(new.text, old.text),
        attributes=None if attributes == _extract_attributes(new) else attributes,
        **{name: diff_items(getattr(new, name), getattr(old, name)) for name in _SEQUENCE_FIELDS},
    )


def _patch_utterance(new: Utterance, delta: _UtteranceDelta) -> Utterance:
    return replace(
        delta.attributes or new,
        text=patch_text(new.text, delta.text) if delta.text else new.text,
        **{name: patch_items(getattr(new, name), getattr(delta, name)) for name in _SEQUENCE_FIELDS},
    )


def _extract_attributes(utterance: Utterance) -> Utterance:
    return replace(utterance, text="", **dict.fromkeys(_SEQUENCE_FIELDS, ()))


def _compute_checksum(utterances: Sequence[Utterance]) -> int:
    return zlib.crc32("\n".join(utterance.text for utterance in utterances).encode())
