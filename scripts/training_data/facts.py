"""Rows for the medication and score tagger."""

import random
import re
from collections.abc import Iterator
from pathlib import Path

from models.entities.lexicons import get_generic_name
from scripts.training_data.sources import Row, Splits, read_corpus, read_synthetic_rows
from scripts.training_data.spans import iter_annotated_rows, transform_row

FACT_CODES = {"M": "medication", "D": "dose", "I": "instrument", "S": "score"}
DEV_FACT_ROWS = 160
NEGATIVE_FACT_ROWS = 700
SPOKEN_NEGATIVE_ROWS = 500
MAX_SPOKEN_NEGATIVE_WORDS = 45
# A false start or a capitalized word inside a sentence: the tagger mistakes these for unknown drugs.
UNUSUAL_WORD = re.compile(r"\w-[ -]|[a-z] [A-Z][a-z]")
POSSIBLE_FACT = re.compile(r"[A-Z]{3}|score|questionnaire|gram|\bmg\b|dos[ei]|punkte|fragebogen")


def has_possible_fact(text: str) -> bool:
    words = re.findall(r"\w+", text)
    return bool(POSSIBLE_FACT.search(text)) or any(get_generic_name(word, None) for word in words)


def read_spoken_negatives(corpora: Path) -> Iterator[Row]:
    """Yield disfluent turns without a fact, from the conversations that the sentence selector trains on."""
    dialogue_ids = {dialogue_id for dialogue_id, _ in read_synthetic_rows("salience-annomi.tsv")}
    for dialogue in read_corpus(corpora / "dialogues/train.jsonl.gz"):
        if dialogue["id"].removesuffix("-de") in dialogue_ids:
            for text in (turn["text"] for turn in dialogue["turns"]):
                is_short = len(text.split()) <= MAX_SPOKEN_NEGATIVE_WORDS
                if is_short and UNUSUAL_WORD.search(text) and not has_possible_fact(text):
                    yield {"text": text, "lang": dialogue["lang"], "spans": []}


def build_fact_splits(corpora: Path) -> Splits:
    """Each medication row occurs again with other drugs, so that the tagger learns the context."""
    rows = list(iter_annotated_rows("facts.tsv", FACT_CODES))
    dev_start = len(rows) - DEV_FACT_ROWS  # neighboring rows share sentence frames across languages
    drug_names = {
        language: [
            name
            for row in read_synthetic_rows("drugs.tsv")
            for name in (row[column], *row[2].split(",")[:1])
            if name
        ]
        for column, language in enumerate(("en", "de"))
    }
    rng = random.Random(0)

    def replace_drugs(row: Row) -> Row:
        names = drug_names[row["lang"]]
        return transform_row(
            row, str, lambda text, label: rng.choice(names) if label == "medication" else text
        )

    train = rows[:dev_start]
    train += [replace_drugs(row) for row in train if any(s["label"] == "medication" for s in row["spans"])]
    negatives = [
        {"text": text, "lang": language, "spans": []}
        for _, language, _, text in read_synthetic_rows("salience.tsv")
        if not has_possible_fact(text)
    ]
    train += rng.sample(negatives, NEGATIVE_FACT_ROWS)
    train += rng.sample(list(read_spoken_negatives(corpora)), SPOKEN_NEGATIVE_ROWS)
    return {"train": train, "dev": rows[dev_start:]}
