"""The part of a session that views across sessions need, so that they decode no transcript."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from engine.core.risk import RiskFinding, group_risk_mentions
from engine.core.sanitization import collapse_whitespace
from engine.core.session import Entity, EntityLabel, Measure, Medication, RiskMention, Splice, Utterance

MentionStatus = Literal["present", "past", "denied"]


class MentionKey(Struct, frozen=True, array_like=True, gc=False):
    label: EntityLabel
    concept: str | None
    text: str
    status: MentionStatus


class SessionDigest(Struct, frozen=True, omit_defaults=True):
    """Each annotation is paired with its utterance index. Rejected annotations are omitted."""

    utterance_count: int = 0
    mention_counts: tuple[tuple[MentionKey, int], ...] = ()  # the client's self-reports
    risk_mentions: tuple[tuple[int, RiskMention], ...] = ()
    medications: tuple[tuple[int, Medication], ...] = ()
    measures: tuple[tuple[int, Measure], ...] = ()

    def list_risk_findings(self) -> list[RiskFinding]:
        return group_risk_mentions(self.risk_mentions)

    def apply_splice(self, splice: Splice) -> "SessionDigest":
        """Return the digest of the utterances after `splice`."""
        mention_counts = Counter(dict(self.mention_counts))
        mention_counts.subtract(key for _, _, key in iter_self_reports(splice.old))
        mention_counts.update(key for _, _, key in iter_self_reports(splice.new))
        return SessionDigest(
            self.utterance_count + len(splice.new) - len(splice.old),
            tuple((+mention_counts).items()),
            _splice_annotations(self.risk_mentions, splice, (u.risk_mentions for u in splice.new)),
            _splice_annotations(self.medications, splice, (u.medications for u in splice.new)),
            _splice_annotations(self.measures, splice, (u.measures for u in splice.new)),
        )


def build_digest(utterances: Sequence[Utterance]) -> SessionDigest:
    return SessionDigest().apply_splice(Splice(0, (), tuple(utterances)))


def iter_self_reports(utterances: Iterable[Utterance]) -> Iterator[tuple[int, Entity, MentionKey]]:
    """Yield the entities that apply to the client, each with its utterance index and key."""
    for index, utterance in enumerate(utterances):
        for entity in utterance.entities:
            is_valid = entity.review == "accepted" or (entity.review == "open" and not utterance.doubtful)
            if is_valid and utterance.describes_client and entity.status != "other":
                yield index, entity, get_mention_key(utterance, entity)


def get_mention_key(utterance: Utterance, entity: Entity) -> MentionKey:
    status: MentionStatus = "denied" if entity.status == "denied" else "past" if entity.past else "present"
    text = collapse_whitespace(utterance.text[entity.start : entity.end])
    return MentionKey(entity.label, entity.concept, text, status)


def _splice_annotations[T: RiskMention | Medication | Measure](
    indexed: Sequence[tuple[int, T]], splice: Splice, new_annotations: Iterable[Iterable[T]]
) -> tuple[tuple[int, T], ...]:
    end_index, shift = splice.index + len(splice.old), len(splice.new) - len(splice.old)
    return (
        *((index, annotation) for index, annotation in indexed if index < splice.index),
        *(
            (index, annotation)
            for index, annotations in enumerate(new_annotations, splice.index)
            for annotation in annotations
            if annotation.review != "rejected"
        ),
        *((index + shift, annotation) for index, annotation in indexed if index >= end_index),
    )
