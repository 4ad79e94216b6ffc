import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.core.errors import UserError
from engine.maintenance.erasure import erase_session
from engine.pseudonyms import ClientPseudonyms
from engine.pseudonyms.detection import find_terms
from engine.pseudonyms.matching import Matcher, count_words, find_common_words
from engine.pseudonyms.rewriting import RewrittenText, rewrite_text
from engine.pseudonyms.terms import PseudonymMap, Term
from tests.support.sample_caseload import create_name_finder

KNOWN_TERMS = [
    Term("Jürgen Meier", "client", "known"),
    Term("Katherine Lindqvist", "person", "model"),
    Term("Will", "person", "model"),
    Term("Hanna", "person", "model"),
    Term("Bamberg", "place", "model"),
    Term("Stone & Webster", "organisation", "model"),
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Herr Mayer, Meiers Hund, JUERGEN, ju\u0308rgen",
            "Herr [Client], [Client] Hund, [Client], [Client]",
        ),
        ("Meier, Jürgen and Jürgen Meiers", "[Client] and [Client]"),
        ("Catherine's, Lindquist, Katharine", "[Person 1]'s, [Person 1], [Person 1]"),
        ("Hannah, Hannas Hand", "[Person 3], [Person 3] Hand"),
        ("Will you ask Will? I will.", "Will you ask [Person 2]? I will."),
        ("Will hat angerufen.", "[Person 2] hat angerufen."),
        ("die Bamberger Klinik", "die [Place 1] Klinik"),
        ("a stone at Stone & Webster", "a stone at [Organisation 1]"),
        ("j.meier@post.example, bo at mail dot com", "[Email 1], [Email 2]"),
        ("+49 (0)951 123456 or (555) 010-4477.", "[Phone 1] or [Phone 2]."),
        ("May 3rd, the third of June, 1/2/2020, 2026-06-02.", "[Date 1], the [Date 2], [Date 3], [Date 4]."),
        (
            "am 3. Mai 1988, am dritten Mai, am 3.5. und 03.05.88",
            "am [Date 1], am [Date 2], am [Date 3] und [Date 4]",
        ),
        ("12 Elm Road, Gartenstraße 5, www.example.org/me.", "[Place 2], [Place 3], [Link 1]."),
        *(
            (text, text)
            for text in [
                "I may take 2.5 mg at 10:30, 7 out of 10, 2019-2021.",
                "Meine Mutter, mein Eimer",
                "One, two, three, four, five, six, seven, eight.",
            ]
        ),
    ],
)
def test_only_name_variants_and_patterns_are_replaced(text, expected):
    assert rewrite_text(text, Matcher(KNOWN_TERMS, PseudonymMap())) == expected


@pytest.mark.parametrize(
    ("language", "text", "names"),
    [
        (
            "de",
            "Weil meine Frau Angst hat, war ich bei Frau Dr. Özdemir und Herrn Klee.",
            {"Özdemir", "Klee"},
        ),
        ("en", "On Monday I told Priya about my PTSD. Then Dr. Ames rang.", {"Priya", "Ames"}),
        ("fr", "Hier, je suis sortie avec Priya.", {"Priya"}),
    ],
)
def test_context_rules_detect_names_missed_by_model(language, text, names):
    assert {term.text for term in find_terms([text], language, create_name_finder())} == names


def test_backchannels_and_lowercase_words_are_not_terms():
    texts = ["Mhm. In this country, Leeds.", "so I left york"]
    terms = find_terms(texts, "de", create_name_finder(person="Mhm", place="country|Leeds|york"))
    assert [term.text for term in terms] == ["Leeds", "york"]


def test_detected_name_is_replaced_everywhere_unless_common_word():
    texts = ["Priya rang. Sleep is hard.", "so priya said", "I sleep, or try to sleep."]
    matcher = Matcher(
        find_terms(texts, "en", create_name_finder(person="Priya|Sleep")),
        PseudonymMap(),
        find_common_words(count_words(texts)),
    )
    assert [rewrite_text(text, matcher) for text in texts[1:]] == ["so [Person 1] said", texts[2]]


def test_names_that_are_also_particles_or_words_are_replaced():
    terms = [
        Term("Minh Le", "client", "known"),
        *find_terms(["I told Al and mark."], "en", create_name_finder(person="Al|mark")),
    ]
    assert (
        rewrite_text("Ms Le told Al and mark.", Matcher(terms, PseudonymMap()))
        == "Ms [Client] told [Person 1] and [Person 2]."
    )


def test_unscanned_text_is_rejected(vault, sessions):
    pseudonyms = ClientPseudonyms(
        vault, vault.sessions.get_info(sessions[0]).client_id, sessions, create_name_finder()
    )
    with pytest.raises(UserError, match="changed"):
        pseudonyms.pseudonymize_session(sessions[0], vault.sessions.load(sessions[1]))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["Hanna", "Jürgen Meier", "3 May", "😀", "und", "x"]), min_size=1), st.data())
def test_mapped_span_covers_same_words(words, data):
    first = data.draw(st.integers(0, len(words) - 1))
    last = data.draw(st.integers(first + 1, len(words)))
    text, span_text, start = (
        "; ".join(words),
        "; ".join(words[first:last]),
        sum(len(w) + 2 for w in words[:first]),
    )
    matcher = Matcher(KNOWN_TERMS, PseudonymMap())
    rewritten = RewrittenText(text, matcher.find_mentions(text))
    assert rewritten.text[slice(*rewritten.map_span(start, start + len(span_text)))] == rewrite_text(
        span_text, matcher
    )


def test_span_inside_name_expands_to_pseudonym():
    rewritten = RewrittenText(
        "an Jürgen Meier.", Matcher(KNOWN_TERMS, PseudonymMap()).find_mentions("an Jürgen Meier.")
    )
    assert rewritten.text[slice(*rewritten.map_span(10, 15))] == "[Client]"


def test_user_edits_persist_and_detections_are_cached(vault, sessions):
    client_id = vault.sessions.get_info(sessions[0]).client_id
    pseudonyms = ClientPseudonyms(
        vault, client_id, sessions, create_name_finder(person="Tobias", place="Leeds")
    )
    pseudonyms.set_kept(
        next(row.term for row in pseudonyms.preview_replacements() if row.spellings == "Leeds"), True
    )
    pseudonyms.add_term("the old mill", "place")
    reopened = ClientPseudonyms(vault, client_id, sessions[1:], find_names=None)
    assert reopened.pseudonymize_text("Tobias at the Old Mill in Leeds") == "[Person 1] at [Place 2] in Leeds"


def test_session_erasure_removes_detected_names(vault, sessions):
    client_id = vault.sessions.get_info(sessions[0]).client_id
    ClientPseudonyms(vault, client_id, sessions, create_name_finder(place="Leeds")).preview_replacements()
    erase_session(vault, sessions[0])
    assert b"leeds" not in vault.documents.get(client_id, "pseudonyms").lower()
    assert vault.documents.get(sessions[0], "names") is None
