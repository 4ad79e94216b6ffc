"""The concepts, each with a name and example wordings in English and German."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

CATALOG_PATH = Path(__file__).parents[1] / "data" / "concepts.tsv"
CLUSTER_ID_PREFIX = "~"  # followed by a wording: the id of mentions that fit no concept of the catalog
INTERCHANGEABLE_LABELS = {"Symptom": "Emotion", "Emotion": "Symptom"}  # "anxiety" is tagged as either

_DETERMINER = re.compile(r"^(my|our|the|(mein|unser)(e[mnrs]?)?|de[mnrs]|die|das) ")


class Concept(NamedTuple):
    id: str
    label: str
    english_name: str
    german_name: str
    wordings: tuple[str, ...]

    def get_name(self, language: str | None) -> str:
        return self.german_name if language == "de" else self.english_name


@cache
def load_catalog() -> dict[str, Concept]:
    rows = (line.split("\t") for line in CATALOG_PATH.read_text("utf-8").splitlines())
    return {
        concept_id: Concept(concept_id, label, english, german, tuple("; ".join(wordings).split("; ")))
        for concept_id, label, english, german, *wordings in rows
    }


def normalize_wording(text: str) -> str:
    """Return `text` case-folded, without a leading definite article or first-person possessive."""
    return _DETERMINER.sub("", " ".join(text.casefold().replace("’", "'").split()))


def find_exact_concept(label: str, text: str) -> str | None:
    """Return the id of the concept of `label` that lists `text` as its name or as a wording."""
    wording = normalize_wording(text)
    return _index_wordings(label).get(wording) or _index_wordings(INTERCHANGEABLE_LABELS.get(label)).get(
        wording
    )


@cache
def _index_wordings(label: str | None) -> dict[str, str]:
    return {
        normalize_wording(wording): concept.id
        for concept in load_catalog().values()
        if concept.label == label
        for wording in (concept.english_name, concept.german_name, *concept.wordings)
    }
