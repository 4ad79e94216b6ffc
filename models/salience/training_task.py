"""Trains the sentence selector."""

import random

import torch
from msgspec.structs import replace
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from models.salience.categories import NOTE_CATEGORIES
from models.salience.metrics import compute_salience_metrics, score_sessions
from models.salience.rows import AnnotatedSentence, AnnotatedSession
from models.salience.selector import SentenceSelector
from models.text.encoder import Encoder
from models.text.network import TaskNetwork
from models.text.runtime import LoadedModel
from models.text.segment_head import score_segments
from models.text.segments import Segment
from models.text.training_task import IGNORE_INDEX, TrainingTask, split_batches, split_sequences
from models.text.weights import ModelMetadata

SEQUENCE_LENGTH = 64
SEQUENCES_PER_BATCH = 2
SPLIT_TURNS_PERIOD = 3
IMPORTANCE_TARGETS = (0.0, 0.6, 1.0)
Example = tuple[AnnotatedSentence, Segment]


class SalienceTrainingTask(TrainingTask):
    def __init__(
        self,
        network: TaskNetwork,
        encoder: Encoder,
        metadata: ModelMetadata,
        train_rows: list[AnnotatedSession],
        dev_rows: list[AnnotatedSession],
    ) -> None:
        super().__init__(network, encoder)
        self.metadata, self.train_rows, self.dev_rows = metadata, train_rows, dev_rows

    def create_batches(self, rng: random.Random) -> list[list[list[Example]]]:
        sequences: list[list[Example]] = []
        for index, session in enumerate(self.train_rows):
            # An utterance may be a turn or a sentence. A session keeps one form, so it is encoded once.
            segments = session.to_segments(join_turns=index % SPLIT_TURNS_PERIOD > 0)
            examples = list(zip(session.sentences, segments, strict=True))
            first_length = rng.randint(SEQUENCE_LENGTH // 2, SEQUENCE_LENGTH)
            sequences += split_sequences(examples, first_length, SEQUENCE_LENGTH)
        return split_batches(rng.sample(sequences, len(sequences)), SEQUENCES_PER_BATCH)

    def compute_loss(self, batch: list[list[Example]], progress: float) -> Tensor:
        logits = torch.cat([score_segments(self, [segment for _, segment in sequence]) for sequence in batch])
        sentences = [sentence for sequence in batch for sentence, _ in sequence]
        targets = self.to_tensor([IMPORTANCE_TARGETS[sentence.importance] for sentence in sentences])
        categories = [NOTE_CATEGORIES.index(s.category) if s.category else IGNORE_INDEX for s in sentences]
        importance_loss = binary_cross_entropy_with_logits(logits[:, 0], targets, reduction="sum")
        category_loss = cross_entropy(logits[:, 1:], self.to_tensor(categories), reduction="sum")
        return (importance_loss + category_loss) / (SEQUENCE_LENGTH * SEQUENCES_PER_BATCH)

    def evaluate(self, model: LoadedModel) -> tuple[float, ModelMetadata]:
        metrics = compute_salience_metrics(
            self.dev_rows, score_sessions(SentenceSelector(model), self.dev_rows)
        )
        return sum(metrics.values()), replace(self.metadata, metrics=metrics)
