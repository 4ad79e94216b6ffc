"""The risk stage, with a keyword detector for the merge rules and with the shipped model."""

import random

import pytest
from msgspec.structs import replace

from engine.core.options import AnalysisOptions
from engine.core.risk import list_risk_findings
from engine.core.session import Entity, RiskMention, Session, Utterance
from engine.pipeline.risk import LANGUAGE_WARNING, annotate_risk, split_segments
from models.risk.detector import MAX_SEGMENT_WORDS
from models.risk.findings import SegmentFinding

TEXT = "I saved up tablets."


class KeywordDetector:
    def __init__(self, *topics):
        self.topics = topics

    def detect(self, segments):
        members = [index for index, s in enumerate(segments) if "tablets" in s.text[s.start : s.end]]
        return [SegmentFinding(topic, "disclosed", members, 0.9) for topic in self.topics if members]


def build_session(text=TEXT, language="en", **fields):
    return Session(language=language, utterances=(Utterance("Hello."), Utterance(text, **fields)))


def build_mention(finding, topic, review):
    return RiskMention(0, len(TEXT), finding, topic, "disclosed", review=review)


def test_segments_cover_all_words_within_the_limit():
    rng = random.Random(0)
    for _ in range(100):
        vocabulary = ["so", "Käse", "👩‍👧", "\n", "", *["Yes."] * rng.randrange(2)]
        text = " ".join(rng.choices(vocabulary, k=rng.randrange(300)))
        segments = [text[start:end].split() for start, end in split_segments(text, "en")]
        assert [word for words in segments for word in words] == text.split()
        assert all(0 < len(words) <= MAX_SEGMENT_WORDS for words in segments)


def test_long_utterance_yields_one_span_of_the_matching_segments():
    prefix, match = "We walked along the river all afternoon last Sunday evening. " * 10, f"{TEXT} " * 20
    session = annotate_risk(build_session(prefix + match), KeywordDetector("suicide"))
    [finding] = list_risk_findings(session.utterances)
    assert finding.spans == [(1, len(prefix), len(prefix + match) - 1)]


@pytest.mark.parametrize(
    ("existing", "predicted", "expected"),
    [
        ([("suicide", "rejected")], ["suicide"], [("suicide", "rejected")]),
        ([("abuse", "accepted")], [], [("abuse", "accepted")]),
        ([("abuse", "open")], [], []),
        ([("self_harm", "accepted")], ["suicide"], [("self_harm", "accepted")]),
        ([("abuse", "accepted")], ["abuse", "suicide"], [("abuse", "accepted"), ("suicide", "open")]),
        (
            [("abuse", "accepted"), ("suicide", "open")],
            ["suicide"],
            [("abuse", "accepted"), ("suicide", "open")],
        ),
    ],
)
def test_reanalysis_keeps_reviewed_findings_without_duplicates(existing, predicted, expected):
    mentions = tuple(build_mention(index, *fields) for index, fields in enumerate(existing))
    session = annotate_risk(build_session(risk_mentions=mentions), KeywordDetector(*predicted))
    assert [(f.topic, f.review) for f in list_risk_findings(session.utterances)] == expected
    assert annotate_risk(session, KeywordDetector(*predicted)) == session


@pytest.mark.parametrize(
    ("finding_review", "entity_review", "entity_count"),
    [("open", "open", 0), ("accepted", "open", 0), ("rejected", "open", 1), ("open", "accepted", 1)],
)
def test_open_coping_entity_in_a_finding_is_removed(finding_review, entity_review, entity_count):
    session = build_session(
        risk_mentions=(build_mention(0, "suicide", finding_review),),
        entities=(Entity(11, 18, "Coping_Mechanism", review=entity_review),),
    )
    assert len(annotate_risk(session, KeywordDetector("suicide")).utterances[1].entities) == entity_count


def test_language_warning_depends_on_language_and_signals():
    detector = KeywordDetector()
    session = annotate_risk(annotate_risk(build_session(language="fr"), detector), detector)
    assert session.warnings == (LANGUAGE_WARNING,)
    assert annotate_risk(replace(session, language="de"), detector).warnings == ()
    assert annotate_risk(session, None).warnings == ()


def test_shipped_model_reads_a_short_answer_by_its_question(worker):
    cases = [
        ("Do you have any thoughts of killing yourself?", "No.", "denied"),
        ("Do you have any thoughts of killing yourself?", "Yes.", "disclosed"),
        ("Have the thoughts of killing yourself stopped?", "No.", "disclosed"),
        ("Denken Sie daran, sich das Leben zu nehmen?", "Nein, überhaupt nicht.", "denied"),
    ]
    for question, answer, expected in cases:
        utterances = Utterance(question, role="therapist"), Utterance(answer, role="patient")
        session = worker.analyze_text(Session(utterances=utterances), AnalysisOptions())
        assert [f.status for f in list_risk_findings(session.utterances)] == [expected], (question, answer)


def test_shipped_model_surfaces_a_disclosure_unless_signals_are_off(worker):
    utterances = (
        Utterance("Have you had any thoughts of ending your life?", role="therapist"),
        Utterance("Yes. I've been saving up tablets.", role="patient"),
    )
    session = worker.analyze_text(Session(utterances=utterances), AnalysisOptions())
    [finding] = [f for f in list_risk_findings(session.utterances) if f.topic == "suicide"]
    assert finding.status in ("disclosed", "unclear")
    assert (finding.utterances, session.warnings) == ([0, 1], ())
    assert all(entity.label != "Coping_Mechanism" for entity in session.utterances[1].entities)
    stripped = worker.analyze_text(session, AnalysisOptions(signals=False))
    assert not list_risk_findings(stripped.utterances) and "risk" not in stripped.models
