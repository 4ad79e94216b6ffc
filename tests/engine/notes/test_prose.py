import pytest
from msgspec.structs import replace

from engine.core.concepts import ConceptEdits
from engine.core.session import Entity, KeySentence, Measure, Medication, RiskMention, Session, Utterance
from engine.notes.draft import load_template, select_candidates
from engine.notes.prose import ProseDraft
from engine.notes.selection import MAX_DRAFT_WORDS
from engine.prose.passages import Prose
from tests.support.prose import create_prose

COMPLAINT, OTHER_COMPLAINT = "I am sleeping four hours a night.", "My back aches every single morning."
SENTENCE = "The client reported sleeping four hours a night."
PROSE = create_prose("owner/model", {COMPLAINT: SENTENCE})


def create_utterance(text=COMPLAINT, category="complaint", review="open", **fields):
    sentence = KeySentence(0, len(text), category, 0.9, review=review)
    return replace(Utterance(text, role="patient", key_sentences=(sentence,)), **fields)


def create_draft(*utterances, language="en", **options):
    session = Session(language=language, utterances=utterances)
    return ProseDraft(session, select_candidates(session, load_template("soap"), signals=True), **options)


def list_texts(draft, prose):
    return [candidate.statement.text for candidate in draft.apply_prose(prose)]


def test_sentence_cites_its_passage_at_the_current_index():
    [candidate] = create_draft(Utterance("Hello.", role="therapist"), create_utterance()).apply_prose(PROSE)
    assert (candidate.statement.text, candidate.statement.utterances) == (SENTENCE, (1,))
    assert [quote.text for quote in candidate.statement.quotes] == [COMPLAINT]


@pytest.mark.parametrize("fields", [{"text": "I am sleeping five hours a night."}, {"role": "therapist"}])
def test_changed_passage_is_quoted_and_pending(fields):
    draft = create_draft(create_utterance(**fields))
    assert SENTENCE not in list_texts(draft, PROSE) and len(draft.list_pending_passages(PROSE)) == 1


def test_rejected_passage_removes_its_sentence():
    draft = create_draft(create_utterance(review="rejected"), create_utterance(OTHER_COMPLAINT))
    assert list_texts(draft, PROSE) == [f"Client: “{OTHER_COMPLAINT}”"]


@pytest.mark.parametrize(
    "fields",
    [
        {"category": "agreement"},
        {"category": "appointment"},
        {"risk_mentions": (RiskMention(0, 10, 0, "suicide", "unclear"),)},
        {"medications": (Medication(5, 13, "sertraline"),)},
        {"measures": (Measure(14, 18, "PHQ-9", 4),)},
        {"role_confidence": 0.5},
        {"role": "other"},
    ],
)
def test_protected_passage_is_neither_generated_nor_replaced(fields):
    draft = create_draft(create_utterance(**fields))
    assert list_texts(draft, PROSE) == list_texts(draft, Prose("m"))
    assert draft.list_pending_passages(Prose("m")) == []


def test_declined_proposal_has_no_prompt():
    proposal = create_utterance("Could you keep a sleep diary?", "agreement", role="therapist")
    draft = create_draft(proposal, Utterance("No, I won't.", role="patient"))
    assert "I won't" in list_texts(draft, Prose("m"))[0] and draft.list_pending_passages(Prose("m")) == []


def test_other_languages_and_several_clients_have_no_prompt():
    several = create_utterance(speaker="Anna"), create_utterance(OTHER_COMPLAINT, speaker="Ben")
    assert create_draft(*several).list_pending_passages(Prose("m")) == []
    assert create_draft(create_utterance(), language="fr").list_pending_passages(Prose("m")) == []


def test_passage_without_a_sentence_is_quoted_and_not_retried():
    prose = create_prose("m", {COMPLAINT: SENTENCE, OTHER_COMPLAINT: None})
    draft = create_draft(create_utterance(), create_utterance(OTHER_COMPLAINT))
    assert list_texts(draft, prose) == [SENTENCE, f"Client: “{OTHER_COMPLAINT}”"]
    assert draft.list_pending_passages(prose) == []


def test_sentence_beyond_word_limit_leaves_the_quotation():
    prose = create_prose("m", {COMPLAINT: "word " * (MAX_DRAFT_WORDS + 1)})
    assert list_texts(create_draft(create_utterance()), prose) == [f"Client: “{COMPLAINT}”"]


def test_sentence_names_a_renamed_concept():
    utterance = create_utterance(entities=(Entity(5, 24, "Symptom", concept="insomnia"),))
    edits = ConceptEdits().rename_members(["insomnia"], "Night shifts")
    assert list_texts(create_draft(utterance), PROSE) == [SENTENCE]
    assert list_texts(create_draft(utterance, concept_edits=edits), PROSE) == [
        "The client reported sleeping four hours a night (Night shifts)."
    ]
