"""Builders of test sessions. In markup, `{words|Label|status|review|confidence}` is an entity."""

import datetime
import re

from engine.core.session import Entity, Session, Signal, Utterance, Word
from engine.core.words import find_word_spans

SPEAKERS_BY_CODE = {"T": ("therapist", "A"), "P": ("patient", "B"), "O": ("other", "C")}


def build_utterance(
    speaker_code, markup, start=None, *, signal=None, evidence=None, uncertain_word=None, **fields
):
    text, entities = "", []
    for plain, inner in re.findall(r"([^{]*)(?:\{([^}]*)\})?", markup):
        text += plain
        if inner:
            words, label, *rest = inner.split("|")
            status, review, confidence = [*rest, *["present", "open", "0.9"][len(rest) :]]
            entities.append(
                Entity(len(text), len(text) + len(words), label, status, float(confidence), review)
            )
            text += words
    if start is not None:
        words = [
            Word(a, b, start + 0.4 * n, start + 0.4 * (n + 1), 0.2 if text[a:b] == uncertain_word else 0.95)
            for n, (a, b) in enumerate(find_word_spans(text))
        ]
        fields = {"start": start, "end": words[-1].end, "words": tuple(words), **fields}
    if signal:
        spans = ((text.index(evidence), text.index(evidence) + len(evidence)),) if evidence else ()
        fields["signal"] = Signal(signal, {signal: 0.8}, spans)
    role, speaker = SPEAKERS_BY_CODE[speaker_code]
    return Utterance(text, role=role, speaker=speaker, entities=tuple(entities), **fields)


def build_session(*utterances, **fields):
    return Session(utterances=utterances, **{"language": "en", **fields})


def build_sample_session():
    return build_session(
        build_utterance("T", "How has your {sleep|Symptom} been since we last met?", 1, behaviour="question"),
        build_utterance(
            "P",
            "Not good. I had a {panic attack|Symptom|present|open|0.97} on the "
            "{train to work|Trigger|present|open|0.55}, and I was {frightened|Emotion} "
            "for the rest of the day.",
            5.5,
            signal="Anxiety",
            evidence="frightened for the rest",
        ),
        build_utterance("T", "That shook you.", 16, behaviour="reflection"),
        build_utterance(
            "P",
            "It did. My {sister|Person} has {insomnia|Symptom|other} too, but no "
            "{panic attack|Symptom|denied} since Friday. The breathing exercise helps.",
            24,
            uncertain_word="Friday",
            signal="Normal",
        ),
        build_utterance("P", "Mm-hm.", 33, role_confidence=0.6, signal="Normal"),
        build_utterance("T", "Have there been darker thoughts?", 34, behaviour="question"),
        build_utterance(
            "P",
            "Some nights I {wish I would not wake up|Symptom|present|open|0.7}. Then I "
            "{call a friend|Coping_Mechanism}.",
            45,
            signal="Suicidal",
            evidence="wish I would not wake up",
        ),
        duration=52.0,
        marks=(48.0,),
    )


def store_session(vault, content, date=datetime.date(2026, 3, 2), name="Anna Berg", **options):
    client = vault.clients.find(name) or vault.clients.add(name)
    vault.clients.set_consent(client.id, True)
    return vault.sessions.create(client.id, date, content=content, state="ready", **options)


def describe_entities(utterance):
    return [(utterance.text[e.start : e.end], e.label, e.status, e.review) for e in utterance.entities]
