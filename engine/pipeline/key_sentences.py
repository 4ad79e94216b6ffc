"""The key-sentence stage. It replaces open key sentences and preserves reviewed ones."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from engine.core.annotations import merge_annotations
from engine.core.session import KeySentence, Session
from models.salience.categories import PLAN_CATEGORIES
from models.salience.selector import SentenceScore, SentenceSelector
from models.text.segments import Segment
from models.text.sentences import iter_sentence_spans

MAX_KEY_SENTENCES = 120  # for each of the patient and the other speakers
MIN_IMPORTANCE = 0.05


def annotate_key_sentences(session: Session, selector: SentenceSelector) -> Session:
    indices, segments = [], []
    for index, utterance in enumerate(session.utterances):
        for span in (
            () if utterance.doubtful else iter_sentence_spans(utterance.text, session.language or "en")
        ):
            indices.append(index)
            segments.append(Segment(utterance.text, *span, utterance.role == "patient"))
    predictions: list[list[KeySentence]] = [[] for _ in session.utterances]
    for segment_index, sentence in select_key_sentences(segments, selector.score(segments)):
        predictions[indices[segment_index]].append(sentence)
    utterances = tuple(
        replace(utterance, key_sentences=merge_annotations(utterance.key_sentences, sentences))
        for utterance, sentences in zip(session.utterances, predictions, strict=True)
    )
    return replace(session, utterances=utterances)


def select_key_sentences(
    segments: Sequence[Segment], scores: Sequence[SentenceScore]
) -> Iterator[tuple[int, KeySentence]]:
    """Yield segment indices with their key sentences."""
    ranking = sorted(range(len(scores)), key=lambda index: -scores[index].importance)
    for is_patient in (True, False):
        for index in [i for i in ranking if segments[i].is_patient == is_patient][:MAX_KEY_SENTENCES]:
            (_, start, end, _), (importance, probabilities) = segments[index], scores[index]
            if importance >= MIN_IMPORTANCE:
                category = max(probabilities, key=probabilities.__getitem__)
                # A sentence can be both an agreement and an appointment.
                group = PLAN_CATEGORIES if category in PLAN_CATEGORIES else (category,)
                confidence = round(sum(probabilities.get(member, 0) for member in group), 3)
                yield index, KeySentence(start, end, category, round(importance, 3), confidence)
