"""The specification of the talk type task."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from models.talk_type.classifier import TalkTypeClassifier
from models.talk_type.rows import TalkTypeDialogue
from models.text.runtime import LoadedModel
from models.text.segments import Segment
from models.text.task_spec import ProgressCallback, TaskSpec, map_batches

if TYPE_CHECKING:
    from torch import nn

    from models.text.training_task import TrainingTask


class TalkTypeSpec(TaskSpec):
    row_type = TalkTypeDialogue

    def create_head(self, width: int, labels: tuple[str, ...]) -> "nn.Module":
        from models.text.segment_head import SegmentHead

        return SegmentHead(width, len(labels))

    def get_training_task_class(self) -> Callable[..., "TrainingTask"]:
        from models.talk_type.training_task import TalkTypeTrainingTask

        return TalkTypeTrainingTask

    def create_predictor(self, model: LoadedModel) -> TalkTypeClassifier:
        return TalkTypeClassifier(model)

    def predict(self, predictor: Any, texts: Sequence[str]) -> list[Any]:
        return list(predictor.classify([Segment.from_text(text, "patient") for text in texts]))

    def evaluate(
        self, predictor: Any, rows: Sequence[TalkTypeDialogue], on_progress: ProgressCallback
    ) -> dict[str, float]:
        from models.talk_type.metrics import classify_dialogues, compute_talk_type_metrics

        return compute_talk_type_metrics(
            rows, map_batches(partial(classify_dialogues, predictor), rows, on_progress)
        )
