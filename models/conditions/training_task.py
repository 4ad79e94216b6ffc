"""Trains the classifier against a source adversary (Ganin and Lempitsky, 2015)."""

import math
import random
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

from models.conditions.classifier import pool_logits
from models.conditions.head import ConditionHead
from models.conditions.metrics import compute_condition_metrics
from models.conditions.predictions import CONFIDENCE_THRESHOLD, create_prediction
from models.conditions.rows import Passage
from models.text.activations import softmax
from models.text.encoder import Encoder
from models.text.metrics import compute_macro_f1, fit_temperature
from models.text.network import FEATURE_WIDTH, TaskNetwork
from models.text.runtime import LoadedModel
from models.text.training_task import TrainingTask, split_batches
from models.text.weights import ModelMetadata

BATCH_SIZE = 32
MAX_REVERSAL_STRENGTH = 0.1  # weight of the adversary's gradient relative to the label's


def compute_reversal_strength(progress: float) -> float:
    return 2 / (1 + math.exp(-10 * progress)) - 1


def reverse_gradient(values: Tensor, strength: float) -> Tensor:
    """Return `values` unchanged, with the gradient multiplied by `-strength`."""
    return values.detach() - strength * (values - values.detach())


class ConditionTrainingTask(TrainingTask):
    def __init__(
        self,
        network: TaskNetwork,
        encoder: Encoder,
        metadata: ModelMetadata,
        train_rows: list[Passage],
        dev_rows: list[Passage],
        reversal: float = MAX_REVERSAL_STRENGTH,
    ) -> None:
        super().__init__(network, encoder)
        self.metadata, self.train_rows, self.dev_rows, self.reversal = (
            metadata,
            train_rows,
            dev_rows,
            reversal,
        )
        self.sources = sorted({row.source for row in train_rows})
        # Conditioned on the class: some sources hold one class, so the two losses would conflict.
        self.adversary = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(FEATURE_WIDTH + len(metadata.labels), FEATURE_WIDTH),
            nn.GELU(),
            nn.Linear(FEATURE_WIDTH, len(self.sources)),
        )
        # Sampling and the loss each correct a part of the imbalance, so it is not corrected twice.
        counts = Counter(row.label for row in train_rows)
        self.class_weights = {
            label: (len(train_rows) / len(counts) / n) ** 0.35 if label else 1 for label, n in counts.items()
        }

    def create_batches(self, rng: random.Random) -> list[list[Passage]]:
        """Sample rows by class weight with minimal repetition: weight 1.3 gives one or two copies."""
        sampled_rows = [
            row for row in self.train_rows for _ in range(int(self.class_weights[row.label] + rng.random()))
        ]
        return split_batches(rng.sample(sampled_rows, len(sampled_rows)), BATCH_SIZE)

    def compute_loss(self, batch: list[Passage], progress: float) -> Tensor:
        scores, classes, source_scores = self._predict(
            batch, self.reversal * compute_reversal_strength(progress)
        )
        weights = self.to_tensor(
            [self.class_weights[row.label] * row.reliability if row.label else 0.0 for row in batch]
        )
        label_loss = (cross_entropy(scores, classes, reduction="none", label_smoothing=0.03) * weights).mean()
        return label_loss + cross_entropy(
            source_scores, self.to_tensor([self.sources.index(r.source) for r in batch])
        )

    def _predict(self, rows: Sequence[Passage], reversal: float) -> tuple[Tensor, Tensor, Tensor]:
        """Return the class logits, the class indices (predicted if unlabeled) and the source logits."""
        head = self.network.head
        assert isinstance(head, ConditionHead)
        token_outputs_by_text = self.encode(
            [row.text for row in rows],
            lambda *inputs: head.compute_token_features(self.network.compute_features(*inputs)),
        )
        pooled = torch.stack(
            [
                token_outputs.values[:, 0].softmax(0) @ token_outputs.values[:, 1:]
                for token_outputs in token_outputs_by_text
            ]
        )
        scores = head.votes(pooled)
        label_indices = self.to_tensor(
            [self.metadata.labels.index(row.label) if row.label else -1 for row in rows]
        )
        classes = torch.where(label_indices < 0, scores.argmax(1), label_indices)
        class_inputs = one_hot(classes, len(self.metadata.labels)) * 4
        return (
            scores,
            classes,
            self.adversary(torch.cat([reverse_gradient(pooled, reversal), class_inputs], 1)),
        )

    def evaluate(self, model: LoadedModel) -> tuple[float, ModelMetadata]:
        scores = np.stack(
            [
                pool_logits(token_outputs)
                for token_outputs in model.encode([row.text for row in self.dev_rows])
            ]
        )
        classes = np.array(
            [self.metadata.labels.index(row.label) if row.label else -1 for row in self.dev_rows]
        )
        temperature = fit_temperature(scores[classes >= 0], classes[classes >= 0])
        metadata = replace(self.metadata, temperature=temperature, threshold=CONFIDENCE_THRESHOLD)
        predictions = zip(self.dev_rows, softmax(scores / temperature), strict=True)
        metrics = compute_condition_metrics(
            self.dev_rows, [create_prediction(row.text, p, CONFIDENCE_THRESHOLD) for row, p in predictions]
        )
        return metrics["macro-F1"], replace(metadata, metrics=metrics | self._compute_source_metrics())

    @torch.no_grad()
    def _compute_source_metrics(self) -> dict[str, float]:
        rows = [row for row in self.dev_rows if row.source in self.sources]
        rows = rows[:: max(len(rows) // 300, 1)]
        predicted_sources = [
            self.sources[i]
            for batch in split_batches(rows, 100)
            for i in self._predict(batch, 0)[2].argmax(1)
        ]
        return {"source head macro-F1": compute_macro_f1([row.source for row in rows], predicted_sources)}
