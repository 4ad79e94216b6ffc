"""Converts English and German number words to digits, and maps offsets back to the source text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache

from text_to_num import alpha2digit

_TOKEN = re.compile(r"\w+")
_NUMERAL = re.compile(r"\d+(?:st|nd|rd|th|\.)?")
_MAX_NUMBER_WORDS = 7
_MAX_WORD_CHARS = 60
_ARTICLES = frozenset({"a", "ein", "eine", "einen", "einem", "einer", "eines"})
_CONNECTORS = frozenset({"and", "und"})
_ZERO_WORDS = frozenset({"oh", "o"})  # digits only next to another number
_REPEAT_COUNTS = {"double": 2, "doppel": 2, "triple": 3, "treble": 3, "quadruple": 4} | {
    f"{word}mal": count for count, word in enumerate(("zwei", "drei", "vier", "fünf"), 2)
}
_VARIANTS = {"nought": "zero", "naught": "zero", "zwot": "zweit", "zwound": "zweiund", "siebent": "siebt"}
_VARIANT = re.compile("|".join(_VARIANTS))
_GERMAN_COMPOUND = re.compile(r"(neunzehn|zwanzig|doppel)(\w{3,})")  # "neunzehnvierundachtzig", "Doppelnull"
_NUMBER_GAP = re.compile(r",? |-")


class DigitText:
    """`text` is the source with "oh seven, double four, the fifth" written as "0 7, 4 4, the 5th"."""

    def __init__(self, source: str) -> None:
        self._source_spans: list[tuple[int, int]] = []
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._shifts = [0]
        parts, position = [], 0
        for start, end, digits in _find_number_words(source):
            parts += [source[position:start], digits]
            position = end
            self._source_spans.append((start, end))
            self._starts.append(start - self._shifts[-1])
            self._ends.append(self._starts[-1] + len(digits))
            self._shifts.append(end - self._ends[-1])
        self.text = "".join(parts) + source[position:]

    def get_source_span(self, start: int, end: int) -> tuple[int, int]:
        """Map a span of `text` to the source. One that overlaps a converted number expands to all of it."""
        first_index, end_index = bisect_right(self._ends, start), bisect_left(self._starts, end)
        if first_index < end_index:
            start, end = min(start, self._starts[first_index]), max(end, self._ends[end_index - 1])
        return start + self._shifts[first_index], end + self._shifts[end_index]


@lru_cache(maxsize=1 << 16)
def _parse_number(phrase: str) -> str | None:
    if phrase in _ARTICLES or phrase in _ZERO_WORDS or phrase[0].isdigit() or len(phrase) > _MAX_WORD_CHARS:
        return None
    phrase = _VARIANT.sub(lambda variant: _VARIANTS[variant[0]], phrase)
    numerals = (alpha2digit(phrase, language, 0) for language in ("en", "de"))
    return next(filter(_NUMERAL.fullmatch, numerals), None) or _parse_compound(phrase)


def _parse_compound(word: str) -> str | None:
    if word.endswith("iger") and (tens := _parse_number(word.removesuffix("er"))):  # "Dreiundneunziger"
        return f"{tens}er"
    if not (compound := _GERMAN_COMPOUND.fullmatch(word)) or not (digits := _parse_number(compound[2])):
        return None
    if compound[1] == "doppel":
        return f"{digits} {digits}" if len(digits) == 1 else None
    return f"{_parse_number(compound[1])}{digits}" if len(digits) == 2 and digits.isdecimal() else None


def _find_number_words(text: str) -> Iterator[tuple[int, int, str]]:
    tokens = list(_TOKEN.finditer(text))
    words = [token[0].lower() for token in tokens]

    def get_gap(index: int) -> str:
        """Return the text between the tokens `index - 1` and `index`."""
        return text[tokens[index - 1].end() : tokens[index].start()] if 0 < index < len(tokens) else ""

    def get_digits(index: int) -> str | None:
        word = words[index]
        return word if word.isdecimal() else "0" if word in _ZERO_WORDS else _parse_number(word)

    index, number_end = 0, -1
    while index < len(tokens):
        word, end_index = words[index], index + 1
        digits = _parse_number(word)
        if digits:
            for last in range(index + 1, min(index + _MAX_NUMBER_WORDS, len(tokens))):
                if get_gap(last) not in (" ", "-"):
                    break
                if words[last] not in _CONNECTORS:
                    if not (longer := _parse_number(" ".join(words[index : last + 1]))):
                        break
                    digits, end_index = longer, last + 1
        elif word in _ZERO_WORDS:
            follows_number = number_end == index and _NUMBER_GAP.fullmatch(get_gap(index))
            precedes_number = _NUMBER_GAP.fullmatch(get_gap(index + 1)) and get_digits(index + 1)
            digits = "0" if follows_number or (precedes_number and word == "oh") else None
        elif word in _REPEAT_COUNTS:
            last = index + 1 + (words[index + 1 : index + 2] == ["die"])  # "zweimal die Vier"
            if get_gap(last) in (" ", "-") and len(repeated := get_digits(last) or "") == 1:
                digits, end_index = " ".join(repeated * _REPEAT_COUNTS[word]), last + 1
        if digits:
            yield tokens[index].start(), tokens[end_index - 1].end(), digits
        if digits or word.isdecimal():
            number_end = end_index
        index = end_index
