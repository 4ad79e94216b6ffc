import pytest
from msgspec.structs import replace

from engine.core.session import Entity, RiskMention, Session, Utterance
from engine.notes.draft import build_draft, load_template

TEXTS = {
    "en": [
        "I drink because of my divorce.",
        "Tell me about the drinking and the divorce.",
        "It is my asthma.",
    ],
    "de": ["Seit der Scheidung hab ich Asthma.", "Erzählen Sie von der Scheidung.", "Es liegt am Alkohol."],
}
NIGHTMARES = Utterance("I have nightmares.", role="patient", entities=(Entity(7, 17, "Symptom"),))


def list_topics(*utterances, language="en"):
    turns = [Utterance(text, role="patient") for text in TEXTS[language] * 2]
    session = Session(language=language, utterances=(*turns, *utterances, Utterance("Yeah. " * 150)))
    [statement] = build_draft(session, load_template("soap")).sections[1].statements
    for quote in statement.quotes:
        assert session.utterances[quote.utterance].text[quote.start : quote.end] == quote.text
        assert quote.utterance in statement.utterances and quote.text in statement.text
    return {quote.text for quote in statement.quotes}


def test_topics_are_recurring_noun_phrases_and_entities():
    topics = list_topics(NIGHTMARES, NIGHTMARES, Utterance("I came with the bicycle."))
    assert topics == {"divorce", "drinking", "asthma", "nightmares"}
    assert list_topics(language="de") == {"Scheidung", "Asthma", "Alkohol"}


@pytest.mark.parametrize(
    "utterance",
    [
        replace(NIGHTMARES, entities=(Entity(7, 17, "Symptom", "denied"),)),
        replace(NIGHTMARES, entities=(Entity(7, 17, "Symptom", review="rejected"),)),
        replace(NIGHTMARES, risk_mentions=(RiskMention(0, 18, 0, "abuse", "unclear"),)),
        replace(NIGHTMARES, doubtful=True),
        Utterance("We talked about suicide, and about Zoloft, and about lithium."),
        Utterance("That is the problem."),
        replace(NIGHTMARES, text="Do any nightmares wake you?", role="therapist"),
    ],
    ids=["denied", "rejected", "risk finding", "doubtful", "risk or drug", "generic", "only asked about"],
)
def test_phrase_is_no_topic(utterance):
    assert list_topics(utterance, utterance) == {"divorce", "drinking", "asthma"}
