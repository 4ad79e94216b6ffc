"""Runs all detectors on a text, and merges their spans."""

import re
from collections.abc import Iterator

from engine.pseudonyms.identifiers.codes import CODE_RULES
from engine.pseudonyms.identifiers.dates import DATE_RULES
from engine.pseudonyms.identifiers.dictation import extend_dictations
from engine.pseudonyms.identifiers.english_addresses import ENGLISH_ADDRESS_RULES
from engine.pseudonyms.identifiers.german_addresses import GERMAN_ADDRESS_RULES
from engine.pseudonyms.identifiers.numerals import DigitText
from engine.pseudonyms.identifiers.rules import Rule, Span
from engine.pseudonyms.identifiers.sequences import find_sequence_spans
from engine.pseudonyms.identifiers.spelling import find_spelled_spans
from engine.pseudonyms.identifiers.web_addresses import find_web_address_spans
from engine.pseudonyms.terms import TermKind
from models.entities.lexicons import get_generic_name

RULES_BY_KIND: dict[TermKind, list[Rule]] = {
    "date": DATE_RULES,
    "place": [*ENGLISH_ADDRESS_RULES, *GERMAN_ADDRESS_RULES],
    "number": CODE_RULES,
}


def find_identifier_spans(text: str) -> list[Span]:
    """Return the sorted, non-overlapping spans of the identifiers in `text`."""
    digit_text = DigitText(text)
    spans = extend_dictations(digit_text.text, _run_detectors(digit_text.text))
    return _merge_spans([(*digit_text.get_source_span(start, end), kind) for start, end, kind in spans])


def find_suspected_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the spans that may be an identifier or a quantity. They may overlap `find_identifier_spans`."""
    digit_text = DigitText(text)
    for start, end, kind in find_sequence_spans(digit_text.text):
        if kind == "suspected":
            yield digit_text.get_source_span(start, end)


def _run_detectors(text: str) -> list[Span]:
    spans = list(find_web_address_spans(text))
    if re.search(r"\d", text):
        spans += [
            (start, end, kind)
            for kind, rules in RULES_BY_KIND.items()
            for rule in rules
            for start, end in rule.find_spans(text)
            if not _is_dose(text[start:end])
        ]
        sequences = find_sequence_spans(_mask_dates(text, spans))
        spans += [(start, end, kind) for start, end, kind in sequences if kind != "suspected"]
    return spans + [(start, end, "name") for start, end in find_spelled_spans(text)]


def _is_dose(match_text: str) -> bool:
    """Return True for "Sertralin 50" or "150 Effexor", which have the shape of an address."""
    return get_generic_name(match_text.strip("0123456789 "), None) is not None


def _mask_dates(text: str, spans: list[Span]) -> str:
    """Mask the dates that are not part of a longer number, so that a list of dates is not one sequence."""
    characters = list(text)
    for start, end, kind in spans:
        context = f"{text[max(0, start - 2) : start]}#{text[end : end + 2]}"
        if kind == "date" and not re.search(r"\d[ ./-]#|#[ ./-]\d", context):
            characters[start:end] = "#" * (end - start)
    return "".join(characters)


def _merge_spans(spans: list[Span]) -> list[Span]:
    """Merge overlapping spans. The result has the kind of the one that is first in `spans`."""
    merged: list[tuple[int, int, int]] = []
    for start, end, index in sorted((start, end, index) for index, (start, end, _) in enumerate(spans)):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1]), min(index, merged[-1][2])
        else:
            merged.append((start, end, index))
    return [(start, end, spans[index][2]) for start, end, index in merged]
