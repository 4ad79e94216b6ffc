import pytest

from engine.core.replies import is_assent, is_refusal
from tests.engine.notes.test_excerpts import list_statements, parse_utterance

SMALL_TALK = "P: " + "The bus was late again and it rained all morning. " * 6


def list_plan_texts(lines, language="en"):
    statements = list_statements([parse_utterance(line, "agreement") for line in lines], language)
    return [statement.text for statement in statements if statement.kind == "agreement"]


@pytest.mark.parametrize(
    "lines",
    [
        ["T: {Could you keep a diary?}", "P: Sure, no problem."],
        ["T: {Keep the diary every evening.} Any questions?", "P: No."],
        ["T: {I'll write to your doctor.}"],
        ["P: {I won't drink on weekdays.}"],
        ["T: {We'll move to Friday next week.}", "P: Okay.", SMALL_TALK],
    ],
)
def test_agreement_is_in_the_plan(lines):
    assert len(list_plan_texts(lines)) == 1


@pytest.mark.parametrize(
    "lines",
    [
        ["T: {Could you keep a diary?}"],
        ["T: {Could you keep a diary?}", "P: My sister has one."],
        ["T: {I'll refer you to the group.} Is that okay?", "P: Yeah, no, I'd rather not."],
        ["T: {Would it be okay if I share some information?}", "P: Sure."],
        ["T: {It sounds like you could cut back.}", "P: Yes."],
        ["T: {This is the first of six sessions we'll have.}", "P: Okay.", SMALL_TALK],
        ["P: {I think a snack is a good idea.}"],
        ["T: {You can head back to class, and thanks for coming in.}", "P: Thanks."],
        ["T: {If there's anything you ever want to share, I'll listen.}", "P: Okay."],
        ["P: {Open the spreadsheet.}"],
        ["T: {Spielen wir das mal durch.}", "P: Okay."],
        ["P: {Maybe I could go swimming.}"],
    ],
)
def test_look_alike_is_not_in_the_plan(lines):
    assert list_plan_texts(lines) == []


def test_declined_proposal_is_an_intervention_with_its_reply():
    lines = ["T: {Dann gehen Sie am Montag in die Gruppe.}", "P: Nee, das schaff ich nicht."]
    [statement] = list_statements([parse_utterance(line, "agreement") for line in lines], "de")
    assert statement.kind == "intervention" and statement.text.endswith("„Nee, das schaff ich nicht.“")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("I'm not thrilled, but okay.", (True, False)),
        ("Okay, I won't drink.", (True, False)),
        ("Ja, kein Problem.", (True, False)),
        ("Yeah, but I can't.", (False, True)),
        ("Ja, nee, lieber nicht.", (False, True)),
        ("I'd have to think about it.", (False, True)),
        ("It rained.", (False, False)),
    ],
)
def test_reply_is_classified(reply, expected):
    assert (is_assent(reply), is_refusal(reply)) == expected
