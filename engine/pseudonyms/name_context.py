"""Finds the names that their context identifies: a title, an introduction or a capital in mid-sentence."""

import re
from collections.abc import Iterator

from engine.pseudonyms.identifiers.rules import CAPITALIZED_WORD
from engine.pseudonyms.normalization import fold_word, iter_stems
from engine.pseudonyms.terms import Term
from engine.pseudonyms.wordlists import CAPITALIZED_STOP_WORDS, NAME_STOP_WORDS

_TITLE = r"(?:Mrs?\.?|Ms\.?|Miss|Mx\.?|Dr\.?|Doctor|Doktor|Prof\.?|Professor(?:in)?|Herrn?|Frau)"
# Any German noun may follow "meine Frau", so "Frau" after a determiner is not a title.
_INTRODUCED_NAME = re.compile(
    r"(?P<determined>\b(?i:[mdsk]?ein|ihr|unser|dies|jed)(?:e[mnr]?)? |\b[Dd](?:ie|e[mnr]) )?"
    rf"\b(?:(?:{_TITLE} ){{1,3}}|(?:name is|name's|named|heiße|namens|Name ist) )"
    rf"(?P<name>{CAPITALIZED_WORD})"
)
_MID_SENTENCE_CAPITALS = re.compile(rf"(?<=[a-z,] ){CAPITALIZED_WORD}(?: {CAPITALIZED_WORD}){{0,3}}")


def find_introduced_names(text: str) -> Iterator[Term]:
    for match in _INTRODUCED_NAME.finditer(text):
        is_common_noun = match["determined"] and match[0].split()[-2] == "Frau"
        if not is_common_noun and fold_word(match["name"]) not in NAME_STOP_WORDS:
            yield Term(match["name"], "person", "pattern")


def find_capitalized_names(text: str) -> Iterator[Term]:
    """Yield the words capitalized mid-sentence, which in English are proper nouns."""
    for match in _MID_SENTENCE_CAPITALS.finditer(text):
        for word in match[0].split():
            forms = {fold_word(word), *iter_stems(fold_word(word))}
            if (
                word[0].isupper()
                and not word[:2].isupper()
                and not forms & CAPITALIZED_STOP_WORDS
                and not forms & NAME_STOP_WORDS
            ):
                yield Term(word, "name", "pattern")
