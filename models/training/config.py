"""Training configuration and data splits. Imports no torch, so that input is validated first."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from models.errors import ModelError
from models.tasks import TASK_SPECS
from models.text.rows import DatasetSplits, read_rows
from models.text.weights import DEFAULT_ENCODER, Task

DEV_FRACTION = 0.1


class TrainingConfig(Struct, frozen=True, kw_only=True):
    """A field that is None takes the default for the task and the base model."""

    task: Task
    base: str = DEFAULT_ENCODER  # an entry of the model store, or a directory
    full: bool = False
    shared_layers: int | None = None
    rank: int | None = None
    frozen_epochs: int | None = None
    epochs: int | None = None
    head_rate: float | None = None
    rate: float | None = None
    reversal: float | None = None
    seed: int = 0


class QloraConfig(Struct, frozen=True, kw_only=True):
    """Defaults follow the published model card, except `batch` and `context`, which it does not state."""

    base: str
    epochs: int = 2
    rate: float = 3e-5
    batch: int = 8
    context: int = 8
    most_tokens: int = 2048
    sample: int | None = None
    seed: int = 0


def read_row_files(task: Task, files: Sequence[Path]) -> list[Any]:
    spec = TASK_SPECS[task]
    return [row for file in files for row in read_rows(file, spec.row_type, spec.labels)]


def load_dataset_splits(task: Task, files: Sequence[Path], dev_file: Path | None, seed: int) -> DatasetSplits:
    rows = read_row_files(task, files)
    rows, dev_rows = (rows, read_row_files(task, [dev_file])) if dev_file else split_dev_rows(rows, seed)
    if not rows:
        raise ModelError(
            "{name} holds one row. Write more, or give a second file with --dev.", name=files[0].name
        )
    TASK_SPECS[task].validate_rows((rows, dev_rows))
    return rows, dev_rows


def split_dev_rows(rows: list[Any], seed: int) -> DatasetSplits:
    """Split `rows` into training and dev rows. Duplicates of a row stay in the same split."""
    distinct = list({repr(row): row for row in rows}.values())  # not every row type is hashable
    dev_rows = random.Random(seed).sample(distinct, max(round(DEV_FRACTION * len(distinct)), 1))
    held_out = set(map(repr, dev_rows))
    return [row for row in rows if repr(row) not in held_out], dev_rows
