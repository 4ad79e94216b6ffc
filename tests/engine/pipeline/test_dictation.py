"""The rules for dictations that need no model."""

import pytest

from engine.core.risk import RiskFinding
from engine.core.session import Session, Utterance
from engine.pipeline.dictation import list_dictated_findings


@pytest.mark.parametrize(
    ("text", "expected_topics"),
    [
        ("He reported suicide.", ["suicide"]),
        ("No suicidal or homicidal thoughts, and no suicide attempt.", ["suicide", "harm_to_others"]),
        ("Keine Eigengefährdung. Berichtet häusliche Gewalt.", ["suicide", "abuse"]),
        ("We discussed her alcohol abuse, and the therapeutic plan.", []),
        ("Alkoholmissbrauch in der Vorgeschichte.", []),
    ],
)
def test_a_risk_term_gives_one_unclear_finding_per_sentence_and_topic(text, expected_topics):
    findings = list_dictated_findings(
        Session(language="en", utterances=(Utterance(text, dictated=True),)), []
    )
    assert [(finding.topic, finding.status) for finding in findings] == [
        (t, "unclear") for t in expected_topics
    ]


def test_a_prediction_is_kept_as_unclear_unless_it_repeats_a_finding():
    texts = ["She reported suicidal thoughts.", "She sleeps badly.", "She wants to end it."]
    session = Session(language="en", utterances=tuple(Utterance(text, dictated=True) for text in texts))
    predictions = [RiskFinding(i, "suicide", "denied", 0.9, "open", [(i, 0, 9)]) for i in (1, 2)]
    findings = list_dictated_findings(session, predictions)
    assert [(f.utterances, f.status) for f in findings] == [([0], "unclear"), ([2], "unclear")]
