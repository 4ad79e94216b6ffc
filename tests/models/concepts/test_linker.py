import re

import pytest

from engine.pipeline.concepts import annotate_concepts
from models.concepts.catalog import find_exact_concept, load_catalog
from models.concepts.index import list_examples, load_linker_weights
from models.concepts.linker import SENSITIVE_CONCEPT_IDS
from models.concepts.spelling import SpellingIndex
from models.inference import TextModels
from tests.support.sample_sessions import build_utterance


@pytest.fixture(autouse=True)
def store():
    """Use the installed encoder in place of the empty store of tests/models."""


@pytest.fixture(scope="module")
def annotate():
    """Return a function that maps utterances with `{words}` to their annotated entities."""
    text_models = TextModels()

    def annotate_markup(*markups, label="Symptom"):
        utterances = [build_utterance("P", re.sub("}", f"|{label}}}", markup)) for markup in markups]
        annotated = annotate_concepts(utterances, text_models.concepts, text_models.past)
        return [entity for utterance in annotated for entity in utterance.entities]

    return annotate_markup


def test_index_matches_the_catalog():
    assert len(load_linker_weights().vectors) == len(list_examples())
    assert load_catalog().keys() >= SENSITIVE_CONCEPT_IDS


def test_no_wording_names_two_concepts_of_one_label():
    ambiguous = [
        wording
        for concept in load_catalog().values()
        for wording in concept.wordings
        if find_exact_concept(concept.label, wording) != concept.id
    ]
    assert ambiguous == []


def test_spelling_similarity_is_a_cosine():
    similarities = SpellingIndex(["Kopfweh", "Bauchweh", "x"]).compute_similarities(
        ["kopfweh", "Kopfdruck", " "]
    )
    assert similarities[0, 0] == pytest.approx(1)
    assert 0 < similarities[1, 0] < 1 and not similarities[1, 1:].any() and not similarities[2].any()


def test_wordings_and_languages_share_a_concept(annotate):
    entities = annotate(
        "I {can't sleep}.",
        "I'm {still not sleeping well}, and I have {awful nightmares}.",
        "Ich habe {Einschlafschwierigkeiten} und {huste dauernd}.",
    )
    assert [e.concept for e in entities] == ["insomnia", "insomnia", "nightmares", "insomnia", "cough"]
    assert annotate("No entity.") == []


def test_what_fits_no_concept_gets_a_cluster_id(annotate):
    entities = annotate("I have {kidney stones}, a {kidney stone}, I mean.", "And {hiccups}, {Hiccups}.")
    assert [entity.concept for entity in entities] == [*["~kidney stone"] * 2, *["~hiccups"] * 2]


def test_people_link_only_by_their_exact_relation(annotate):
    texts = ["My mum", "meiner Mutter", "ihre Mutter", "my big sister", "my little sister", "Ann", "Anne"]
    assert [entity.concept for entity in annotate(*(f"{{{text}}}" for text in texts), label="Person")] == [
        *("mother", "mother", "~ihre mutter", "older_sister", "younger_sister", "~ann", "~anne")
    ]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("I used to have {dizzy spells} as a child. This week I've had {heartburn}.", [True, False]),
        ("Als Kind hatte ich oft {Nasenbluten}. Gestern war mir {flau}.", [True, False]),
        ("I've had {eczema} ever since I was small.", [False]),
    ],
)
def test_what_is_over_is_marked_past(annotate, markup, expected):
    assert [entity.past for entity in annotate(markup)] == expected
