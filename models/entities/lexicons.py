"""Normalizes the drug and questionnaire names that the facts tagger found."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rapidfuzz import fuzz, process

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
MIN_DRUG_SIMILARITY = 70  # percent; speech recognition garbles drug names badly
MIN_INSTRUMENT_SIMILARITY = 90
_INSTRUMENT_SUFFIX = re.compile(r"(questionnaire|fragebogen|score|wert|total|test|scale|skala)$")


class Instrument(NamedTuple):
    name: str
    max_score: int | None


def get_generic_name(text: str, language: str | None) -> str | None:
    """Return the generic name of the drug or brand `text`, or None if it is not listed."""
    return _load_drugs(language == "de").get(_compact(text))


def suggest_drug(text: str, language: str | None) -> str | None:
    """Return the generic name of the listed drug or brand that is most similar to `text`."""
    drugs = _load_drugs(language == "de")
    match = process.extractOne(
        _compact(text), list(drugs), scorer=fuzz.ratio, score_cutoff=MIN_DRUG_SIMILARITY
    )
    return drugs[match[0]] if match else None


def identify_instrument(text: str) -> Instrument:
    """Return the questionnaire named by `text`, whose numbers are digits. An unlisted name is kept."""
    instruments = _load_instruments()
    key = _compact(text)
    match = process.extractOne(
        key, list(instruments), scorer=fuzz.ratio, score_cutoff=MIN_INSTRUMENT_SIMILARITY
    )
    return instruments.get(match[0] if match else _INSTRUMENT_SUFFIX.sub("", key), Instrument(text, None))


def list_instruments() -> list[Instrument]:
    return list(dict.fromkeys(_load_instruments().values()))


@cache
def _load_drugs(is_german: bool) -> dict[str, str]:
    return {
        _compact(name): german if is_german else english
        for english, german, brands in _read_rows("drugs.tsv")
        for name in filter(None, (*brands.split(","), english, german))
    }


@cache
def _load_instruments() -> dict[str, Instrument]:
    return {
        _compact(alias): Instrument(name, int(max_score))
        for name, max_score, aliases in _read_rows("instruments.tsv")
        for alias in filter(None, (name, *aliases.split(",")))
    }


def _read_rows(name: str) -> list[list[str]]:
    return [line.split("\t") for line in (DATA_DIRECTORY / name).read_text("utf-8").splitlines()]


def _compact(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
