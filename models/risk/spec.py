"""The specifications of the risk model's two passes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from models.risk.metrics import compute_risk_metrics, predict_excerpts
from models.risk.rows import RiskExcerpt
from models.risk.screen import RiskScreen
from models.risk.verifier import RiskVerifier
from models.text.runtime import LoadedModel
from models.text.segments import Segment
from models.text.task_spec import ProgressCallback, TaskSpec, map_batches

if TYPE_CHECKING:
    from torch import nn

    from models.text.training_task import TrainingTask


class RiskScreenSpec(TaskSpec):
    row_type = RiskExcerpt

    def create_head(self, width: int, labels: tuple[str, ...]) -> "nn.Module":
        from models.risk.head import RiskHead

        return RiskHead(width, labels)

    def get_training_task_class(self) -> Callable[..., "TrainingTask"]:
        from models.risk.training_task import RiskScreenTrainingTask

        return RiskScreenTrainingTask

    def create_predictor(self, model: LoadedModel) -> RiskScreen:
        return RiskScreen(model)

    def predict(self, predictor: Any, texts: Sequence[str]) -> list[Any]:
        return list(predictor.predict_probabilities([Segment.from_text(text, "patient") for text in texts]))

    def evaluate(
        self, predictor: Any, rows: Sequence[RiskExcerpt], on_progress: ProgressCallback
    ) -> dict[str, float]:
        return compute_risk_metrics(
            rows, map_batches(partial(predict_excerpts, predictor), rows, on_progress)
        )


class RiskVerifierSpec(RiskScreenSpec):
    initial_task = "risk-screen"

    def get_training_task_class(self) -> Callable[..., "TrainingTask"]:
        from models.risk.training_task import RiskVerifierTrainingTask

        return RiskVerifierTrainingTask

    def create_predictor(self, model: LoadedModel) -> RiskVerifier:
        return RiskVerifier(model)
