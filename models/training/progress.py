"""Progress reports of a training run. Imports no model library, since the app receives them."""

from collections.abc import Callable
from typing import NamedTuple


class TrainingProgress(NamedTuple):
    stage: str
    fraction: float
    is_persistent: bool = False  # a score or notice that must stay visible after the next report


TrainingProgressCallback = Callable[[TrainingProgress], None]
