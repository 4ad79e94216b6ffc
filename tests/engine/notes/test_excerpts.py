import random
import re

import pytest
from msgspec.structs import replace

from engine.core.session import KeySentence, Session, Utterance
from engine.notes.draft import build_draft, load_template

ROLES = {"T": "therapist", "P": "patient"}


def parse_utterance(line, category="complaint"):
    """`line` is "T: text" or "P: text". Braces enclose a key sentence."""
    text = line[3:]
    spans = [(text.index("{"), text.index("}") - 1)] if "{" in text else []
    sentences = tuple(KeySentence(start, end, category, 0.9) for start, end in spans)
    return Utterance(re.sub("[{}]", "", text), role=ROLES[line[0]], key_sentences=sentences)


def list_statements(utterances, language="en"):
    draft = build_draft(Session(language=language, utterances=tuple(utterances)), load_template("soap"))
    return [statement for section in draft.sections for statement in section.statements]


@pytest.mark.parametrize(
    ("lines", "expected", "cited"),
    [
        (
            ["P: {I wake at four-}", "T: Mm-hmm.", "P: -and lie awake until six."],
            "Client: “I wake at four and lie awake until six.”",
            (0, 2),
        ),
        (
            ["P: Since the divorce,", "P: {I drink every evening.}"],
            "Client: “Since the divorce, I drink every evening.”",
            (0, 1),
        ),
        (
            ["P: My sister was—", "P: {I drink beer every evening.}"],
            "Client: “I drink beer every evening.”",
            (1,),
        ),
        (
            ["T: Okay. How many hours do you sleep?", "P: Um. {Uh, four or five.}"],
            "Therapist: “How many hours do you sleep?” Client: “Four or five.”",
            (0, 1),
        ),
        (
            ["T: Do you still smoke?", "P: No. {Not since March.}"],
            "Therapist: “Do you still smoke?” Client: “No. Not since March.”",
            (0, 1),
        ),
        (
            ["T: How was your week?", "P: {I had a panic attack on the train.}"],
            "Client: “I had a panic attack on the train.”",
            (1,),
        ),
        (
            ["P: My boss shouted at me. {That terrified me.}"],
            "Client: “My boss shouted at me. That terrified me.”",
            (0,),
        ),
        (["P: {I stopped swimming, so—}"], "Client: “I stopped swimming …”", (0,)),
    ],
)
def test_statement_includes_the_context_of_its_sentence(lines, expected, cited):
    [statement] = list_statements(map(parse_utterance, lines))
    assert (statement.text, statement.utterances) == (expected, cited)


def test_therapist_proposal_in_the_plan_includes_the_reply():
    lines = ["T: {Führen Sie bitte ein Schlaftagebuch.} Ja?", "P: Ja, mach ich."]
    [statement] = list_statements([parse_utterance(line, "agreement") for line in lines], "de")
    assert statement.text == "Therapeut:in: „Führen Sie bitte ein Schlaftagebuch.“ Klient:in: „Ja, mach ich.“"


@pytest.mark.parametrize(
    "fields",
    [
        {"doubtful": True},
        {"key_sentences": (KeySentence(0, 18, "history", 0.9, review="rejected"),)},
        {"speaker": "partner"},
    ],
)
def test_context_excludes_doubtful_and_rejected_text_and_other_speakers(fields):
    first, second = map(parse_utterance, ["P: Since the divorce,", "P: {I drink every evening.}"])
    [statement] = list_statements([replace(first, **fields), second])
    assert statement.text == "Client: “I drink every evening.”"


def test_statements_quote_only_cited_words_and_no_text_twice():
    rng = random.Random(0)
    words = [
        "um,",
        "no",
        "that",
        "I",
        "sleep",
        "wine",
        "boss",
        "train",
        "5",
        "-",
        "so",
        '"',
        "[sighs]",
        "{0}",
    ]
    for _ in range(150):
        texts = [
            " ".join(rng.choices(words, k=rng.randint(0, 7))) + rng.choice(["", ".", "?", "-", "—", ","])
            for _ in range(8)
        ]
        utterances = [
            Utterance(
                text,
                role=rng.choice(["patient", "therapist", None]),
                key_sentences=(KeySentence(0, len(text), rng.choice(["complaint", "agreement"]), 0.9),),
            )
            for text in texts
        ]
        statements = list_statements(utterances)
        for statement in statements:
            cited = " ".join(texts[index] for index in statement.utterances)
            quoted = " ".join(re.findall("“(.*?)”", statement.text))
            assert set(re.findall(r"\w+", quoted.lower())) <= set(re.findall(r"\w+", cited.lower()))
        starts = [(quote.utterance, quote.start) for statement in statements for quote in statement.quotes]
        assert len(starts) == len(set(starts))
