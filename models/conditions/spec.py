"""The specification of the conditions task."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from models.conditions.classifier import ConditionClassifier
from models.conditions.rows import Passage
from models.errors import ModelError
from models.text.rows import DatasetSplits
from models.text.runtime import LoadedModel
from models.text.task_spec import ProgressCallback, TaskSpec, map_batches

if TYPE_CHECKING:
    from torch import nn

    from models.text.training_task import TrainingTask


class ConditionSpec(TaskSpec):
    row_type = Passage

    def create_head(self, width: int, labels: tuple[str, ...]) -> "nn.Module":
        from models.conditions.head import ConditionHead

        return ConditionHead(width, labels)

    def get_training_task_class(self) -> Callable[..., "TrainingTask"]:
        from models.conditions.training_task import ConditionTrainingTask

        return ConditionTrainingTask

    def create_predictor(self, model: LoadedModel) -> ConditionClassifier:
        return ConditionClassifier(model)

    def predict(self, predictor: Any, texts: Sequence[str]) -> list[Any]:
        return list(predictor.classify(texts))

    def evaluate(
        self, predictor: Any, rows: Sequence[Passage], on_progress: ProgressCallback
    ) -> dict[str, float]:
        from models.conditions.metrics import compute_condition_metrics

        return compute_condition_metrics(
            rows, map_batches(predictor.classify, [row.text for row in rows], on_progress)
        )

    def validate_rows(self, rows: DatasetSplits) -> None:
        if not all(any(row.label for row in part) for part in rows):
            raise ModelError(
                "The training rows and the dev rows each need labelled passages. Label more of them."
            )
