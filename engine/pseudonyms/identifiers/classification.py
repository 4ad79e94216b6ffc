"""Decides whether a sequence of digits and letters is an identifier, by its context and then its shape."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from engine.pseudonyms.identifiers.cues import find_cues
from engine.pseudonyms.identifiers.quantities import FULL_YEAR, QUANTITY, RANGE_OR_SCHEDULE, is_counting
from engine.pseudonyms.identifiers.rules import join_words

SequenceKind = Literal["phone", "number", "place", "date", "suspected"]

_PHONE_PREFIX = re.compile(r"\(?(?:\+|[Pp]lus|0\d|0,? [1-9])")
_AREA_CODE = re.compile(r"0 ?[1-9](?: ?\d){2}|0 ?[1-9] \d(?:$|[.,] )")
_BIRTH_VERB = join_words("geboren, zur welt, auf die welt, born, baby")
_BIRTH_SUFFIX = re.compile(rf",? (?:[^\W\d][\w'’]* ){{0,4}}{_BIRTH_VERB}\b")
_AGE_PREFIX = re.compile(r"\b(?i:mit|war|at|was|aged?) $")
_SHORT_YEAR = r"[3-9]\d|0 ?\d"  # lower numbers are more often ages or scores
_SEASON = join_words("spring, summer, autumn, fall, winter, frühling, sommer, herbst")
_SHORT_YEAR_GAP = re.compile(
    rf"(?:^[?:,]?|^ in|^ (?:bin|ist|wurde) \w+|{_SEASON}(?: of)?)[ '’]*$"
)  # "born in '84"
_ENDING_GAP = re.compile(r"\bend(?:s|ing|et)\b")  # "the number ends in 42"
_SHORT_NUMBER = r"(?!19|20|\d\d00)\d{4}|\d \d \d"
_SHORT_CODE = r"(?:[^\W\d][ -]?){2,3}\d(?: ?[A-Z] ?| ?)\d(?:[ -]?[^\W\d]){1,3}"  # "KP 19 XRT" or "QX7R4M"
_PERCENT_RATINGS = r"\d{1,2}[05](?:, \d{1,2}[05]){2}"  # or doses
_RATINGS = r"(?:\d|10)(?:, (?:\d|10)){2,5}"
_TABLET_COUNT = r".*\d \d\d0s"  # "two 150s"
_BREATHING_EXERCISE = "4[ -]7[ -]8"
_QUANTITY_PART = re.compile(rf"{FULL_YEAR}|\d ?[xk]\b|0s\b|\d[.,:]\d")


@dataclass(frozen=True)
class NumberSequence:
    text: str
    prefix: str
    suffix: str
    has_unit: bool

    @cached_property
    def groups(self) -> list[str]:
        """The runs of digits."""
        return re.findall(r"\d+", self.text)

    @property
    def digit_count(self) -> int:
        return sum(map(len, self.groups))

    @property
    def letter_count(self) -> int:
        return sum(map(str.isalpha, re.sub(r"^[Pp]lus ", "", self.text)))

    @property
    def default_kind(self) -> SequenceKind:
        return "number" if self.letter_count or self.digit_count < 7 else "phone"

    def matches(self, pattern: str | re.Pattern[str]) -> bool:
        return bool(re.fullmatch(pattern, self.text))

    def suspect_from(self, min_digit_count: int) -> SequenceKind | None:
        return "suspected" if self.digit_count >= min_digit_count else None


def classify_sequence(sequence: NumberSequence) -> SequenceKind | None:
    """Return None for a quantity. The checks run from the strongest evidence to the weakest."""
    if _precedes_birth_verb(sequence):
        return "date"
    if _has_phone_prefix(sequence):
        return sequence.default_kind
    if sequence.has_unit:
        return sequence.default_kind if _is_too_precise_for_amount(sequence) else None

    cues = find_cues(sequence.prefix)
    cue, cue_end = cues[-1] if cues else (None, 0)
    gap = sequence.prefix[cue_end:]
    if cue == "date" and _fits_date_cue(sequence, gap):
        return cue
    if cue in ("place", "phone", "number") and _fits_number_cue(sequence, gap):
        return cue
    if _is_quantity(sequence):
        return None
    if cue == "quantity" and _is_series(sequence):
        return sequence.suspect_from(5)
    if sequence.matches(_SHORT_NUMBER) and _precedes_number_cue(sequence):
        return sequence.default_kind
    return _classify_shape(sequence)


def _classify_shape(sequence: NumberSequence) -> SequenceKind | None:
    """Replace what no shape explains as a quantity, unless it is short, round or may be a year."""
    groups, digit_count, letter_count = sequence.groups, sequence.digit_count, sequence.letter_count
    if sequence.matches(r"\d{3} \d{3}") and any(int(group) % 5 for group in groups):
        return sequence.default_kind
    if sequence.matches(_PERCENT_RATINGS) or sequence.matches(_BREATHING_EXERCISE):
        return "suspected"
    if sequence.matches(RANGE_OR_SCHEDULE):
        return sequence.suspect_from(6)
    if sequence.matches(_RATINGS) or sequence.matches(_TABLET_COUNT):
        return sequence.suspect_from(5)
    if sequence.matches(r"\d{1,4}000"):
        return None
    is_long = digit_count >= (5 if len(groups) == 1 or re.search(r"\d \d", sequence.text) else 6)
    is_uppercase_code = sequence.text.isupper() and letter_count >= 2 and digit_count + letter_count >= 6
    if is_long or is_uppercase_code or letter_count >= 4 or _is_dictated_digits(sequence):
        return sequence.default_kind
    if digit_count + letter_count < 4:
        return None
    is_round = int(groups[-1][-2:]) % 25 == 0
    return "suspected" if is_round or _QUANTITY_PART.search(sequence.text) else sequence.default_kind


def _precedes_birth_verb(sequence: NumberSequence) -> bool:
    is_year = sequence.matches(FULL_YEAR) or (
        sequence.matches(_SHORT_YEAR) and not _AGE_PREFIX.search(sequence.prefix)
    )
    return is_year and bool(_BIRTH_SUFFIX.match(sequence.suffix))


def _has_phone_prefix(sequence: NumberSequence) -> bool:
    text = sequence.text
    has_prefix = _AREA_CODE.match(text) or (sequence.digit_count >= 7 and _PHONE_PREFIX.match(text))
    return bool(has_prefix) and ":" not in text and not is_counting(sequence.groups)


def _is_too_precise_for_amount(sequence: NumberSequence) -> bool:
    return sequence.digit_count >= 10 or any(
        len(group) >= 6 and not group.endswith("00") for group in sequence.groups
    )


def _fits_date_cue(sequence: NumberSequence, gap: str) -> bool:
    """`gap` is the text between the cue and `sequence`."""
    if sequence.matches(FULL_YEAR) and (len(gap.split()) <= 3 or ". " not in gap):
        return True
    if sequence.matches(_SHORT_YEAR):
        return bool(_SHORT_YEAR_GAP.search(gap))
    return len(sequence.groups) >= (2 if len(gap.split()) <= 1 else 3) and not sequence.matches(QUANTITY)


def _fits_number_cue(sequence: NumberSequence, gap: str) -> bool:
    """`gap` is the text between the cue and `sequence`."""
    min_digit_count = 2 if _ENDING_GAP.search(gap) else 3
    if len(gap.split()) <= 3 and sequence.matches(r"[\d ]+") and sequence.digit_count >= min_digit_count:
        return True
    is_long = sequence.digit_count >= 2 and sequence.digit_count + sequence.letter_count >= 4
    return is_long and not sequence.matches(QUANTITY) and not sequence.matches(FULL_YEAR)


def _is_quantity(sequence: NumberSequence) -> bool:
    return (
        sequence.matches(QUANTITY)
        or (sequence.digit_count < 3 and not sequence.matches(_SHORT_CODE))
        or (sequence.letter_count < 2 and is_counting(sequence.groups))
    )


def _is_series(sequence: NumberSequence) -> bool:
    """Return True for one amount, or a list of scores."""
    max_length = 5 if len(sequence.groups) == 1 else 3
    return all(len(group) <= max_length for group in sequence.groups)


def _precedes_number_cue(sequence: NumberSequence) -> bool:
    cues = find_cues(re.split(r"[.?!]", sequence.suffix)[0])
    return bool(cues) and cues[0][0] in ("phone", "number")


def _is_dictated_digits(sequence: NumberSequence) -> bool:
    """Return True for single digits that are too high for a dosing schedule, such as "1 0 1"."""
    groups = sequence.groups
    if sequence.matches(r"\d[ -]\d[ -]\d"):
        return len(set(groups)) == 3 and max(groups) > "4"
    return sequence.matches(r"\d \d \d \d") and max(groups) > "2"
