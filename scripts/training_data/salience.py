"""Rows for the sentence selector: invented sessions, labeled AnnoMI conversations, and proposals."""

import random
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from models.text.sentences import iter_sentence_spans
from scripts.training_data.clinical import split_rows
from scripts.training_data.sources import ROLES, Row, Splits, read_corpus, read_synthetic_rows

CATEGORY_CODES = {
    "c": "complaint",
    "h": "history",
    "g": "goal",
    "i": "intervention",
    "r": "response",
    "a": "agreement",
    "n": "appointment",
}
PROPOSAL_REPEAT_COUNT = 2
PROPOSALS_PER_SESSION = 4


def create_sentence(role: str, text: str, label: str = "") -> Row:
    """`label` is a category code and an importance, such as "c2", or empty."""
    return {
        "role": role,
        "text": text,
        "category": CATEGORY_CODES.get(label[:1]),
        "importance": int(label[1:] or 0),
    }


def read_invented_sessions() -> Iterator[Row]:
    for (_, language), rows in groupby(read_synthetic_rows("salience.tsv"), lambda row: row[:2]):
        sentences = [create_sentence(ROLES[code[0]], text, code[1:]) for _, _, code, text in rows]
        yield {"lang": language, "sentences": sentences}


def read_labeled_dialogues(path: Path) -> Iterator[Row]:
    """Yield the dialogues in `path` that salience-annomi.tsv labels, and their translations.

    A label is "turn index:character offset:code". A translation has the turns of its original.
    """
    dialogues = {dialogue["id"]: dialogue for dialogue in read_corpus(path)}
    for dialogue_id, fields in read_synthetic_rows("salience-annomi.tsv"):
        labels = defaultdict(list)
        for turn_index, offset, code in (field.split(":") for field in fields.split()):
            labels[int(turn_index)].append((int(offset), code))
        for dialogue in filter(None, map(dialogues.get, (dialogue_id, f"{dialogue_id}-de"))):
            turn_pairs = zip(dialogues[dialogue_id]["turns"], dialogue["turns"], strict=True)
            sentences = [
                sentence
                for index, (original, turn) in enumerate(turn_pairs)
                for sentence in label_turn(turn, dialogue["lang"], original["text"], labels[index])
            ]
            yield {"lang": dialogue["lang"], "sentences": sentences}


def label_turn(turn: Row, language: str, original_text: str, labels: list[tuple[int, str]]) -> Iterator[Row]:
    """Align sentences by index, or by relative midpoint if `original_text` has another sentence count."""
    text = turn["text"]
    spans = list(iter_sentence_spans(text, language))
    original_spans = list(iter_sentence_spans(original_text, "en"))
    codes = {}
    for offset, code in sorted(labels, key=lambda label: label[1][1]):  # the higher importance prevails
        index = sum(end <= offset for _, end in original_spans)
        if len(spans) != len(original_spans):
            midpoint = sum(original_spans[index]) / 2 * len(text) / len(original_text)
            index = sum(end <= midpoint for _, end in spans[:-1])
        codes[index] = code
    for index, (start, end) in enumerate(spans):
        yield create_sentence(turn["role"], text[start:end], codes.get(index, ""))


def pair_proposals_with_replies(sessions: list[Row]) -> Iterator[Row]:
    """Yield each proposal accepted and declined, between unlabeled sentences of `sessions`."""
    texts = defaultdict(list)
    for language, kind, text in read_synthetic_rows("salience-proposals.tsv"):
        texts[language, kind].append(text)
    for session in sessions:
        for sentence in session["sentences"]:
            if not sentence["category"]:
                texts[session["lang"], sentence["role"]].append(sentence["text"])
    labels = {
        ("agreement", "accept"): "a2",
        ("agreement", "decline"): "i1",
        ("appointment", "accept"): "n2",
        ("appointment", "decline"): "",
    }
    rng = random.Random(0)
    for language in ("en", "de"):
        exchanges = [
            [
                create_sentence("therapist", proposal, label),
                create_sentence("patient", rng.choice(texts[language, reply])),
                *(create_sentence(role, rng.choice(texts[language, role])) for role in ROLES.values()),
            ]
            for (kind, reply), label in labels.items()
            for proposal in texts[language, kind] * PROPOSAL_REPEAT_COUNT
        ]
        rng.shuffle(exchanges)
        for start in range(0, len(exchanges), PROPOSALS_PER_SESSION):
            group = exchanges[start : start + PROPOSALS_PER_SESSION]
            yield {"lang": language, "sentences": [sentence for exchange in group for sentence in exchange]}


def build_salience_splits(corpora: Path) -> Splits:
    splits = split_rows(read_invented_sessions(), dev_period=8)
    splits["train"] += list(pair_proposals_with_replies(splits["train"]))
    for split, rows in splits.items():
        rows += read_labeled_dialogues(corpora / f"dialogues/{split}.jsonl.gz")
    return splits
