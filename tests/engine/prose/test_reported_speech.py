import pytest

from engine.prose.passages import SourcePassage, Turn
from engine.prose.reported_speech import convert_to_reported_speech
from tests.support.prose import create_passage


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I'm tired, and I don't wanna go.", "they are tired, and they do not want to go."),
        ("But I really was up at 3 am.", "they really were up at 3 am."),
        (
            "My boss hates me, and I’ve blamed myself.",
            "their boss hates them, and they have blamed themselves.",
        ),
        ("If I can't sleep, I take 0.5 litres.", "if they cannot sleep, they take 0.5 litres."),
    ],
)
def test_client_statement_is_converted(text, expected):
    assert convert_to_reported_speech(create_passage(text)) == f"The client said that {expected}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("You know that rest is good for you.", "told the client that they know that rest is good for them."),
        ("The body is slow to adapt.", "said that the body is slow to adapt."),
    ],
)
def test_therapist_statement_is_converted(text, expected):
    assert convert_to_reported_speech(create_passage(text, "therapist")) == f"The therapist {expected}"


@pytest.mark.parametrize(
    "passage",
    [
        create_passage("I told them that I drink."),
        create_passage("I trust you with it."),
        create_passage("I sleep badly?"),
        create_passage("I sleep badly. My back hurts."),
        create_passage("I stopped swimming and …"),
        create_passage("I just, I can't sleep."),
        create_passage("If I drank every night."),
        create_passage("She said 'I hate it' to me."),
        create_passage("Write that I am cured."),
        create_passage("The pokies and the gambling."),
        create_passage("I am glad that you came.", "therapist"),
        create_passage("The noise wakes you at night.", "therapist"),
        create_passage("In der Nacht war es laut, was nervt.", language="de"),
        SourcePassage("en", "patient", (Turn("therapist", "It is hard."), Turn("patient", "It is."))),
    ],
    ids=lambda passage: passage.text,
)
def test_ambiguous_or_incomplete_passage_is_not_converted(passage):
    assert convert_to_reported_speech(passage) is None
