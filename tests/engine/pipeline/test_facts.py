import re

import pytest
from msgspec.structs import replace

from engine.core.session import Session, Utterance, Word
from engine.pipeline.facts import annotate_facts
from models.entities.tags import Span
from models.inference import TextModels

MARKUP = re.compile(r"\{([^|]+)\|(\w+)(?:\|(\w+))?\}")


class MarkupTagger:
    """Returns the spans written as {text|label|status}."""

    def __init__(self, lines):
        self.spans = {}
        for line in lines:
            starts = [(len(MARKUP.sub(r"\1", line[: m.start()])), m) for m in MARKUP.finditer(line)]
            self.spans[MARKUP.sub(r"\1", line)] = [
                Span(start, start + len(m[1]), m[2], m[3] or "present") for start, m in starts
            ]

    def tag(self, texts):
        return [self.spans[text] for text in texts]


def extract(*lines, language="en", **fields):
    tagger = MarkupTagger(lines)
    session = Session(language=language, utterances=tuple(Utterance(text, **fields) for text in tagger.spans))
    return annotate_facts(session, tagger), tagger


def extract_dialogue(*lines):
    """Each line begins with "T: " or "P: "."""
    tagger = MarkupTagger([line[3:] for line in lines])
    roles = ["therapist" if line[0] == "T" else "patient" for line in lines]
    utterances = tuple(Utterance(text, role=role) for text, role in zip(tagger.spans, roles, strict=True))
    return annotate_facts(Session(language="en", utterances=utterances), tagger)


def list_medications(session):
    return [(m.name, m.dose, m.suggestion, m.uncertain) for u in session.utterances for m in u.medications]


def list_measures(session):
    return [(m.instrument, m.score, m.uncertain) for u in session.utterances for m in u.measures]


def test_each_dose_goes_to_its_own_drug():
    session, _ = extract(
        "Mum has {ramipril|medication|other}, {5 mg|dose}. "
        "I take {Zoloft|medication}, was {fifty|dose|other}, "
        "now {a hundred milligrams|dose}, and also {15 mg|dose} of {mirtazapine|medication}."
    )
    assert list_medications(session) == [
        ("sertraline", "100 mg", None, False),
        ("mirtazapine", "15 mg", None, False),
    ]


def test_garbled_drug_is_kept_as_spoken_with_a_suggestion():
    session, _ = extract("Ich nehme {Resubastatin|medication}.", language="de")
    assert list_medications(session) == [("Resubastatin", None, "Rosuvastatin", True)]


def test_number_with_low_recognition_confidence_is_uncertain():
    session, _ = extract("{Lithium|medication} {400 mg|dose}", words=(Word(8, 11, 1.0, 1.5, 0.3),))
    assert list_medications(session) == [("lithium", "400 mg", None, True)]


def test_scores_link_to_their_questionnaire_across_turns():
    session, _ = extract(
        "The {P H Q nine|instrument} is {twelve|score}, not {19|score}. And the {GAD|instrument}?",
        "I added it up, {thirty one|score}.",
    )
    assert list_measures(session) == [("PHQ-9", 12, False), ("GAD-7", 31, True)]
    assert list_measures(extract("That makes {14|score}.")[0]) == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Your {PHQ-9|instrument} today is {16.|score} Are you sleeping?", [16]),
        ("Your {PHQ-9|instrument} last week was {20|score}, and now it is {16|score}.", [16]),
        ("Your {PHQ-9|instrument} for the last two weeks was {16|score}.", [16]),
        ("Der {PHQ-9|instrument} lag bei {16|score} letzte Woche.", []),
        ("If your {PHQ-9|instrument} is {16|score} we meet weekly.", []),
    ],
)
def test_only_the_current_total_is_a_measure(line, expected):
    assert [score for _, score, _ in list_measures(extract(line)[0])] == expected


@pytest.mark.parametrize(
    "lines",
    [
        ["T: I wrote a prescription for {Aiden|medication}.", "P: Okay."],
        ["P: I take the {Chan|medication}- the other one."],
        ["P: I grew up in {Invercargill|medication}."],
        ["T: You could try {Zyban|medication}.", "P: Yeah."],
        ["T: It's the same as {Wellbutrin|medication}, you know.", "P: Right."],
        ["T: Are you still taking the {lithium|medication}?", "P: No, not since May."],
        ["T: Nehmen Sie das {Lithium|medication} noch?", "P: Nein."],
        ["T: How is your {lithium|medication}?", "P: I stopped the {lithium|medication|denied}."],
    ],
)
def test_mention_that_is_not_a_drug_of_the_client_is_omitted(lines):
    assert list_medications(extract_dialogue(*lines)) == []


@pytest.mark.parametrize(
    ("question", "answer", "expected_dose"),
    [
        ("Any side effects from the {lithium|medication}?", "No.", None),
        ("Seit wann nehmen Sie das {Lithium|medication}?", "Seit Mai, nee, Juni.", None),
        ("Still taking the {lithium|medication}?", "Yes, {400 mg|dose}.", "400 mg"),
    ],
)
def test_drug_that_the_therapist_asks_about_is_listed(question, answer, expected_dose):
    session = extract_dialogue(f"T: {question}", f"P: {answer}")
    assert list_medications(session) == [("lithium", expected_dose, None, False)]


def test_unlisted_questionnaire_needs_context_and_is_uncertain():
    assert list_measures(extract("My {head|instrument} went down to {forty|score}.")[0]) == []
    assert list_measures(extract("Your {ZQX|instrument} is {forty|score}.")[0]) == [("ZQX", 40, True)]


def test_reanalysis_preserves_a_rejected_medication():
    session, tagger = extract("I take {lithium|medication}.")
    [utterance] = session.utterances
    rejected = replace(utterance, medications=(replace(utterance.medications[0], review="rejected"),))
    assert annotate_facts(replace(session, utterances=(rejected,)), tagger).utterances == (rejected,)


def test_built_in_tagger_separates_own_from_other_medication():
    texts = ["My husband takes metformin.", "Ich nehme seit Mai Citalopram, zwanzig Milligramm."]
    session = Session(language="de", utterances=tuple(map(Utterance, texts)))
    assert list_medications(annotate_facts(session, TextModels().facts)) == [
        ("Citalopram", "20 mg", None, False)
    ]
