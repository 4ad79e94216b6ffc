"""The text stages, from roles to key sentences. They preserve review decisions."""

from collections.abc import Iterator, Sequence
from typing import cast

from msgspec.structs import replace

from engine.core.annotations import merge_annotations
from engine.core.given_labels import set_predicted_labels
from engine.core.options import AnalysisOptions
from engine.core.session import (
    AssertionStatus,
    Entity,
    EntityLabel,
    Session,
    Signal,
    Utterance,
    is_label_enabled,
)
from engine.pipeline.concepts import annotate_concepts
from engine.pipeline.dictation import attribute_entities
from engine.pipeline.facts import annotate_facts
from engine.pipeline.key_sentences import annotate_key_sentences
from engine.pipeline.language import detect_language
from engine.pipeline.risk import annotate_risk
from engine.pipeline.roles import assign_roles
from models.entities.tags import Span
from models.inference import ConditionModel, TaggingModel, TextModels
from models.talk_type.classifier import TalkTypeClassifier
from models.text.segments import Segment

TEXT_STAGES = ("behaviour", "talk_type", "entities", "conditions", "risk", "facts", "salience")
MAX_BATCH_CHARS = 60_000  # bounds the memory that the models' outputs take


def analyze_text(
    session: Session, options: AnalysisOptions, text_models: TextModels, entity_weights: bytes | None = None
) -> Session:
    """A dictation gets only entities, concepts, risk and facts. The other stages describe a dialogue."""
    if not session.utterances:
        return replace(session, language=options.language or session.language)
    language = options.language or session.language or detect_language(u.text for u in session.utterances)
    stages = ["facts", *["risk"] * options.signals]
    tagger, entities_version = text_models.get_entity_model(entity_weights)
    if is_dictation := session.utterances[0].dictated:
        tagged = annotate_entities(list(session.utterances), tagger, options.signals)
        attributed = [attribute_entities(utterance, language) for utterance in tagged]
        utterances = annotate_concepts(attributed, text_models.concepts, text_models.past)
    else:
        utterances = annotate_dialogue(session.utterances, tagger, text_models, options.signals)
        stages += ["salience", "behaviour", "talk_type", *["conditions"] * options.signals]
        stages += ["roles"] * any(utterance.role is None for utterance in session.utterances)
    session = replace(session, language=language, utterances=tuple(utterances))
    session = annotate_risk(session, text_models.risk if options.signals else None)
    if not is_dictation:
        session = annotate_key_sentences(session, text_models.salience)
    session = annotate_facts(session, text_models.facts)
    text_models.runtime.clear_caches()
    versions = {stage: version for stage, version in session.models.items() if stage not in TEXT_STAGES}
    versions |= {"entities": entities_version} | {stage: text_models.versions[stage] for stage in stages}
    return replace(session, models=versions)


def annotate_dialogue(
    utterances: Sequence[Utterance], tagger: TaggingModel, text_models: TextModels, signals: bool
) -> list[Utterance]:
    """Return `utterances` with roles, behavior, talk types, entities, concepts and signals."""
    labeled = assign_roles(utterances, lambda texts: text_models.roles.predict_patient_probabilities(texts))
    labeled = annotate_talk_types(annotate_behavior(labeled, text_models), text_models.talk_type)
    analyzed = []
    for batch in split_batches(labeled):
        tagged = annotate_entities(batch, tagger, signals)
        linked = annotate_concepts(tagged, text_models.concepts, text_models.past)
        analyzed += annotate_signals(linked, text_models.conditions if signals else None)
    return analyzed


def split_batches(utterances: list[Utterance]) -> Iterator[list[Utterance]]:
    start = char_count = 0
    for end, utterance in enumerate(utterances, 1):
        char_count += len(utterance.text) + 10
        if char_count >= MAX_BATCH_CHARS or end == len(utterances):
            yield utterances[start:end]
            start, char_count = end, 0


def annotate_behavior(utterances: list[Utterance], text_models: TextModels) -> list[Utterance]:
    classifier = text_models.behavior
    if not any(utterance.role == "therapist" for utterance in utterances):
        return [set_predicted_labels(utterance, behaviour=None) for utterance in utterances]
    predictions = classifier.predict([utterance.text for utterance in utterances])
    return [
        set_predicted_labels(
            utterance, behaviour=prediction.behavior if utterance.role == "therapist" else None
        )
        for utterance, prediction in zip(utterances, predictions, strict=True)
    ]


def annotate_talk_types(utterances: list[Utterance], classifier: TalkTypeClassifier) -> list[Utterance]:
    labels = classifier.classify([Segment.from_text(u.text, u.role) for u in utterances])
    return [
        set_predicted_labels(utterance, talk_type=label if utterance.role == "patient" else None)
        for utterance, label in zip(utterances, labels, strict=True)
    ]


def annotate_entities(
    utterances: list[Utterance], tagger: TaggingModel, include_emotions: bool
) -> list[Utterance]:
    predictions = iter(tagger.tag([utterance.text for utterance in utterances if not utterance.doubtful]))
    return [
        replace(
            u, entities=merge_entities(u.entities, [] if u.doubtful else next(predictions), include_emotions)
        )
        for u in utterances
    ]


def merge_entities(
    existing: Sequence[Entity], predictions: Sequence[Span], include_emotions: bool
) -> tuple[Entity, ...]:
    """Return reviewed entities plus the predictions that overlap none of them, including rejected ones."""
    new = [
        Entity(
            span.start,
            span.end,
            cast(EntityLabel, span.label),
            cast(AssertionStatus, span.status),
            span.confidence,
        )
        for span in predictions
    ]
    merged = merge_annotations(existing, new)
    return tuple(entity for entity in merged if is_label_enabled(entity.label, signals=include_emotions))


def annotate_signals(utterances: list[Utterance], classifier: ConditionModel | None) -> list[Utterance]:
    signals: dict[int, Signal] = {}
    if classifier:
        patient_utterances = {index: u for index, u in enumerate(utterances) if u.role == "patient"}
        predictions = classifier.classify([utterance.text for utterance in patient_utterances.values()])
        for (index, utterance), prediction in zip(patient_utterances.items(), predictions, strict=True):
            signals[index] = Signal(None, prediction.scores) if utterance.doubtful else Signal(*prediction)
    return [replace(utterance, signal=signals.get(index)) for index, utterance in enumerate(utterances)]
