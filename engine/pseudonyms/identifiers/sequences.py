"""Finds sequences of digits and letters, such as "0171, 23 45" or "BX-4471-K", for `classification`."""

import re
from collections.abc import Iterator

from engine.pseudonyms.identifiers.classification import NumberSequence, SequenceKind, classify_sequence
from engine.pseudonyms.identifiers.quantities import INSTRUMENT, UNIT
from engine.pseudonyms.identifiers.rules import CONTEXT_CHARS, FILLER, join_patterns, join_words

_SHORT_WORD = join_words(
    "a[bcdhlmnstu], b[emy], c[am], d[aeoru], e[hirsxy], g[opz], h[aeimr], i[dfmnst], j[aeo], m[aeiorsxy], "
    "n[aeoör], o[bfhknrz], p[am], s[ot], t[aouv], u[hmps], vs, w[eo], y[aeo], zu, äh, öh, [mh]+, "
    "bzw, ggf, mrs, nhs, ssn, mrn, plz, pkw, kfz, cbt, kvt, std, mtl"
)
_CHUNK = (
    join_patterns(
        r"[A-Za-z]{0,5}\d[\dA-Za-z]{0,30}+",
        "(?!I [a-z])[A-ZÄÖÜ]{1,4}+",
        "[b-z]",
        rf"(?=[a-zäöü])(?!{_SHORT_WORD}\b|{UNIT})(?:[a-zäöü]{{2}}|[b-df-hj-np-tv-xz]{{3,4}})",  # "kp 19 xrt"
    )
    + r"(?![\w'’])"
)
_SEPARATOR = join_patterns(
    r"(?<=\d[\d ]\d)\. (?=\d[\d ]\d)",  # a pause in dictation
    r"[ ()/–-]{1,3}|[.,:]|, |\.\.\. ?",
    f",? (?:{FILLER}|{join_words('dash, hyphen, slash, minus, strich, schrägstrich, bindestrich')}),? ",
)
_NEXT_CHUNK = rf"{_SEPARATOR}(?!(?<=\d, ){INSTRUMENT}\b){_CHUNK}"  # "47,5, BMI 16" is two quantities
_SCALE_MAXIMUM = r"(?<=out of )10\b|(?<=\d von )10\b"
_SEQUENCE = re.compile(
    rf"(?<!\w)(?<!\w['’])(?!I |{_SCALE_MAXIMUM})(?:[Pp]lus |[+(]{{1,2}})?{_CHUNK}(?:{_NEXT_CHUNK})*+"
)
_CLOCK_TIME = re.compile(r"(?<![\w:])\d{1,2}(?::[0-5]\d){1,2}(?![\d:])")
_RATE = join_words(
    "(?:a|per) (?:day|week|month|year), (?:am|im|pro|die) (?:tag|woche|monat|jahr), netto, brutto"
)
_FOLLOWING_UNIT = re.compile(rf"(?: ?(?:to|or|bis|oder) \d+)?[ -]?(?:{UNIT}|{_RATE}\b)")
_LAST_QUANTITY = re.compile(rf", [\d.]+ ?{UNIT}?$")


def find_sequence_spans(text: str) -> Iterator[tuple[int, int, SequenceKind]]:
    """Yield the identifiers in `text`, and as "suspected" the sequences that may be one."""
    # Mask clock times, such as a note's citations, so that they join no sequence.
    for match in _SEQUENCE.finditer(_CLOCK_TIME.sub(lambda time: "#" * len(time[0]), text)):
        start, end = match.span()
        if not any(map(str.isdigit, match[0])):
            continue
        has_unit = bool(_FOLLOWING_UNIT.match(text, end))
        if has_unit and (quantity := _LAST_QUANTITY.search(match[0])):  # "0171 234567, 2 Tage später"
            end, has_unit = start + quantity.start(), False
        prefix, suffix = text[max(0, start - CONTEXT_CHARS) : start], text[end : end + CONTEXT_CHARS]
        has_unit |= prefix.endswith(("$", "£", "€", "€ "))
        if kind := classify_sequence(NumberSequence(text[start:end], prefix, suffix, has_unit)):
            yield start, end, kind
