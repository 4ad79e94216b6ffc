"""Normalizes names for comparison across accents, inflections and speech recognition errors."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

WORD = re.compile(r"(?:[^\W\d_][\u0300-\u036f]*)+|\d+")
_LETTER_TRANSLATIONS = str.maketrans({"ø": "o", "ł": "l", "ı": "i", "đ": "d", "æ": "ae"})
_NAME_SUFFIXES = ("s", "es", "ns", "ens", "n", "chen", "lein")
_PLACE_SUFFIXES = ("s", "er", "ers", "ern", "erin", "r")
_PHONETIC_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=[aou])e(?![iy])", ""),
        (r"[ae][iy]", "ei"),
        (r"ie|ee|y|ei$", "i"),
        (r"t?sch|sh", "S"),
        (r"ph|v", "f"),
        (r"x|chs", "ks"),
        (r"t?z|c(?=[ei])", "s"),
        (r"ck|ch(?=r)|c(?!h)|q", "k"),
        (r"dt|th|d$", "t"),
        (r"(?<=[aeiou])h", ""),
        (r"(.)\1+", r"\1"),
    ]
]


@lru_cache(maxsize=1 << 16)
def fold_word(word: str) -> str:
    """Remove case and accents.

    Stored pseudonym maps contain digests of the result, so it must not change with the search index's
    folding.
    """
    letters = unicodedata.normalize("NFKD", word.casefold().translate(_LETTER_TRANSLATIONS))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def tokenize_folded(text: str) -> tuple[str, ...]:
    return tuple(map(fold_word, WORD.findall(text)))


def iter_stems(folded: str, *, is_place: bool = False) -> Iterator[str]:
    """Yield the stems of which `folded` may be an inflection: Annas, Müllers, Berliner."""
    for suffix in _PLACE_SUFFIXES if is_place else _NAME_SUFFIXES:
        if folded.endswith(suffix) and len(folded) - len(suffix) >= (3 if suffix == "s" else 4):
            yield folded.removesuffix(suffix)


@lru_cache(maxsize=1 << 16)
def compute_phonetic_key(folded: str) -> str:
    """Return a key that is equal for Meier and Mayer, Sara and Sarah, Catherine and Katherine."""
    for pattern, replacement in _PHONETIC_RULES:
        folded = pattern.sub(replacement, folded)
    return folded


def compute_fuzzy_keys(folded: str) -> set[str]:
    """Return keys of which two long words share one if they differ by about one phoneme."""
    phonetic_key = compute_phonetic_key(folded)
    if len(phonetic_key) < 5:
        return set()
    vowel_wildcards = {
        phonetic_key[:index] + "*" + phonetic_key[index + 1 :]
        for index in range(1, len(phonetic_key))
        if phonetic_key[index] in "aeiou"
    }
    if len(phonetic_key) < 6:
        return vowel_wildcards
    return (
        vowel_wildcards
        | {phonetic_key}
        | {phonetic_key[:index] + phonetic_key[index + 1 :] for index in range(2, len(phonetic_key))}
    )
