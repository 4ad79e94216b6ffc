"""Trains a tagger: the CRF's likelihood for the spans, and a weighted loss for their status."""

import random

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from models.entities.head import TaggingHead
from models.entities.metrics import compute_tagging_metrics
from models.entities.rows import TaggedText
from models.entities.tagger import Tagger, compute_word_scores
from models.entities.tags import STATUSES, find_word_offsets
from models.text.encoder import Encoder
from models.text.network import TaskNetwork
from models.text.runtime import LoadedModel
from models.text.training_task import IGNORE_INDEX, TrainingTask, split_batches
from models.text.weights import Array, ModelMetadata

BATCH_SIZE = 16
STATUS_WEIGHTS = (1.0, 2.0, 1.5)
# Names favor recall: a false negative leaks a name, and a false positive only adds a pseudonym.
THRESHOLDS = {"entities": 0.35, "names": 0.1, "facts": 0.35}


def encode_word_labels(row: TaggedText, words: Array, labels: tuple[str, ...]) -> tuple[Array, Array]:
    tags, statuses = np.zeros(len(words), np.int64), np.full(len(words), IGNORE_INDEX, np.int64)
    for span in row.spans:
        covered = np.flatnonzero((words[:, 1] > span.start) & (words[:, 0] < span.end))
        tags[covered] = 2 * labels.index(span.label) + 2
        tags[covered[:1]] -= 1
        if span.label != "Person":
            statuses[covered] = STATUSES.index(span.status)
    return tags, statuses


class TaggingTrainingTask(TrainingTask):
    def __init__(
        self,
        network: TaskNetwork,
        encoder: Encoder,
        metadata: ModelMetadata,
        train_rows: list[TaggedText],
        dev_rows: list[TaggedText],
    ) -> None:
        super().__init__(network, encoder)
        self.metadata, self.train_rows, self.dev_rows = (
            replace(metadata, threshold=THRESHOLDS[metadata.task]),
            train_rows,
            dev_rows,
        )

    def create_batches(self, rng: random.Random) -> list[list[TaggedText]]:
        return split_batches(rng.sample(self.train_rows, len(self.train_rows)), BATCH_SIZE)

    def compute_loss(self, batch: list[TaggedText], progress: float) -> Tensor:
        head = self.network.head
        assert isinstance(head, TaggingHead)
        head.mask_illegal_transitions()
        words = [find_word_offsets(row.text) for row in batch]
        emissions, status_scores = zip(
            *map(compute_word_scores, words, self.encode([r.text for r in batch])), strict=True
        )
        gold = [
            encode_word_labels(row, word_offsets, self.metadata.labels)
            for row, word_offsets in zip(batch, words, strict=True)
        ]
        tags = pad_sequence([self.to_tensor(tags) for tags, _ in gold], batch_first=True, padding_value=-1)
        padded = pad_sequence(list(emissions), batch_first=True)
        likelihood: Tensor = head.crf(padded, tags.clamp(min=0), mask=tags >= 0, reduction="mean")
        statuses = self.to_tensor(np.concatenate([statuses for _, statuses in gold]))
        weights = self.to_tensor(STATUS_WEIGHTS)
        status_loss = cross_entropy(torch.cat(status_scores), statuses, weights, reduction="sum")
        return status_loss / len(batch) / 2 - likelihood

    def evaluate(self, model: LoadedModel) -> tuple[float, ModelMetadata]:
        """Select the temperature with the best F1 and calibration error, reusing one forward pass."""
        texts = [row.text for row in self.dev_rows]
        token_outputs_by_text = model.encode(texts)
        candidates = []
        for temperature in (1.0, 1.25, 1.5, 2.0):
            metadata = replace(self.metadata, temperature=temperature)
            tagger = Tagger(model.with_metadata(metadata))
            candidates.append(
                replace(
                    metadata,
                    metrics=compute_tagging_metrics(
                        self.dev_rows, list(map(tagger.decode_spans, texts, token_outputs_by_text))
                    ),
                )
            )
        best = min(
            candidates,
            key=lambda metadata: metadata.metrics["calibration error"] / 4 - metadata.metrics["F1"],
        )
        return best.metrics["F1"], best
