"""Detects names in one session's texts, with the model and with context rules."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from engine.core.session import Session
from engine.pseudonyms.name_context import find_capitalized_names, find_introduced_names
from engine.pseudonyms.normalization import WORD, fold_word, tokenize_folded
from engine.pseudonyms.terms import Term, TermKind
from engine.pseudonyms.wordlists import (
    CAPITALIZED_STOP_WORDS,
    FUNCTION_WORDS,
    NAME_PARTICLES,
    NAME_STOP_WORDS,
)
from engine.transcripts.speaker_labels import is_backchannel, is_conventional_label
from models.concepts.catalog import find_exact_concept

FindNames = Callable[[list[str]], Sequence[Sequence[tuple[int, int, str]]]]
_KINDS: dict[str, TermKind] = {"person": "person", "place": "place", "organisation": "organisation"}
_POSSESSIVE = re.compile(r"['’]s?$")
_MID_SENTENCE_CAPITAL = re.compile(r"[a-zäöüß,] [A-ZÄÖÜ][a-zäöü]")
_MIN_ORDINARY_RATIO = 3  # lowercase occurrences in cased text, per detection
_DETERMINER = re.compile(
    r"\b(?i:my|your|his|her|our|their|an?|(?:[mdsk]?ein|ihr|unser)(?:e[mnrs]?)?)(?: [a-zäöüß]+e[mnrs]?)? $"
)


def find_terms(texts: list[str], language: str | None, find_names: FindNames) -> list[Term]:
    model_spans = find_names(texts)
    ordinary_words = FUNCTION_WORDS | _find_ordinary_words(texts, model_spans)
    terms = [
        Term(name, _KINDS[kind], "model")
        for text, spans in zip(texts, model_spans, strict=True)
        for start, end, kind in spans
        if _is_plausible_name(text[start:end], kind, text)
        for name in _remove_ordinary_words(_extract_name(text[start:end], kind), kind, ordinary_words)
    ]
    terms += [term for text in texts for term in find_introduced_names(text)]
    if language not in (None, "de"):  # German capitalizes every noun
        person_words = {
            fold_word(word) for term in terms for word in WORD.findall(term.text) if term.kind == "person"
        }
        terms += [
            term
            for text in texts
            for term in find_capitalized_names(text)
            if fold_word(term.text) not in person_words
        ]
    return list(dict.fromkeys(terms))


def _find_ordinary_words(texts: list[str], model_spans: Sequence[Sequence[tuple[int, int, str]]]) -> set[str]:
    """Return the detected words that are far more often lowercase where a name would be capitalized."""
    detected, lowercase = Counter[str](), Counter[str]()
    for text, spans in zip(texts, model_spans, strict=True):
        detected.update(word for start, end, _ in spans for word in tokenize_folded(text[start:end]))
        if _MID_SENTENCE_CAPITAL.search(text):
            lowercase.update(fold_word(word) for word in WORD.findall(text) if word.islower())
    return {word for word, count in detected.items() if lowercase[word] > _MIN_ORDINARY_RATIO * count}


def _remove_ordinary_words(name: str, kind: str, ordinary_words: frozenset[str]) -> list[str]:
    """Return the parts of `name` between its lowercase `ordinary_words`. Each part is matched everywhere."""
    if kind != "person":
        return [] if name.islower() and fold_word(name) in ordinary_words else [name]
    marked = WORD.sub(lambda w: "\n" if w[0].islower() and fold_word(w[0]) in ordinary_words else w[0], name)
    return [part.strip() for part in marked.split("\n") if WORD.search(part)]


def extract_tagged_terms(session: Session) -> list[Term]:
    """Return the names in the accepted Person tags: "Ernst", but not "my sister" or "mein Nachbar"."""
    names = []
    for utterance in session.utterances:
        text = utterance.text
        for entity in utterance.entities:
            if entity.label != "Person" or entity.review != "accepted":
                continue
            words = [
                word[0]
                for word in WORD.finditer(text, entity.start, entity.end)
                if (word[0][0].isupper() or (text.islower() and word[0] == text[entity.start : entity.end]))
                and fold_word(word[0]) not in NAME_STOP_WORDS | FUNCTION_WORDS
                and not find_exact_concept("Person", word[0])
                and not _DETERMINER.search(f"{word[0]} ")
                and not _is_common_noun(text, word, session.language)
            ]
            names += [" ".join(words)] if words else []
    return [Term(name, "person", "model") for name in dict.fromkeys(names)]


def _is_common_noun(text: str, word: re.Match[str], language: str | None) -> bool:
    """Return True if `word` follows a determiner in a text whose capitalization does not mark names."""
    if language != "de" and word[0][0].isupper():
        return False
    return bool(_DETERMINER.search(text, max(0, word.start() - 30), word.start()))


def extract_speaker_term(label: str) -> Term | None:
    """Return the name in a speaker label such as "Anna Weber (client)", or None."""
    words = [
        word
        for word in WORD.findall(label)
        if fold_word(word) not in NAME_STOP_WORDS - NAME_PARTICLES and not is_conventional_label(word)
    ]
    return Term(" ".join(words), "person", "known") if words and not "".join(words).isdigit() else None


def _is_plausible_name(match_text: str, kind: str, text: str) -> bool:
    """Filter the model's false positives, which would be replaced in every session.

    The model favors recall. That is intended for persons, so only backchannels are rejected for them.
    """
    if is_backchannel(match_text):
        return False
    if kind == "person":
        return True
    has_capitals = not re.sub(r"\bI\b", "", text).islower()
    return not (match_text.islower() and has_capitals) and fold_word(match_text) not in CAPITALIZED_STOP_WORDS


def _extract_name(match_text: str, kind: str) -> str:
    """Strip titles and the possessive, so that they remain in the text: Dr [Person 1]'s."""
    match_text = _POSSESSIVE.sub("", match_text.strip())
    words = (
        word
        for word in WORD.finditer(match_text)
        if kind != "person" or fold_word(word[0]) not in NAME_STOP_WORDS
    )
    return match_text[next((word.start() for word in words), 0) :]
