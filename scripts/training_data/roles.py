"""Dialogues for the role model and the talk type classifier."""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from models.text.sentences import split_sentences
from models.text.training_task import strip_punctuation
from scripts.training_data.sources import Row, Splits, read_corpus, read_synthetic_rows

BEHAVIOR_CODES = {"Q": "question", "R": "reflection", "I": "therapist_input", "O": "other"}


def iter_synthetic_dialogues() -> Iterator[Row]:
    for (_, language), rows in groupby(read_synthetic_rows("dialogues.tsv"), lambda row: row[:2]):
        turns = [
            {
                "text": text,
                "role": "patient" if code == "P" else "therapist",
                "behaviour": BEHAVIOR_CODES.get(code),
            }
            for _, _, code, text in rows
        ]
        yield {"lang": language, "turns": turns}


def build_role_splits(corpora: Path) -> Splits:
    """Return spoken dialogues: written counseling is excluded, medical interviews are subsampled."""
    max_words_by_source = {
        "annomi": 10**6,
        "annomi_de": 10**6,
        "primock57": 25_000,
        "mts_dialog": 15_000,
        "germediq": 4_000,
    }
    splits: Splits = {"train": list(iter_synthetic_dialogues()), "dev": []}
    for split, split_rows in splits.items():
        dialogues, word_counts = read_corpus(corpora / f"dialogues/{split}.jsonl.gz"), Counter[str]()
        for dialogue in random.Random(0).sample(dialogues, len(dialogues)):
            source = dialogue["source"]
            if word_counts[source] < max_words_by_source.get(source, 0) and (
                split == "train" or "annomi" in source
            ):
                turns = [t | {"behaviour": t.get("main_therapist_behaviour")} for t in dialogue["turns"]]
                split_rows.append(
                    {"lang": dialogue["lang"], "turns": [t for t in turns if t["text"].strip()]}
                )
                word_counts[source] += sum(len(turn["text"].split()) for turn in turns)
    return splits | {"dev-unpunctuated": list(map(strip_dialogue_punctuation, splits["dev"]))}


def build_talk_type_splits(corpora: Path) -> Splits:
    return {
        split: [
            {
                "lang": dialogue["lang"],
                "turns": [
                    turn | {"talk_type": turn.get("client_talk_type")}
                    for turn in dialogue["turns"]
                    if turn["text"].strip()
                ],
            }
            for dialogue in read_corpus(corpora / f"dialogues/{split}.jsonl.gz")
            if any(turn.get("client_talk_type") for turn in dialogue["turns"])
        ]
        for split in ("train", "dev")
    }


def strip_dialogue_punctuation(dialogue: Row) -> Row:
    """Return `dialogue` unpunctuated, with one turn per sentence to preserve sentence boundaries."""
    turns = [
        {"text": strip_punctuation(sentence), "role": turn["role"]}
        for turn in dialogue["turns"]
        for sentence in split_sentences(turn["text"])
    ]
    return dialogue | {"turns": turns}
