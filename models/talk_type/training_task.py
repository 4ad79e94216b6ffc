"""Trains the talk type classifier on sequences of turns."""

import random
from collections import Counter

import torch
from msgspec.structs import replace
from torch import Tensor
from torch.nn.functional import cross_entropy

from models.talk_type.classifier import TalkTypeClassifier
from models.talk_type.labels import TALK_TYPES
from models.talk_type.metrics import classify_dialogues, compute_talk_type_metrics
from models.talk_type.rows import TalkTypeDialogue, TalkTypeTurn
from models.text.encoder import Encoder
from models.text.network import TaskNetwork
from models.text.runtime import LoadedModel
from models.text.segment_head import score_segments
from models.text.training_task import IGNORE_INDEX, TrainingTask, split_batches, split_sequences
from models.text.weights import ModelMetadata

SEQUENCE_LENGTH = 24
SEQUENCES_PER_BATCH = 4
PRIOR_ADJUSTMENT = 0.5  # 1 would predict as if all labels were equally frequent


class TalkTypeTrainingTask(TrainingTask):
    def __init__(
        self,
        network: TaskNetwork,
        encoder: Encoder,
        metadata: ModelMetadata,
        train_rows: list[TalkTypeDialogue],
        dev_rows: list[TalkTypeDialogue],
    ) -> None:
        super().__init__(network, encoder)
        self.metadata, self.train_rows, self.dev_rows = metadata, train_rows, dev_rows
        self.label_counts = Counter(turn.talk_type for row in train_rows for turn in row.turns)

    def create_batches(self, rng: random.Random) -> list[list[list[TalkTypeTurn]]]:
        sequences = []
        for dialogue in self.train_rows:
            turns, first_length = list(dialogue.turns), rng.randint(SEQUENCE_LENGTH // 4, SEQUENCE_LENGTH)
            sequences += split_sequences(turns, first_length, SEQUENCE_LENGTH)
        return split_batches(rng.sample(sequences, len(sequences)), SEQUENCES_PER_BATCH)

    def compute_loss(self, batch: list[list[TalkTypeTurn]], progress: float) -> Tensor:
        """Add the log prior in training only, so that the rare labels are not underpredicted."""
        logits = torch.cat([score_segments(self, [turn.to_segment() for turn in turns]) for turns in batch])
        log_prior = self.to_tensor([self.label_counts[label] + 1.0 for label in TALK_TYPES]).log()
        targets = [
            TALK_TYPES.index(turn.talk_type) if turn.talk_type else IGNORE_INDEX
            for turns in batch
            for turn in turns
        ]
        loss = cross_entropy(
            logits + PRIOR_ADJUSTMENT * log_prior,
            self.to_tensor(targets),
            reduction="sum",
            label_smoothing=0.05,
        )
        return loss / (SEQUENCE_LENGTH * SEQUENCES_PER_BATCH)

    def evaluate(self, model: LoadedModel) -> tuple[float, ModelMetadata]:
        predictions = classify_dialogues(TalkTypeClassifier(model), self.dev_rows)
        metrics = compute_talk_type_metrics(self.dev_rows, predictions)
        return sum(metrics.values()) / max(len(metrics), 1), replace(self.metadata, metrics=metrics)
