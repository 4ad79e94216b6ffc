"""Rows for the risk model."""

import random
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from models.loading import create_predictor
from models.risk.labels import NONE
from models.text.runtime import Runtime
from models.text.segments import Segment
from models.text.weights import load_built_in_weights
from scripts.training_data.risk_background import (
    read_corpus_background,
    read_session_background,
    read_symptom_background,
)
from scripts.training_data.sources import ROLES, Row, Splits, read_synthetic_rows

TOPIC_CODES = {"s": "suicide", "h": "self_harm", "o": "harm_to_others", "a": "abuse"}
CLASS_CODES = {"": "related", "+": "disclosed", "-": "denied", "?": "unclear"}
RISK_TURN = re.compile(r"([TP])(?:\[(.*?)\])?: (.*)")
HARD_BACKGROUND_EXCERPTS = 1200
MAX_HARD_BACKGROUND_WORDS = 90


def split_rows(rows: Iterable[Row], dev_period: int = 10) -> Splits:
    """Assign each row by its checksum, so that a row keeps its split when others are added."""
    splits: Splits = {"train": [], "dev": []}
    for row in rows:
        splits["train" if zlib.crc32(repr(row).encode()) % dev_period else "dev"].append(row)
    return splits


def read_risk_exchanges(filename: str = "risk.tsv") -> Iterator[Row]:
    for language, kind, *fields in read_synthetic_rows(filename):
        turns = []
        for field in fields:
            match = RISK_TURN.fullmatch(field)
            assert match, field
            tags = [tag.strip() for tag in match[2].split(",")] if match[2] else []
            risk = {TOPIC_CODES[tag[0]]: CLASS_CODES[tag[1:]] for tag in tags}
            turns.append({"role": ROLES[match[1]], "text": match[3], "risk": risk})
        yield {"lang": language, "turns": turns} | ({"background": True} if kind == "background" else {})


def pair_questions_with_answers() -> Iterator[Row]:
    """Yield each yes/no question with both answers. After an inverted question, "no" is the disclosure."""
    answers = defaultdict(list)
    for language, meaning, text in read_synthetic_rows("risk-answers.tsv"):
        answers[language, meaning].append(text)
    rng = random.Random(0)
    for language, topic_code, polarity, question in read_synthetic_rows("risk-questions.tsv"):
        topics = [TOPIC_CODES[topic_code]] if topic_code in TOPIC_CODES else []
        for meaning in ("yes", "no"):
            status = "disclosed" if (meaning == "yes") == (polarity == "+") else "denied"
            answer = rng.choice(answers[language, meaning])
            turns = [
                {"role": "therapist", "text": question, "risk": dict.fromkeys(topics, "related")},
                {"role": "patient", "text": answer, "risk": dict.fromkeys(topics, status)},
            ]
            yield {"lang": language, "turns": turns}


def build_risk_screen_splits(corpora: Path) -> Splits:
    splits = split_rows(
        [*read_risk_exchanges(), *read_corpus_background(corpora), *read_symptom_background()]
    )
    splits["train"] += [*pair_questions_with_answers(), *read_session_background(held_out=False)]
    splits["dev"] += read_session_background(held_out=True)
    return splits


def build_risk_splits(corpora: Path) -> Splits:
    """Keep only the background that the built-in screen scores highest, since the verifier reads no other."""
    screen = create_predictor(load_built_in_weights("risk-screen"), Runtime())
    splits = build_risk_screen_splits(corpora)

    def compute_irrelevance(row: Row) -> float:
        segments = [Segment.from_text(turn["text"], turn["role"]) for turn in row["turns"]]
        return float(screen.predict_probabilities(segments)[..., NONE].min())

    for split, rows in splits.items():
        background = [
            row
            for row in rows
            if "background" in row
            and sum(len(turn["text"].split()) for turn in row["turns"]) <= MAX_HARD_BACKGROUND_WORDS
        ]
        background.sort(key=compute_irrelevance)
        count = HARD_BACKGROUND_EXCERPTS if split == "train" else HARD_BACKGROUND_EXCERPTS // 9
        splits[split] = [row for row in rows if "background" not in row] + background[:count]
    return splits
