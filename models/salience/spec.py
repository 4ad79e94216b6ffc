"""The specification of the salience task."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from models.salience.rows import AnnotatedSession
from models.salience.selector import SentenceSelector
from models.text.runtime import LoadedModel
from models.text.segments import Segment
from models.text.task_spec import ProgressCallback, TaskSpec, map_batches

if TYPE_CHECKING:
    from torch import nn

    from models.text.training_task import TrainingTask


class SalienceSpec(TaskSpec):
    row_type = AnnotatedSession

    def create_head(self, width: int, labels: tuple[str, ...]) -> "nn.Module":
        from models.text.segment_head import SegmentHead

        return SegmentHead(width, 1 + len(labels))  # the importance, then the categories

    def get_training_task_class(self) -> Callable[..., "TrainingTask"]:
        from models.salience.training_task import SalienceTrainingTask

        return SalienceTrainingTask

    def create_predictor(self, model: LoadedModel) -> SentenceSelector:
        return SentenceSelector(model)

    def predict(self, predictor: Any, texts: Sequence[str]) -> list[Any]:
        return list(predictor.score([Segment.from_text(text, "patient") for text in texts]))

    def evaluate(
        self, predictor: Any, rows: Sequence[AnnotatedSession], on_progress: ProgressCallback
    ) -> dict[str, float]:
        from models.salience.metrics import compute_salience_metrics, score_sessions

        return compute_salience_metrics(
            rows, map_batches(lambda batch: score_sessions(predictor, batch), rows, on_progress)
        )
