import numpy as np
import pytest

from models.risk.detector import combine_passes
from models.risk.findings import group_findings
from models.risk.labels import NONE, RISK_TOPICS, SEGMENT_CLASSES
from models.risk.lexical import LexicalClassifier


def create_probabilities(segments):
    """Each segment is a dict of class probabilities for suicide; the rest goes to "none"."""
    probabilities = np.zeros((len(segments), len(RISK_TOPICS), len(SEGMENT_CLASSES)))
    for index, classes in enumerate(segments):
        for name, probability in classes.items():
            probabilities[index, 0, SEGMENT_CLASSES.index(name)] = probability
    probabilities[..., NONE] = 1 - probabilities.sum(2)
    return probabilities


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ([{"disclosed": 0.97}], "disclosed"),
        ([{"denied": 0.99}], "denied"),
        ([{"denied": 0.99}, {}, {"disclosed": 0.97}], "disclosed"),
        ([{"denied": 0.7, "disclosed": 0.3}], "unclear"),
        ([{"denied": 0.99}, {"unclear": 0.4}], "unclear"),
        ([{"denied": 0.99}, {}, {}, {}, {"disclosed": 0.15}], "unclear"),
        ([{}], "unclear"),
    ],
)
def test_status_is_denied_only_without_any_sign_of_a_disclosure(answers, expected):
    [finding] = group_findings(create_probabilities([{}, {"related": 0.98}, *answers]))
    assert (finding.topic, finding.status, finding.segments[0]) == ("suicide", expected, 1)


def test_low_relevance_removes_a_finding_but_not_the_doubt_about_a_denial():
    probabilities = create_probabilities(
        [{"denied": 0.99}, {"disclosed": 0.9}, *[{}] * 9, {"disclosed": 0.9}]
    )
    relevance = 1 - probabilities[..., NONE]
    relevance[1:] *= 0.01
    assert [(f.status, f.segments) for f in group_findings(probabilities, relevance)] == [("unclear", [0, 1])]


def test_polarity_cannot_make_a_denial_of_what_both_passes_doubt():
    [doubtful] = create_probabilities([{"denied": 0.8, "disclosed": 0.2}])
    [finding] = group_findings(combine_passes(doubtful, doubtful, polarity_log_odds=-5)[None])
    assert finding.status == "unclear"


def test_lexical_classifier_ranks_topic_words_above_everyday_talk():
    texts = [
        "Nach meinem Selbstmordversuch war ich in Kur.",
        "My stepfather molested me.",
        "We had tea.",
        "",
        "…",
    ]
    log_odds = LexicalClassifier().predict_log_odds(texts)
    assert [RISK_TOPICS[index] for index in log_odds[:2].argmax(1)] == ["suicide", "abuse"]
    assert log_odds[2:].max() < log_odds[:2].max(1).min()


def test_distant_exchanges_are_separate_findings():
    probabilities = create_probabilities([{"denied": 0.99}, *[{}] * 10, {"disclosed": 0.97}])
    assert [(f.status, f.segments) for f in group_findings(probabilities)] == [
        ("denied", [0]),
        ("disclosed", [11]),
    ]
    assert group_findings(create_probabilities([{"disclosed": 0.15}, *[{}] * 5])) == []
