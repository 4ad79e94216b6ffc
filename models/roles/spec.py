"""The specification of the roles task."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from models.roles.predictor import RolePredictor
from models.roles.rows import Dialogue
from models.text.rows import DatasetSplits
from models.text.runtime import LoadedModel
from models.text.task_spec import ProgressCallback, TaskSpec, map_batches

if TYPE_CHECKING:
    from torch import nn

    from models.text.training_task import TrainingTask


class RoleSpec(TaskSpec):
    row_type = Dialogue

    def create_head(self, width: int, labels: tuple[str, ...]) -> "nn.Module":
        from models.roles.head import RoleHead

        return RoleHead(width, labels)

    def get_training_task_class(self) -> Callable[..., "TrainingTask"]:
        from models.roles.training_task import RoleTrainingTask

        return RoleTrainingTask

    def create_predictor(self, model: LoadedModel) -> RolePredictor:
        return RolePredictor(model)

    def predict(self, predictor: Any, texts: Sequence[str]) -> list[Any]:
        return list(predictor.predict_patient_probabilities(texts))

    def evaluate(
        self, predictor: Any, rows: Sequence[Dialogue], on_progress: ProgressCallback
    ) -> dict[str, float]:
        from models.roles.metrics import compute_behavior_metrics, compute_role_metrics, predict_roles

        predictions = map_batches(
            lambda batch: predict_roles(batch, predictor.predict_patient_probabilities),
            rows,
            on_progress,
            batch_size=1,
        )
        has_behavior = isinstance(predictor, RolePredictor) and predictor.predicts_behavior
        return compute_role_metrics(predictions) | (
            compute_behavior_metrics(rows, predictor) if has_behavior else {}
        )

    def prepare_rows(self, rows: DatasetSplits) -> DatasetSplits:
        """Drop the dev behavior labels if no training row has one.

        The metadata then has no behavior metrics, which marks that output as untrained.
        """
        train_rows, dev_rows = rows
        if any(turn.behaviour for row in train_rows for turn in row.turns):
            return rows
        return train_rows, [
            replace(row, turns=tuple(replace(turn, behaviour=None) for turn in row.turns)) for row in dev_rows
        ]
