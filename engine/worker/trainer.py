"""Fine-tunes and evaluates the entity model in the worker, without writing to disk."""

from collections.abc import Callable
from dataclasses import dataclass

from engine.core.session import Session, is_label_enabled
from engine.worker.messages import CheckpointUpdate, ProgressUpdate, TrainRequest, TrainResponse, Update
from models import loading, registry
from models.entities.metrics import compute_tagging_metrics
from models.entities.rows import LabeledSpan, TaggedText
from models.inference import TextModels
from models.text.weights import Weights, load_built_in_weights
from models.training.config import TrainingConfig, split_dev_rows
from models.training.progress import TrainingProgress
from models.training.runner import train_encoder

# Lower than for training from scratch, to limit catastrophic forgetting.
HEAD_LEARNING_RATE = 4e-4
ADAPTER_LEARNING_RATE = 2e-4
TARGET_EXAMPLE_COUNT = 1500  # over all epochs, so a small vault gets more epochs
MIN_EPOCHS, MAX_EPOCHS = 4, 20


@dataclass(frozen=True)
class PipeCheckpointStore:
    initial_checkpoint: bytes | None
    on_update: Callable[[Update], None]

    def load(self) -> bytes | None:
        return self.initial_checkpoint

    def save(self, data: bytes) -> None:
        self.on_update(CheckpointUpdate(data))


def train_and_evaluate(
    request: TrainRequest, text_models: TextModels, on_update: Callable[[Update], None]
) -> TrainResponse:
    initial_weights = load_installed_weights()
    training_rows = build_training_rows(request.training_sessions)
    test_rows = build_training_rows(request.test_sessions)
    config = TrainingConfig(
        task="entities",
        base=initial_weights.metadata.base,
        frozen_epochs=0,
        epochs=request.epochs or min(max(TARGET_EXAMPLE_COUNT // len(training_rows), MIN_EPOCHS), MAX_EPOCHS),
        head_rate=HEAD_LEARNING_RATE,
        rate=None if initial_weights.metadata.tuning == "full" else ADAPTER_LEARNING_RATE,
        seed=request.seed,
    )
    rows, dev_rows = split_dev_rows(training_rows, request.seed)
    checkpoints = PipeCheckpointStore(request.checkpoint, on_update)
    weights = train_encoder(
        config,
        (rows or dev_rows, dev_rows),
        initial_weights,
        text_models.runtime,
        checkpoints,
        lambda progress: on_update(ProgressUpdate(progress)),
    ).to_bytes()

    def compute_f1(entity_weights: bytes | None) -> float:
        predicted = text_models.get_entity_model(entity_weights)[0].tag([row.text for row in test_rows])
        enabled_spans = [
            [s for s in spans if is_label_enabled(s.label, signals=request.options.signals)]
            for spans in predicted
        ]
        return compute_tagging_metrics(test_rows, enabled_spans)["F1"]

    on_update(ProgressUpdate(TrainingProgress("testing on the sessions held out", 1.0)))
    return TrainResponse(weights, compute_f1(request.entity_weights), compute_f1(weights))


def load_installed_weights() -> Weights:
    """Return the installed weights, never the vault's: retraining must remove erased sessions' influence."""
    selected = registry.get_selected_model("entities")
    if selected and selected.layout == "therapy-tui":
        return loading.load_native_weights(selected.directory, selected.base)
    return load_built_in_weights("entities")


def build_training_rows(sessions: list[Session]) -> list[TaggedText]:
    return [
        TaggedText(
            u.text,
            tuple(
                LabeledSpan(e.start, e.end, e.label, e.status) for e in u.entities if e.review == "accepted"
            ),
        )
        for session in sessions
        for u in session.utterances
    ]
