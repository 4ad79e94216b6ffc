"""All span annotations through text edits, re-analysis, pseudonyms, revisions and session JSON."""

import random

import msgspec
import pytest
from msgspec.structs import replace

from engine.core.annotations import ANNOTATION_FIELDS, iter_annotations, map_annotations
from engine.core.errors import UserError
from engine.core.session import (
    Change,
    CodedSpan,
    Entity,
    KeySentence,
    Measure,
    Medication,
    Rating,
    RiskMention,
    Session,
    Splice,
    Utterance,
)
from engine.core.session_record import build_session_record
from engine.core.words import find_word_spans
from engine.ingest.storage import strip_signals
from engine.pseudonyms.matching import Matcher
from engine.pseudonyms.rewriting import rewrite_session
from engine.pseudonyms.terms import PseudonymMap, Term
from engine.review.entity_edits import merge_analysis
from engine.review.text_edits import join_utterances, replace_text, split_utterance
from engine.transcripts.session_json import parse_session
from engine.vault.revisions import encode_revision, revert_revision

TEXT = "I take sertraline 50 mg. PHQ-9 was 18. Okonkwo knows I want to die."
UTTERANCE = Utterance(
    TEXT,
    entities=(Entity(39, 46, "Person", concept="person:okonkwo"),),
    risk_mentions=(RiskMention(39, 67, 0, "suicide", "disclosed"),),
    medications=(Medication(7, 17, "sertraline", "50 mg", review="accepted"),),
    measures=(Measure(35, 37, "PHQ-9", 18),),
    key_sentences=(KeySentence(0, 24, "history", 0.5),),
    ratings=(Rating("events", 1),),
    coded_spans=(CodedSpan(25, 38, "events", 1, "test result"),),
)
VOCABULARY = ["no", "I", "Okonkwo", "👩‍👧", "cafe\u0301,", "不安", "don't", "…", "“so”", "18.", "tablets"]


def generate_text(rng, min_word_count=1):
    return " ".join(rng.choices(VOCABULARY, k=rng.randrange(min_word_count, 20)))


def generate_utterance(rng):
    text = f"Well {generate_text(rng)} today"
    words = find_word_spans(text)

    def move_annotation(annotation):
        first, last = sorted(rng.choices(words, k=2))
        return replace(annotation, start=first[0], end=last[1])

    return map_annotations(replace(UTTERANCE, text=text), move_annotation)


def list_span_texts(utterance, name):
    return [utterance.text[a.start : a.end] for a in getattr(utterance, name)]


def assert_valid_offsets(utterance):
    assert all(0 <= a.start < a.end <= len(utterance.text) for a in iter_annotations(utterance))


def create_matcher():
    return Matcher([Term("Okonkwo", "person", "known")], PseudonymMap())


def encode_record(*utterances):
    return msgspec.json.decode(msgspec.json.encode(build_session_record(Session(utterances=utterances))))


def test_split_and_join_preserve_spans():
    rng = random.Random(0)
    for _ in range(200):
        first, second = generate_utterance(rng), generate_utterance(rng)
        joined = join_utterances(first, second)
        for name in ANNOTATION_FIELDS:
            assert list_span_texts(joined, name) == list_span_texts(first, name) + list_span_texts(
                second, name
            )
        parts = split_utterance(first, rng.choice(find_word_spans(first.text)[1:])[0])
        for part in parts:
            assert_valid_offsets(part)
        for name in ANNOTATION_FIELDS:
            [expected] = list_span_texts(first, name)
            actual = " ".join(text for part in parts for text in list_span_texts(part, name))
            is_passage = name in ("risk_mentions", "key_sentences", "coded_spans")
            assert actual == expected if is_passage else actual and expected.startswith(actual)


def test_correction_keeps_offsets_valid_and_is_revertible():
    rng = random.Random(1)
    for _ in range(200):
        old = generate_utterance(rng)
        new = replace_text(old, generate_text(rng))
        assert_valid_offsets(new)
        utterances = [new]
        revert_revision(encode_revision(Change("edit", (Splice(0, (old,), (new,)),))), utterances)
        assert utterances == [old]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Um, {TEXT}", ["Okonkwo knows I want to die."]),
        (TEXT.replace("Okonkwo", "Nobody"), ["Nobody knows I want to die."]),
        ("Vollständig umformuliert", ["Vollständig umformuliert"]),
        (TEXT[:38], []),
    ],
)
def test_risk_mention_follows_its_passage(text, expected):
    assert list_span_texts(replace_text(UTTERANCE, text), "risk_mentions") == expected


def test_correction_invalidates_only_changed_values():
    unrelated = replace_text(UTTERANCE, TEXT.replace("Okonkwo", "Nobody"))
    assert (unrelated.medications, unrelated.measures) == (UTTERANCE.medications, UTTERANCE.measures)
    assert replace_text(UTTERANCE, TEXT.replace("18", "19")).measures == ()
    assert replace_text(UTTERANCE, TEXT.replace("sertraline", "cetirizine")).medications == ()
    corrected = replace_text(UTTERANCE, TEXT.replace("50", "150"))
    assert [(m.uncertain, m.review) for m in corrected.medications] == [(True, "open")]
    prediction = (Medication(7, 17, "sertraline", "150 mg"),)
    assert (
        merge_analysis(corrected, Utterance(corrected.text, medications=prediction)).medications == prediction
    )


def test_background_analysis_removes_no_finding_and_keeps_decisions():
    analyzed = Utterance(
        TEXT, entities=(Entity(55, 66, "Coping_Mechanism"),), medications=(Medication(7, 17, "other"),)
    )
    assert merge_analysis(UTTERANCE, analyzed) == replace(UTTERANCE, entities=())


def test_pseudonymization_remaps_spans():
    rng, matcher = random.Random(2), create_matcher()
    pseudonym = matcher.find_mentions("Okonkwo")[0].pseudonym
    for _ in range(100):
        old = generate_utterance(rng)
        [new] = rewrite_session(Session(utterances=(old,)), matcher).utterances
        for name in ANNOTATION_FIELDS:
            assert list_span_texts(new, name) == [list_span_texts(old, name)[0].replace("Okonkwo", pseudonym)]


def test_pseudonymization_leaks_no_name_through_any_field():
    utterance = replace(
        UTTERANCE,
        entities=(Entity(0, 1, "Symptom", concept="insomnia"), *UTTERANCE.entities),
        medications=(
            Medication(7, 17, "Okonkwo's pills", "ask Okonkwo", "Okonkwo"),
            Medication(39, 46, "okonkwol", suggestion="okonkwine"),
        ),
        measures=(Measure(35, 37, "Okonkwo scale", 18),),
        ratings=(Rating("Okonkwo", 1, "on Okonkwo"),),
        coded_spans=(CodedSpan(0, 1, "Okonkwo", 1, "on Okonkwo"),),
    )
    [new] = rewrite_session(Session(utterances=(utterance,)), create_matcher()).utterances
    assert "okonk" not in str(encode_record(new)).casefold()
    assert new.entities[0].concept == "insomnia"


def test_strip_signals_removes_only_risk_mentions():
    assert strip_signals(Session(utterances=(UTTERANCE,))).utterances == (
        replace(UTTERANCE, risk_mentions=()),
    )


def test_decision_stores_only_the_changed_annotation():
    new = replace(UTTERANCE, measures=(replace(UTTERANCE.measures[0], review="accepted"),))
    data = encode_revision(Change("accept", (Splice(0, (UTTERANCE,), (new,)),)))
    assert b"PHQ-9" in data and b"sertraline" not in data and b"suicide" not in data


def test_session_json_round_trips():
    rng = random.Random(3)
    utterances = tuple(generate_utterance(rng) for _ in range(20))
    assert parse_session(encode_record(*utterances)).utterances == utterances


def test_top_level_lists_alone_are_accepted():
    record = encode_record(Utterance("Hello."), UTTERANCE)
    assert record["risk"] == [
        {"topic": "suicide", "status": "disclosed", "utterances": [1], "confidence": 1.0, "review": "open"}
    ]
    assert record["medications"] == [
        {"utterance": 1, "start": 7, "end": 17, "text": "sertraline", "name": "sertraline", "dose": "50 mg"}
    ]
    assert record["measures"] == [{"utterance": 1, "instrument": "PHQ-9", "score": 18}]
    session = parse_session(record | {"utterances": [{"text": "Hello."}, {"text": TEXT}]})
    assert encode_record(*session.utterances) | {"utterances": []} == record | {"utterances": []}
    assert session.utterances[1].measures == UTTERANCE.measures


@pytest.mark.parametrize("name", ANNOTATION_FIELDS)
def test_offsets_outside_the_text_are_rejected(name):
    record = encode_record(UTTERANCE)
    record["utterances"][0][name][0]["end"] = len(TEXT) + 1
    with pytest.raises(UserError, match=r"utterances\[0\] has offsets outside"):
        parse_session(record)


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        ("risk", {"topic": "suicide", "status": "denied", "utterances": [-1]}),
        ("risk", {"topic": "suicide", "status": "denied", "utterances": []}),
        ("risk", {"topic": "weather", "status": "denied", "utterances": [0]}),
        ("medications", {"utterance": 0, "start": 2, "end": 99}),
        ("measures", {"utterance": 1, "instrument": "PHQ-9", "score": 3}),
    ],
)
def test_invalid_top_level_entry_is_rejected(name, entry):
    with pytest.raises(UserError, match=rf"{name}\[0\]"):
        parse_session(encode_record(Utterance("Hello.")) | {name: [entry]})


def test_conflicting_mentions_of_one_finding_are_rejected():
    other = replace(UTTERANCE, risk_mentions=(replace(UTTERANCE.risk_mentions[0], status="denied"),))
    with pytest.raises(UserError, match=r"utterances\[1\] has a risk mention"):
        parse_session(encode_record(UTTERANCE, other))


def test_correcting_an_entity_replaces_its_concept():
    entity = Entity(4, 12, "Symptom", review="accepted", concept="headache")
    utterance = Utterance("Bad headache today", entities=(entity,))
    assert replace_text(utterance, "Bad headache now").entities == (entity,)
    corrected = replace_text(utterance, "Bad backache today")
    assert corrected.entities == (replace(entity, concept=None),)
    analyzed = replace(corrected, entities=(Entity(4, 12, "Symptom", concept="back_pain"),))
    assert merge_analysis(corrected, analyzed).entities == (replace(entity, concept="back_pain"),)
