import random
import re

import pytest

from engine import notes
from engine.core.errors import UserError
from engine.core.session import Entity, KeySentence, Measure, Medication, RiskMention, Session, Utterance
from engine.notes.draft import build_draft, list_draft_sources, list_templates, load_template
from engine.notes.quotation import remove_disfluencies
from engine.notes.rendering import EMPTY_NOTICE, LANGUAGE_NOTICE, NOT_ANALYZED_NOTICE, parse_sections
from engine.notes.template import describe_template, get_user_template_directory


def create_utterance(
    text, category=None, role="patient", importance=0.9, confidence=0.95, review="open", **fields
):
    sentences = (KeySentence(0, len(text), category, importance, confidence, review),) if category else ()
    return Utterance(text, role=role, key_sentences=sentences, **fields)


def create_risk_utterance(text, role="patient", finding=0, review="open"):
    mention = RiskMention(0, len(text), finding, "suicide", "disclosed", review=review)
    return Utterance(text, role=role, risk_mentions=(mention,))


def build_section_texts(*utterances, language="en", template="soap", marks=(), signals=True):
    session = Session(language=language, utterances=utterances, marks=marks)
    draft = build_draft(session, load_template(template), signals=signals)
    return {section.id: [statement.text for statement in section.statements] for section in draft.sections}


def test_statements_are_quoted_in_their_sections():
    assert build_section_texts(
        create_utterance("Um, I-I sleep four hours a night.", "complaint"),
        create_risk_utterance("Any thoughts of ending your life?", "therapist"),
        create_risk_utterance("Um, mm-hmm."),
        create_utterance("Caffeine keeps the body alert.", "intervention", "therapist"),
        create_utterance("I will keep a diary until Monday.", "agreement"),
    ) == {
        "risk": ["Suicide, disclosed. Therapist: “Any thoughts of ending your life?” Client: “Um, mm-hmm.”"],
        "subjective": ["Client: “I sleep four hours a night.”"],
        "objective": ["Therapist: “Caffeine keeps the body alert.”"],
        "assessment": [],
        "plan": ["Client: “I will keep a diary until Monday.”"],
    }


def test_gap_inside_a_risk_finding_is_marked():
    sections = build_section_texts(
        create_risk_utterance("I want to die."), Utterance("Do you smoke?"), create_risk_utterance("Often.")
    )
    assert sections["risk"] == ["Suicide, disclosed. Client: “I want to die.” […] Client: “Often.”"]


def test_question_about_a_drug_is_quoted_with_its_answer():
    question = Utterance("Still on lithium?", role="therapist", medications=(Medication(9, 16, "lithium"),))
    assert build_section_texts(question, create_utterance("Every night."))["subjective"] == [
        "Medication: lithium. Therapist: “Still on lithium?” Client: “Every night.”"
    ]


def count_draft_words(sections):
    return sum(len(text.split()) for texts in sections.values() for text in texts)


def create_long_session():
    return [
        create_utterance(" ".join(str(100 * row + column) for column in range(12)), "complaint")
        for row in range(80)
    ]


def test_draft_length_grows_with_the_session():
    assert 100 < count_draft_words(build_section_texts(*create_long_session())) <= 160
    assert 250 < count_draft_words(build_section_texts(*create_long_session() * 9)) <= 300


def test_risk_is_not_shortened_in_favor_of_other_content():
    answer = " ".join(["tablets"] * 370)
    sections = build_section_texts(*create_long_session(), create_risk_utterance(answer))
    assert answer in sections["risk"][0]
    assert count_draft_words(sections) <= 400


def test_findings_that_alone_exceed_the_limit_are_all_kept_and_marked_as_shortened():
    sections = build_section_texts(*(create_risk_utterance("word " * 5000, finding=id_) for id_ in range(3)))
    assert [text.endswith("(Shortened: read the transcript.)") for text in sections["risk"]] == [True] * 3
    assert count_draft_words(sections) <= 400


def test_rejected_annotations_are_omitted():
    sections = build_section_texts(
        create_risk_utterance("I could die of shame.", review="rejected"),
        create_utterance("The bus was late.", "complaint", review="rejected"),
        Utterance(
            "Aspirin, 12.",
            medications=(Medication(0, 7, "aspirin", review="rejected"),),
            measures=(Measure(9, 11, "PHQ-9", 12, review="rejected"),),
        ),
    )
    assert not any(sections.values())


@pytest.mark.parametrize("scores", [{"confidence": 0.4}, {"importance": 0.1}])
def test_doubtful_agreement_stays_out_of_the_plan(scores):
    sections = build_section_texts(create_utterance("Maybe swimming would help.", "agreement", **scores))
    assert sections["plan"] == []
    assert sections["objective"] == ["Client, in response: “Maybe swimming would help.”"]


def test_sentence_of_low_importance_is_in_the_plan_only_with_assent():
    sections = build_section_texts(
        create_utterance("I'll take that burrito tonight.", "agreement", importance=0.15),
        create_utterance("Could you keep a diary?", "agreement", "therapist", importance=0.15),
        create_utterance("Sure."),
    )
    assert sections["plan"] == ["Therapist: “Could you keep a diary?” Client: “Sure.”"]


def test_plan_is_not_crowded_out():
    sections = build_section_texts(
        *create_long_session(),
        create_utterance("I will keep a diary.", "agreement", importance=0.5),
        create_utterance("And I will call my sister.", "agreement", importance=0.5),
        create_utterance("See you on Friday.", "appointment", "therapist", importance=0.5),
    )
    assert len(sections["plan"]) == 3


def test_long_plan_leaves_words_for_the_other_sections():
    plan = [
        create_utterance(f"I will {f'{verb} and ' * 25}{verb}.", "agreement") for verb in ("walk", "swim")
    ]
    sections = build_section_texts(*create_long_session(), *plan)
    assert len(sections.pop("plan")) == 2 and count_draft_words(sections) >= 100


def test_lead_in_does_not_name_the_concept_of_a_drug():
    entity = Entity(10, 15, "Coping_Mechanism", concept="sedative_use")
    utterance = create_utterance("Mum wants Xanax for me.", "complaint", entities=(entity,))
    assert build_section_texts(utterance)["subjective"] == ["Client: “Mum wants Xanax for me.”"]


def test_signals_off_leaves_the_risk_section_empty():
    assert build_section_texts(create_risk_utterance("I want to die."), signals=False)["risk"] == []


def test_small_talk_yields_to_content():
    texts = "Thanks for making the appointment.", "Caffeine keeps you alert."
    interventions = [create_utterance(text, "intervention", "therapist") for text in texts]
    sections = build_section_texts(*interventions, *create_long_session())
    assert sections["objective"] == ["Therapist: “Caffeine keeps you alert.”"]


def test_repeated_content_is_quoted_once():
    sections = build_section_texts(
        create_utterance("I have panic attacks on trains.", "complaint"),
        create_utterance("Yes, panic attacks on trains.", "complaint", importance=0.1),
    )
    assert sections["subjective"] == ["Client: “I have panic attacks on trains.”"]


def test_medication_scores_and_marks_are_quoted_as_spoken():
    medication = Medication(7, 16, "Sertralen", "50 mg", suggestion="sertraline", uncertain=True)
    sections = build_section_texts(
        Utterance("I take Sertralen.", 1, role="patient", medications=(medication,)),
        Utterance("Your total is 18.", 5, role="therapist", measures=(Measure(14, 16, "PHQ-9", 18),)),
        marks=(2,),
    )
    assert sections["subjective"] == [
        "Medication: Sertralen 50 mg (to be checked, possibly sertraline). Client: “I take Sertralen.”"
    ]
    assert sections["objective"] == [
        "PHQ-9: 18. Therapist: “Your total is 18.”",
        "Marked at 00:02. Client: “I take Sertralen.”",
    ]


@pytest.mark.parametrize(
    ("status", "lead_in"), [("present", "Klient:in (Albträume)"), ("denied", "Klient:in")]
)
def test_lead_in_names_only_a_present_concept(status, lead_in):
    entity = Entity(0, 9, "Symptom", status, concept="nightmares")
    utterance = create_utterance('Albträume, äh, "um drei".', "complaint", entities=(entity,))
    assert build_section_texts(utterance, language="de")["subjective"] == [
        f"{lead_in}: „Albträume, 'um drei'.“"
    ]
    sources = list_draft_sources(Session(language="de", utterances=(utterance,)), load_template("soap"))
    assert ((0, entity) in sources) == (status == "present")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Well, um, I, I wa- I was, you know, t-tired.", "I was tired."),
        ("Two, um, three beers [laughs], you know.", "Two, three beers."),
        ("I just-- I can't-- I drink.", "I can't-- I drink."),
        ("No, not since the ER visit.", "No, not since the ER visit."),
        ("Uh-huh, a 5 mm cut, so-so.", "Uh-huh, a 5 mm cut, so-so."),
        ("Well-being is low.", "Well-being is low."),
        ("So, .5 mg at night.", ".5 mg at night."),
        ("Um.", "Um."),
        ("I just feel like I'm kind of stuck.", "I feel like I'm stuck."),
        ("I just quit that kind of job, it's just one.", "I just quit that kind of job, it's just one."),
        ("Uh-uh, rarely.", "Uh-uh, rarely."),
        ("If-if-if it's a, um-um, a relapse.", "If it's a relapse."),
        ("So-so thinking helps if, uh, you rest.", "Thinking helps if you rest."),
    ],
)
def test_disfluencies_are_removed(text, expected):
    assert remove_disfluencies(text, "en") == expected


def test_disfluency_removal_creates_no_word_and_keeps_negation():
    rng = random.Random(0)
    tokens = ["um", "I", "th", "the", "not", "like", "and", "so", "äh", "5", "can't", "you know"]
    for _ in range(2000):
        text = "".join(
            rng.choice(tokens) + rng.choice([" ", ", ", "-", "- ", "-- ", ". ", ","]) for _ in range(6)
        )
        words, cleaned = (
            set(re.findall(r"\w+", t.lower()))
            for t in (text, remove_disfluencies(text, rng.choice(["en", "de"])))
        )
        assert cleaned <= words and ("not" in cleaned) == ("not" in words), text


@pytest.mark.parametrize(
    ("session", "expected"),
    [
        (Session(), [EMPTY_NOTICE]),
        (Session(language="en", utterances=(Utterance("Hi."),)), [NOT_ANALYZED_NOTICE]),
        (
            Session(
                language="fr",
                models={"salience": "1"},
                utterances=(create_utterance("Je dors mal.", "complaint"),),
            ),
            [LANGUAGE_NOTICE],
        ),
    ],
)
def test_incomplete_draft_has_a_notice(session, expected):
    assert notes.list_draft_notices(build_draft(session, load_template("soap")), session) == expected


@pytest.mark.parametrize("language", ["en", "de"])
@pytest.mark.parametrize("name", ["soap", "dap", "intake", "verlauf"])
def test_rendered_draft_has_citations_and_an_empty_assessment(name, language):
    utterances = create_utterance("Tired.", "complaint", end=75.0), create_utterance("Hungry.", "complaint")
    session, template = Session(language=language, utterances=utterances), load_template(name)
    text = notes.compose_note(notes.NoteComposer(session, None, signals=True), notes.NoteEdits(template)).text
    assert re.search(r"\((before|vor) 01:15\)\n.*\((turn|Beitrag) 2\)", text)
    assert notes.lacks_assessment(parse_sections(text))
    assert not notes.lacks_assessment(
        parse_sections(re.sub("(ASSESSMENT|EINSCHÄTZUNG)\n", r"\1\nImproving.", text))
    )


def test_built_in_templates_cover_all_statement_kinds():
    assert [len(load_template(name).kinds) for name in list_templates()] == [12] * 5


VALID_TEMPLATE = 'title = "Own"\n[[sections]]\nid = "all"\nheading = "All"\nkinds = ["risk", "goal"]\n'


def write_user_template(text):
    get_user_template_directory().mkdir(parents=True)
    (get_user_template_directory() / "Own.toml").write_text(text)


def test_user_template_is_listed_and_applied():
    write_user_template(VALID_TEMPLATE)
    assert list_templates()[-1] == "own"
    utterances = create_utterance("I want a job.", "goal"), create_utterance("Tired.", "complaint")
    assert build_section_texts(*utterances, template="own") == {"all": ["Client, goal: “I want a job.”"]}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"risk", ', "", 'begin with "risk"'),
        ("goal", "mood", "mood"),
        ("heading", "header", "header"),
        ('"Own"', "Own", "line 1"),
        ("goal", "risk", "only once"),
        ('"all"', '"assessment"', "must be empty"),
    ],
)
def test_invalid_template_error_names_the_file_and_the_cause(old, new, expected):
    write_user_template(VALID_TEMPLATE.replace(old, new))
    with pytest.raises(UserError, match=f"Own.toml is not valid: .*{expected}"):
        load_template("own")
    assert describe_template("own") == "own (not valid)"


def test_unknown_template_error_lists_the_choices():
    with pytest.raises(UserError, match="soap, dap"):
        load_template("../{soap}")


def test_several_clients_keep_their_names():
    utterances = (
        create_utterance("I sleep four hours a night.", "complaint", speaker="Anna"),
        create_utterance("My back aches every single morning.", "complaint", speaker="Ben"),
    )
    session = Session(language="en", utterances=utterances)
    draft = build_draft(session, load_template("soap"))
    statements = [statement for section in draft.sections for statement in section.statements]
    assert [statement.text.split()[0].rstrip(":") for statement in statements] == ["Anna", "Ben"]
