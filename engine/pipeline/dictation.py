"""Rules that adapt the models' output to a dictation, which speaks of the client in the third person.

The models were trained on dialogues, in which the third person is someone else.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from engine.core.mentions import get_entity_span
from engine.core.passages import find_sentence_span
from engine.core.risk import RiskFinding
from engine.core.session import Entity, RiskTopic, Session, Utterance
from engine.core.words import Span

RISK_TOPICS_BY_CONCEPT: dict[str | None, RiskTopic] = {
    "suicidal_ideation": "suicide",
    "suicide_attempt": "suicide",
    "overdose": "suicide",
    "self_harm": "self_harm",
    "sexual_violence": "abuse",
    "domestic_violence": "abuse",
    "childhood_abuse": "abuse",
    "abuse": "abuse",
}
RISK_TERM_PATTERNS: dict[RiskTopic, re.Pattern[str]] = {  # the tagger misses some of these clinical terms
    "suicide": re.compile(r"(?i)sui[cz]id|selbstmord|selbsttötung|lebensmüd|eigengefährd|overdos|überdosi"),
    "self_harm": re.compile(r"(?i)self[- ]?(harm|injur)|selbstverletz|selbstschädig"),
    "harm_to_others": re.compile(r"(?i)homicid|(harm|risk|danger) to others|fremdgefährd|fremdaggress"),
    "abuse": re.compile(
        r"(?i)(?<!substance )(?<!alcohol )(?<!drug )\babus|violen[ct]|\braped?\b|"
        r"\bmissbrauch|misshand|gewalt(?!ig\b)"
    ),
}
_CLIENT_REFERENCE = re.compile(
    r"(?i:((the|der|die|de[mn]) )?(client|klient|patient)(in|en)?)|(Mrs?|Ms|Miss|Herrn?|Frau)\.? [A-ZÄÖÜ].*"
)


def attribute_entities(utterance: Utterance, language: str | None) -> Utterance:
    """Make each open third-person entity the client's, unless another person precedes it in its sentence.

    Open Person entities that refer to the client are removed.
    """
    text = utterance.text
    entities = [
        e
        for e in utterance.entities
        if not (
            (e.label, e.review) == ("Person", "open") and _CLIENT_REFERENCE.fullmatch(text, e.start, e.end)
        )
    ]
    person_offsets = [e.start for e in entities if e.label == "Person" and e.review != "rejected"]

    def attribute_entity(entity: Entity) -> Entity:
        if (entity.status, entity.review) != ("other", "open"):
            return entity
        sentence_start, _end = find_sentence_span(text, get_entity_span(entity), language)
        is_of_other = any(sentence_start <= offset < entity.start for offset in person_offsets)
        return entity if is_of_other else replace(entity, status="present")

    return replace(utterance, entities=tuple(map(attribute_entity, entities)))


def list_dictated_findings(session: Session, predictions: Sequence[RiskFinding]) -> list[RiskFinding]:
    """Return a finding for each sentence with a risk term or concept, plus the other `predictions`.

    The risk model can miss a third-person report, and its status was not measured on one: all are unclear.
    """
    confidences = {
        (topic, index, find_sentence_span(utterance.text, span, session.language)): confidence
        for index, utterance in enumerate(session.utterances)
        for topic, span, confidence in _iter_risk_phrases(utterance)
    }
    findings = [
        RiskFinding(0, topic, "unclear", confidence, "open", [(index, *span)])
        for (topic, index, span), confidence in confidences.items()
    ]
    # A prediction often includes the utterance after the report, or only that one.
    covered = {(finding.topic, finding.utterances[0] + offset) for finding in findings for offset in (0, 1)}
    return findings + [
        prediction._replace(status="unclear")
        for prediction in predictions
        if not covered.issuperset((prediction.topic, index) for index in prediction.utterances)
    ]


def _iter_risk_phrases(utterance: Utterance) -> Iterator[tuple[RiskTopic, Span, float]]:
    """Yield the topic, span and confidence of each risk term and each entity with a risk concept."""
    for term_topic, pattern in RISK_TERM_PATTERNS.items():
        yield from ((term_topic, match.span(), 1.0) for match in pattern.finditer(utterance.text))
    for entity in utterance.entities:
        if entity.review != "rejected" and (topic := RISK_TOPICS_BY_CONCEPT.get(entity.concept)):
            yield topic, get_entity_span(entity), entity.confidence
