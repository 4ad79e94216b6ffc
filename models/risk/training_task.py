"""Trains either pass of the risk model, on exchanges that are embedded in unrelated talk."""

import random
from abc import abstractmethod
from collections import defaultdict
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor
from torch.nn.functional import cross_entropy, dropout

from models.risk.head import RiskHead
from models.risk.metrics import compute_risk_metrics, predict_excerpts
from models.risk.rows import RiskExcerpt, RiskTurn
from models.risk.screen import RiskScreen
from models.risk.verifier import RiskVerifier
from models.risk.windows import join_segments
from models.text.encoder import Encoder
from models.text.network import TaskNetwork
from models.text.runtime import LoadedModel
from models.text.segments import Segment, get_role_channel, select_tokens
from models.text.training_task import TrainingTask, split_batches
from models.text.weights import ModelMetadata

TRUNCATION_PROBABILITY = 0.15
FILLER_PROBABILITY = 0.12
ROLE_ERROR_PROBABILITY = 0.02  # a diarization error must not hide a disclosure
CHANNEL_DROPOUT = 0.15
MIN_WORDS_AFTER_FILLER = 8  # a shorter answer must directly follow its question


class Example(NamedTuple):
    turn: RiskTurn
    texts: list[str]  # the turn's text, perhaps with unrelated speech before or after it


Dialogue = list[Example]


class RiskTrainingTask(TrainingTask):
    predictor_type: ClassVar[type[RiskScreen]]
    class_weights: ClassVar[tuple[float, ...]]  # in the order of SEGMENT_CLASSES
    # The counts of unrelated turns before and after an exchange are drawn from these.
    leading_counts: ClassVar[tuple[int, ...]]
    trailing_counts: ClassVar[tuple[int, ...]]

    def __init__(
        self,
        network: TaskNetwork,
        encoder: Encoder,
        metadata: ModelMetadata,
        train_rows: list[RiskExcerpt],
        dev_rows: list[RiskExcerpt],
    ) -> None:
        super().__init__(network, encoder)
        self.metadata, self.train_rows, self.dev_rows = metadata, train_rows, dev_rows
        self.negatives_by_language: dict[str, list[RiskExcerpt]] = defaultdict(list)
        for excerpt in train_rows:
            if not excerpt.is_relevant:
                self.negatives_by_language[excerpt.lang].append(excerpt)

    @abstractmethod
    def encode_turns(self, batch: list[Dialogue]) -> list[Tensor]:
        """Return the token features of each turn in `batch`."""

    def compute_loss(self, batch: list[Dialogue], progress: float) -> Tensor:
        head = self.network.head
        assert isinstance(head, RiskHead)
        turns = [turn for dialogue in batch for turn, _ in dialogue]
        tokens = self.encode_turns(batch)
        counts = [len(turn_tokens) for turn_tokens in tokens]
        roles = get_role_channel([turn.to_segment() for turn in turns], counts)
        has_previous = [[float(index > 0)] for dialogue in batch for index in range(len(dialogue))]
        logits = head.context(
            torch.cat([torch.cat(tokens), self.to_tensor(roles)], 1),
            self.to_tensor(np.cumsum(counts)),
            self.to_tensor(has_previous),
        )
        targets = [index for turn in turns for index in turn.get_class_indices()]
        return cross_entropy(
            logits.view(len(targets), -1), self.to_tensor(targets), self.to_tensor(self.class_weights)
        )

    def evaluate(self, model: LoadedModel) -> tuple[float, ModelMetadata]:
        """The score is the mean log-likelihood of the turn labels, which is steadier than the metrics."""
        probabilities = predict_excerpts(self.predictor_type(model), self.dev_rows)
        targets = np.array([turn.get_class_indices() for row in self.dev_rows for turn in row.turns])
        likelihoods = np.take_along_axis(np.concatenate(probabilities), targets[..., None], 2)
        metrics = compute_risk_metrics(self.dev_rows, probabilities)
        return float(np.log(likelihoods + 0.01).mean()), replace(self.metadata, metrics=metrics)

    def augment(self, excerpt: RiskExcerpt, rng: random.Random) -> Dialogue:
        turns = list(excerpt.turns)
        if rng.random() < TRUNCATION_PROBABILITY:
            turns = turns[: rng.randint(min(2, len(turns)), len(turns))]
        negatives = self.negatives_by_language[excerpt.lang]
        if negatives and not excerpt.background:
            leading = rng.choice(negatives).turns[::-1][: rng.choice(self.leading_counts)][::-1]
            turns = [*leading, *turns, *rng.choice(negatives).turns[: rng.choice(self.trailing_counts)]]
        examples = []
        for turn in turns:
            texts = [turn.text]
            if negatives and rng.random() < FILLER_PROBABILITY:
                filler = [other.text for other in rng.choice(negatives).turns if other.role == turn.role][:1]
                is_prepended = len(turn.text.split()) >= MIN_WORDS_AFTER_FILLER and rng.random() < 0.5
                texts = filler + texts if is_prepended else texts + filler
            if rng.random() < ROLE_ERROR_PROBABILITY:
                turn = replace(turn, role="therapist" if turn.role == "patient" else "patient")
            examples.append(Example(turn, texts))
        return examples


class RiskScreenTrainingTask(RiskTrainingTask):
    """Encodes each text by itself. Its states stay cached, so every epoch can draw new surroundings."""

    predictor_type = RiskScreen
    class_weights = (0.5, 0.7, 2.0, 1.5, 1.0)
    leading_counts, trailing_counts = (0, 0, 0, 1, 2, 3), (0, 0, 0, 1, 3)

    def create_batches(self, rng: random.Random) -> list[list[Dialogue]]:
        rows = rng.sample(self.train_rows, len(self.train_rows))
        return split_batches([self.augment(row, rng) for row in rows], 32)

    def encode_turns(self, batch: list[Dialogue]) -> list[Tensor]:
        text_lists = [example.texts for dialogue in batch for example in dialogue]
        outputs = iter(self.encode([text for texts in text_lists for text in texts], self._forward))
        return [torch.cat([next(outputs).values for _ in texts]) for texts in text_lists]

    def _forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """Drop the same channels in all tokens of a text; pooling would average independent dropout away."""
        channel_mask = dropout(torch.ones_like(states[:, :1]), CHANNEL_DROPOUT)
        features: Tensor = self.network(states * channel_mask, mask)
        return features


class RiskVerifierTrainingTask(RiskTrainingTask):
    """Encodes each dialogue as one text. The surroundings are drawn once, so that its states stay cached."""

    predictor_type = RiskVerifier
    class_weights = (0.7, 0.7, 1.5, 1.3, 1.0)
    leading_counts, trailing_counts = (0, 0, 1), (0, 0, 0, 0, 1)

    @cached_property
    def dialogues(self) -> list[Dialogue]:
        rng = random.Random(0)
        return [self.augment(row, rng) for row in self.train_rows]

    def create_batches(self, rng: random.Random) -> list[list[Dialogue]]:
        return split_batches(rng.sample(self.dialogues, len(self.dialogues)), 16)

    def encode_turns(self, batch: list[Dialogue]) -> list[Tensor]:
        windows = [
            join_segments([Segment.from_text(" ".join(texts), turn.role) for turn, texts in dialogue])
            for dialogue in batch
        ]
        outputs = self.encode([window[0].text for window in windows])
        return [
            select_tokens(segment, token_outputs)
            for window, token_outputs in zip(windows, outputs, strict=True)
            for segment in window
        ]
