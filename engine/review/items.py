"""The items of review by exception. An item groups the annotations that one decision covers."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from engine.core.annotations import Annotation, annotations_overlap
from engine.core.mentions import normalize_mention
from engine.core.session import Entity, KeySentence, ReviewStatus, Utterance, is_label_enabled

# With the five steps from opening the note to signing it, a session takes at most 25 decisions.
MAX_ITEM_COUNT = 20  # limits only concepts: no finding or uncertain value is omitted

ItemKind = Literal["risk", "medication", "measure", "concept"]
ItemKey = tuple[ItemKind, object]  # unchanged by a decision


class Mention(NamedTuple):
    utterance: int
    annotation: Annotation


class ReviewItem(NamedTuple):
    key: ItemKey
    mentions: tuple[Mention, ...]

    @property
    def kind(self) -> ItemKind:
        return self.key[0]

    @property
    def annotation(self) -> Annotation:
        return self.mentions[0].annotation

    @property
    def review(self) -> ReviewStatus:
        reviews = {mention.annotation.review for mention in self.mentions}
        return "open" if "open" in reviews else "accepted" if "accepted" in reviews else "rejected"


def list_items(
    utterances: Sequence[Utterance], concept_keys: Collection[ItemKey], *, signals: bool
) -> list[ReviewItem]:
    """Return risk findings, uncertain medications and measures, then the concepts in `concept_keys`."""
    groups: defaultdict[ItemKey, list[Mention]] = defaultdict(list)
    for index, utterance in enumerate(utterances):
        for risk in utterance.risk_mentions if signals else ():
            groups["risk", risk.finding].append(Mention(index, risk))
    for index, utterance in enumerate(utterances):
        for medication in utterance.medications:
            if medication.uncertain or medication.suggestion:
                spoken_name = utterance.text[medication.start : medication.end].casefold()
                groups["medication", (spoken_name, medication.dose)].append(Mention(index, medication))
        for measure in utterance.measures:
            if measure.uncertain:
                groups["measure", (measure.instrument, measure.score)].append(Mention(index, measure))
    for key, mention in _iter_concept_mentions(utterances, signals) if concept_keys else ():
        if key in concept_keys:
            groups[key].append(mention)
    return [ReviewItem(key, tuple(mentions)) for key, mentions in groups.items()]


def select_concept_keys(
    utterances: Sequence[Utterance], draft_sources: Iterable[tuple[int, Annotation]], *, signals: bool
) -> set[ItemKey]:
    """Return the most frequent concepts that `draft_sources` name or quote, up to MAX_ITEM_COUNT items."""
    sources: defaultdict[int, list[Annotation]] = defaultdict(list)
    for index, annotation in draft_sources:
        if isinstance(annotation, Entity | KeySentence):
            sources[index].append(annotation)
    mentions = list(_iter_concept_mentions(utterances, signals))
    quoted_keys = {
        key
        for key, (index, entity) in mentions
        if any(annotations_overlap(entity, source) for source in sources[index])
    }
    mention_counts = Counter(key for key, _ in mentions if key in quoted_keys)
    limit = max(0, MAX_ITEM_COUNT - len(list_items(utterances, (), signals=signals)))
    return {key for key, _ in mention_counts.most_common(limit)}


def _iter_concept_mentions(
    utterances: Sequence[Utterance], signals: bool
) -> Iterator[tuple[ItemKey, Mention]]:
    """Skip the therapist's utterances. An entity without a concept is grouped by label and text."""
    for index, utterance in enumerate(utterances):
        for entity in () if utterance.role == "therapist" else utterance.entities:
            if is_label_enabled(entity.label, signals=signals):
                concept = entity.concept or (entity.label, normalize_mention(utterance, entity))
                yield ("concept", concept), Mention(index, entity)
