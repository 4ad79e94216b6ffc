"""Reduces text to clauses of content terms, each with the qualifiers that apply to it, such as a negation."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

import snowballstemmer
from text_to_num import alpha2digit

from engine.prose.passages import SourcePassage, Turn
from engine.prose.vocabulary import VOCABULARIES
from models.concepts.catalog import load_catalog

NEGATION = "not"
QUESTION = "question"
TOKEN = re.compile(r"\d+(?:[.,:]\d+)*(?:st|nd|rd|th)?|[^\W\d_]+|[,;:.?!—]")
CLAUSE_END = frozenset(",;:.?!—")
POLITE_PRONOUN = re.compile(r"\b(?:Sie|Ihnen|Ihr(?:e[mnrs]?)?)\b")


class Term(NamedTuple):
    stem: str  # or a synonym class, a person class, or a run of numbers such as "5-6"
    qualifiers: frozenset[str] = frozenset()  # qualifier classes, and the person class of another subject
    is_head: bool = False  # True directly after a qualifier
    unit: str = ""  # of a number: the next term of its clause


def extract_passage_terms(passage: SourcePassage) -> list[Term]:
    """Return the terms that a sentence may use: those of `passage.role`, and of a question to a client."""
    vocabulary, terms = VOCABULARIES[passage.language], list[Term]()

    def add_terms(text: str, *qualifiers: str) -> None:
        for clause in extract_clauses(text, passage.language):
            terms.extend(term._replace(qualifiers=term.qualifiers.union(qualifiers)) for term in clause)

    for turn, following in zip(passage.turns, [*passage.turns[1:], None], strict=True):
        text = normalize_address(turn)
        if turn.role == passage.role:
            for sentence in re.split(r"(?<=[.?!]) ", text):
                add_terms(sentence, *([QUESTION] if sentence.endswith("?") else []))
        elif passage.role == "patient" and following:
            if vocabulary.assent_pattern.match(answer := following.text.lower()):
                add_terms(text)
            else:
                add_terms(text, NEGATION if vocabulary.dissent_pattern.match(answer) else QUESTION)
    return terms


def normalize_address(turn: Turn) -> str:
    """Return the text with "du" for a therapist's German "Sie", which in lower case means another person."""
    return POLITE_PRONOUN.sub("du", turn.text) if turn.role == "therapist" else turn.text


def extract_clauses(text: str, language: str, *, is_written: bool = False) -> list[list[Term]]:
    """With `is_written`, `text` is a note sentence, whose third-person pronouns refer to the speakers."""
    vocabulary = VOCABULARIES[language]
    clauses: list[list[str]] = [[]]
    for word in split_words(text, language):
        if word in CLAUSE_END or word in vocabulary.conjunctions:
            clauses += [[word], []]
        elif not (is_written and word in vocabulary.speaker_pronouns):
            clauses[-1].append(word)
    return [terms for words in clauses if (terms := _join_numbers(_iter_terms(words, language)))]


def split_words(text: str, language: str) -> list[str]:
    """Return the lower-case words, numbers in digits and punctuation marks, with contractions expanded."""
    text = text.lower().replace("’", "'")
    for pattern, replacement in VOCABULARIES[language].substitutions.items():
        text = re.sub(pattern, replacement, text)
    return TOKEN.findall(alpha2digit(text, language, 0))


def _join_numbers(clause: Iterator[Term]) -> list[Term]:
    terms: list[Term] = []
    for is_number, group in groupby(clause, lambda term: term.stem[0].isdigit()):
        run = list(group)
        if is_number:
            run = [run[0]._replace(stem="-".join(term.stem for term in run))]
        elif terms:
            terms[-1] = terms[-1]._replace(unit=run[0].stem)
        terms += run
    return terms


def _iter_terms(words: list[str], language: str) -> Iterator[Term]:
    vocabulary = VOCABULARIES[language]
    clause_qualifiers = {vocabulary.qualifiers[word] for word in words if word in vocabulary.qualifiers}
    active = clause_qualifiers if vocabulary.qualifies_whole_clause else set()
    is_head, is_first = False, True
    for word in words:
        if word in vocabulary.qualifiers:
            active.add(vocabulary.qualifiers[word])
            is_head = True
        elif word in vocabulary.persons:
            yield Term(vocabulary.persons[word])
            if is_first:
                active.add(vocabulary.persons[word])
            is_head, is_first = is_head or is_first, False
        elif stem := _get_content_stem(word, language):
            yield Term(stem, frozenset(active), is_head)
            is_head = is_first = False
    # The last qualifier of "they want to quit" has no term to apply to, so it is one itself.
    if words and words[-1] in vocabulary.qualifiers and not vocabulary.qualifies_whole_clause:
        yield Term(last := vocabulary.qualifiers[words[-1]], frozenset(active - {last}), is_head=True)


def _get_content_stem(word: str, language: str) -> str | None:
    vocabulary = VOCABULARIES[language]
    if word in CLAUSE_END or word in vocabulary.ignored_words:
        return None
    if any(noun.fullmatch(word) for noun in vocabulary.role_nouns.values()):
        return None
    stem = _get_stem(word, language)
    return _index_stems(language).get(stem, stem)


@cache
def get_decisive_stems(language: str) -> frozenset[str]:
    """Return the stems that are no paraphrase: decisive words, persons and one-word concepts."""
    vocabulary = VOCABULARIES[language]
    wordings = [
        wording.lower()
        for concept in load_catalog().values()
        for wording in (concept.get_name(language), *concept.wordings)
        if wording.isalpha()
    ]
    stems = (_get_content_stem(word, language) for word in (*vocabulary.decisive_words, *wordings))
    return frozenset(filter(None, stems)).union(vocabulary.persons.values(), vocabulary.qualifiers.values())


@cache
def _index_stems(language: str) -> dict[str, str | None]:
    """Map the stem of each synonym to its class, and that of each note word to None."""
    vocabulary = VOCABULARIES[language]
    return {
        **{_get_stem(word, language): None for word in vocabulary.note_words},
        **{
            _get_stem(word, language): _get_stem(name, language) for word, name in vocabulary.synonyms.items()
        },
    }


def _get_stem(word: str, language: str) -> str:
    return str(snowballstemmer.stemmer(VOCABULARIES[language].stemmer).stemWord(word))
