"""Rows for the two taggers."""

import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from scripts.training_data.sources import Row, Splits, read_corpus, read_synthetic_rows

SPAN_CODES = {
    "S": "Symptom",
    "E": "Emotion",
    "T": "Trigger",
    "P": "Person",
    "C": "Coping_Mechanism",
    "L": "Life_Event",
    "B": "Behavior",
}
NAME_CODES = {"N": "person", "L": "place", "O": "organisation"}


def iter_annotated_rows(name: str, codes: dict[str, str]) -> Iterator[Row]:
    """Yield rows parsed from inline annotations such as `I had no {nightmares|S|d}`."""
    for language, line in read_synthetic_rows(name):
        text, spans = "", []
        for plain, annotation in re.findall(r"([^{]*)(?:\{([^}]*)\})?", line):
            text += plain
            if annotation:
                words, code, *status = annotation.split("|")
                span = {"start": len(text), "end": len(text) + len(words), "label": codes[code]}
                spans.append(span | {"status": {"d": "denied", "o": "other", "": "present"}["".join(status)]})
                text += words
        yield {"text": text, "lang": language, "spans": spans}


def transform_row(
    row: Row, transform_gap: Callable[[str], str], transform_span: Callable[[str, str], str]
) -> Row:
    """Transform the text and update the span offsets. `transform_span` receives a span's text and label."""
    text, spans, previous_end = "", [], 0
    for span in sorted(row["spans"], key=lambda span: span["start"]):
        text += transform_gap(row["text"][previous_end : span["start"]])
        words, previous_end = (
            transform_span(row["text"][span["start"] : span["end"]], span["label"]),
            span["end"],
        )
        spans.append(span | {"start": len(text), "end": len(text) + len(words)})
        text += words
    text += transform_gap(row["text"][previous_end:])
    return row | {"text": text if text.strip() else row["text"], "spans": spans}


def strip_row_punctuation(row: Row) -> Row:
    return transform_row(
        row, lambda text: re.sub(r'[.,!?;:"]', "", text.lower()), lambda words, _: words.lower()
    )


def augment_with_name_swaps(rows: list[Row], name_source_rows: list[Row], copy_count: int) -> list[Row]:
    """Add copies of `rows` with random person names, so that the model learns context, not specific names."""
    person_names = [
        row["text"][s["start"] : s["end"]]
        for row in name_source_rows
        for s in row["spans"]
        if s["label"] == "person"
    ]
    pool = sorted(
        {
            word
            for name in person_names
            for word in name.split()
            if word.isalpha() and word.istitle() and word[2:]
        }
    )
    rng = random.Random(0)

    def swap_name(words: str, label: str) -> str:
        return " ".join(rng.sample(pool, len(words.split()))) if label == "person" else words

    return rows + [transform_row(row, str, swap_name) for row in rows * copy_count if row["spans"]]


def augment_with_unpunctuated(rows: list[Row], fraction: float) -> list[Row]:
    rng = random.Random(0)
    return rows + [strip_row_punctuation(row) for row in rows if rng.random() < fraction]


def build_entity_splits(corpora: Path) -> Splits:
    train, dev = (read_corpus(corpora / f"entities/{split}.jsonl.gz") for split in ("train", "dev"))
    return {
        "train": augment_with_unpunctuated(
            train + list(iter_annotated_rows("entities.tsv", SPAN_CODES)), 0.12
        ),
        "dev": dev,
        "dev-unpunctuated": [strip_row_punctuation(row) for row in dev],
    }


def select_turns_without_names(corpora: Path) -> list[Row]:
    """Return turns with no capitalized name. A German turn is filtered by its English original."""
    dialogues = {dialogue["id"]: dialogue for dialogue in read_corpus(corpora / "dialogues/train.jsonl.gz")}
    rows: dict[str, dict[str, Row]] = {"en": {}, "de": {}}
    for name, dialogue in dialogues.items():
        if dialogue["source"] in ("annomi", "annomi_de", "primock57"):
            for turn, english in zip(
                dialogue["turns"], dialogues[name.removesuffix("-de")]["turns"], strict=True
            ):
                if len(turn["text"]) < 160 and not re.search(r"[^.?!] [A-Z][a-z]|\[", english["text"]):
                    rows[dialogue["lang"]][turn["text"]] = {
                        "text": turn["text"],
                        "lang": dialogue["lang"],
                        "spans": [],
                    }
    return [
        row
        for language_rows in rows.values()
        for row in random.Random(0).sample(list(language_rows.values()), min(len(language_rows), 1300))
    ]


def build_name_splits(corpora: Path) -> Splits:
    labels = {"person": "person", "PER": "person", "location": "place", "LOC": "place"}
    labels |= {"corporation": "organisation", "ORG": "organisation"}
    rng = random.Random(0)
    splits: Splits = {"train": [], "dev": []}
    for name in ("wnut17", "germeval2014"):
        for row in read_corpus(corpora / f"extra/{name}.jsonl.gz"):
            spans = [
                span | {"label": labels[span["label"]]} for span in row["spans"] if span["label"] in labels
            ]
            has_person = any(span["label"] == "person" for span in spans)
            fraction = (0.9 if has_person else 0.4 if spans else 0.08) if row["split"] == "train" else 0.15
            if row["split"] in splits and rng.random() < fraction:
                splits[row["split"]].append(row | {"spans": spans})
    synthetic_rows = augment_with_name_swaps(
        list(iter_annotated_rows("names.tsv", NAME_CODES)), splits["train"], copy_count=6
    )
    splits["train"] = augment_with_unpunctuated(splits["train"], 0.15) + augment_with_unpunctuated(
        synthetic_rows, 0.25
    )
    splits["train"] += augment_with_unpunctuated(select_turns_without_names(corpora), 0.2)
    return splits | {"eval": list(iter_annotated_rows("names-eval.tsv", NAME_CODES))}
