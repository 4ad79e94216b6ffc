"""Converts final codes to a classifier's examples, and its predictions to proposals.

An utterance scheme is one classification task. A span code is a binary task on sentences.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from engine.coding.codebook import Codebook, Scheme
from engine.core.ratings import find_final_rating, list_spans, put_rating
from engine.core.session import FINAL_RATER, CodedSpan, Rating, Session, Utterance
from engine.core.words import Span, spans_overlap
from models.codes.examples import NO_CODE, CodePrediction, Dialogue, Example
from models.text.sentences import iter_sentence_spans


class CodingTask(NamedTuple):
    scheme: Scheme
    code: str | None  # of a span scheme


def list_tasks(codebook: Codebook) -> list[CodingTask]:
    return [
        CodingTask(scheme, code)
        for scheme in codebook.schemes
        for code in ([code.name for code in scheme.codes] if scheme.unit == "span" else [None])
    ]


def build_training_dialogue(session: Session, tasks: Sequence[CodingTask]) -> Dialogue:
    """The examples are the utterances with a final rating: no draft, proposal or open disagreement."""
    examples = []
    for task_index, task in enumerate(tasks):
        known_codes = {None, *(code.name for code in task.scheme.codes)}
        for index, utterance in enumerate(session.utterances):
            if (rating := find_final_rating(utterance, task.scheme.name)) and rating.code in known_codes:
                spans = [(s.start, s.end) for s in list_spans(utterance, rating) if s.code == task.code]
                for unit in _list_units(session, utterance, task):
                    label = task.code if any(spans_overlap(unit, span) for span in spans) else rating.code
                    examples.append(Example(task_index, index, *unit, label or NO_CODE))
    return _build_dialogue(session, examples)


def build_query_dialogue(
    session: Session, tasks: Sequence[CodingTask], trained_tasks: Collection[int]
) -> Dialogue:
    """The examples are the utterances that no person has rated in the task's scheme."""
    examples = [
        Example(task_index, index, *unit)
        for task_index in trained_tasks
        for scheme in [tasks[task_index].scheme]
        for index, utterance in enumerate(session.utterances)
        if scheme.applies_to(utterance)
        and all(rating.is_proposal for rating in utterance.ratings if rating.scheme == scheme.name)
        for unit in _list_units(session, utterance, tasks[task_index])
    ]
    return _build_dialogue(session, examples)


def build_proposals(
    session: Session,
    tasks: Sequence[CodingTask],
    examples: Sequence[Example],
    predictions: Sequence[CodePrediction],
) -> dict[int, Utterance]:
    """Return the changed utterances. A span scheme's confidence is that of its least certain sentence."""
    groups: dict[tuple[int, Scheme], list[tuple[Example, CodePrediction]]] = defaultdict(list)
    for example, prediction in zip(examples, predictions, strict=True):
        groups[example.utterance_index, tasks[example.task].scheme].append((example, prediction))
    changes: dict[int, Utterance] = {}
    for (index, scheme), results in groups.items():
        coded = [
            CodedSpan(example.start, example.end, scheme.name, FINAL_RATER, prediction.label)
            for example, prediction in results
            if prediction.label != NO_CODE
        ]
        code, spans = (coded[0].code, []) if coded and scheme.unit == "utterance" else (None, coded)
        confidence = min(prediction.confidence for _, prediction in results)
        rating = Rating(scheme.name, FINAL_RATER, code, confidence=confidence)
        changes[index] = put_rating(changes.get(index, session.utterances[index]), rating, spans)
    return changes


def _list_units(session: Session, utterance: Utterance, task: CodingTask) -> list[Span]:
    if utterance.doubtful or not utterance.text.strip():
        return []
    if task.code is None:
        return [(0, len(utterance.text))]
    return list(iter_sentence_spans(utterance.text, session.language or "en"))


def _build_dialogue(session: Session, examples: list[Example]) -> Dialogue:
    return Dialogue([utterance.text for utterance in session.utterances], examples)
