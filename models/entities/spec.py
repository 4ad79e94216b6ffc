"""The specification that all span-tagging tasks share."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from models.entities.rows import TaggedText
from models.entities.tagger import Tagger
from models.text.runtime import LoadedModel
from models.text.task_spec import ProgressCallback, TaskSpec, map_batches

if TYPE_CHECKING:
    from torch import nn

    from models.text.training_task import TrainingTask


class TaggingSpec(TaskSpec):
    row_type = TaggedText

    def create_head(self, width: int, labels: tuple[str, ...]) -> "nn.Module":
        from models.entities.head import TaggingHead

        return TaggingHead(width, labels)

    def get_training_task_class(self) -> Callable[..., "TrainingTask"]:
        from models.entities.training_task import TaggingTrainingTask

        return TaggingTrainingTask

    def create_predictor(self, model: LoadedModel) -> Tagger:
        return Tagger(model)

    def predict(self, predictor: Any, texts: Sequence[str]) -> list[Any]:
        return list(predictor.tag(texts))

    def evaluate(
        self, predictor: Any, rows: Sequence[TaggedText], on_progress: ProgressCallback
    ) -> dict[str, float]:
        from models.entities.metrics import compute_tagging_metrics

        return compute_tagging_metrics(
            rows, map_batches(predictor.tag, [row.text for row in rows], on_progress)
        )
