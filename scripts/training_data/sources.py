"""Reads the corpora, and the model-written rows in models/data."""

import gzip
import json
from pathlib import Path
from typing import Any

Row = dict[str, Any]
Splits = dict[str, list[Row]]

ROLES = {"T": "therapist", "P": "patient"}
SYNTHETIC_DATA_DIRECTORY = Path(__file__).parents[2] / "models" / "data"


def read_corpus(path: Path) -> list[Row]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def read_synthetic_rows(name: str) -> list[list[str]]:
    return [line.split("\t") for line in (SYNTHETIC_DATA_DIRECTORY / name).read_text("utf-8").splitlines()]
