"""The interface through which loading, training and evaluation use a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from models.text.rows import DatasetSplits
from models.text.runtime import LoadedModel

if TYPE_CHECKING:
    from torch import nn

    from models.text.training_task import TrainingTask

EVALUATION_BATCH_SIZE = 64

ProgressCallback = Callable[[float], None]  # receives the fraction completed


@dataclass(frozen=True)
class Schedule:
    frozen_epochs: int
    unfrozen_epochs: int
    head_learning_rate: float = 1e-3
    tower_learning_rate: float = 5e-4
    seed: int = 0


@dataclass(frozen=True)
class TaskSpec(ABC):
    """Subclasses import torch and scikit-learn inside their methods: CPU inference loads neither."""

    row_type: ClassVar[type[Any]]
    initial_task: ClassVar[str | None] = None  # another task whose weights can start the training
    labels: tuple[str, ...]
    schedule: Schedule  # the default

    @abstractmethod
    def create_head(self, width: int, labels: tuple[str, ...]) -> "nn.Module":
        """Return the head. Its `context` submodule, if it has one, becomes `LoadedModel.run_context`."""

    @abstractmethod
    def get_training_task_class(self) -> Callable[..., "TrainingTask"]: ...

    @abstractmethod
    def create_predictor(self, model: LoadedModel) -> Any:
        """Return the object that callers use for inference."""

    @abstractmethod
    def predict(self, predictor: Any, texts: Sequence[str]) -> list[Any]:
        """Return one prediction for each of `texts`. `reader` may have any checkpoint layout."""

    @abstractmethod
    def evaluate(
        self, predictor: Any, rows: Sequence[Any], on_progress: ProgressCallback
    ) -> dict[str, float]:
        """Return the metrics of `reader` on `rows`."""

    def validate_rows(self, rows: DatasetSplits) -> None:  # noqa: B027 (an optional hook)
        """Raise ModelError if the task cannot be trained on `rows`."""

    def prepare_rows(self, rows: DatasetSplits) -> DatasetSplits:
        """Return the rows that the training task receives."""
        return rows


def map_batches(
    function: Callable[[Sequence[Any]], list[Any]],
    items: Sequence[Any],
    on_progress: ProgressCallback,
    batch_size: int = EVALUATION_BATCH_SIZE,
) -> list[Any]:
    """Apply `function` to each batch of `items` and concatenate the results."""
    results = []
    for start in range(0, len(items), batch_size):
        results += function(items[start : start + batch_size])
        on_progress(min((start + batch_size) / len(items), 1.0))
    return results
