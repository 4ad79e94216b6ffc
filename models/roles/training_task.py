"""Trains one network for roles on sentence sequences and for behavior on turn sequences."""

import random

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from models.roles.head import RoleHead
from models.roles.metrics import (
    compute_behavior_metrics,
    compute_role_metrics,
    predict_roles,
    split_turns_into_sentences,
)
from models.roles.predictor import BEHAVIOR_LABELS, RolePredictor
from models.roles.rows import Dialogue, Turn
from models.text.encoder import Encoder
from models.text.metrics import fit_temperature
from models.text.network import TaskNetwork
from models.text.runtime import LoadedModel
from models.text.training_task import (
    IGNORE_INDEX,
    TrainingTask,
    split_batches,
    split_sequences,
    strip_punctuation,
)
from models.text.weights import ModelMetadata

SEQUENCE_LENGTH = 32
SEQUENCES_PER_BATCH = 3
TURN_SAMPLING_PROBABILITY = 0.75


class RoleTrainingTask(TrainingTask):
    def __init__(
        self,
        network: TaskNetwork,
        encoder: Encoder,
        metadata: ModelMetadata,
        train_rows: list[Dialogue],
        dev_rows: list[Dialogue],
    ) -> None:
        super().__init__(network, encoder)
        self.metadata, self.dev_rows = metadata, dev_rows
        self.sentences = [split_turns_into_sentences(dialogue) for dialogue in train_rows]
        self.turns = [list(d.turns) for d in train_rows if any(turn.behaviour for turn in d.turns)]
        patient_fraction = np.mean(
            [turn.role == "patient" for turns in self.sentences for turn in turns]
        ).clip(0.1, 0.9)
        self.role_weights = {
            "patient": 0.5 / float(patient_fraction),
            "therapist": 0.5 / float(1 - patient_fraction),
        }

    def create_batches(self, rng: random.Random) -> list[list[list[Turn]]]:
        sequences = []
        dialogues = self.sentences + [
            turns for turns in self.turns if rng.random() < TURN_SAMPLING_PROBABILITY
        ]
        for dialogue in dialogues:
            # Augment a fixed subset of dialogues, so that their trunk states stay cached.
            if len(dialogue[0].text) % 5 == 0 and rng.random() < 0.5:
                dialogue = [replace(turn, text=strip_punctuation(turn.text)) for turn in dialogue]
            first_length = (
                rng.randint(SEQUENCE_LENGTH // 4, SEQUENCE_LENGTH)
                if len(dialogue) > SEQUENCE_LENGTH
                else SEQUENCE_LENGTH
            )
            sequences += split_sequences(dialogue, first_length, SEQUENCE_LENGTH)
        return split_batches(rng.sample(sequences, len(sequences)), SEQUENCES_PER_BATCH)

    def compute_loss(self, batch: list[list[Turn]], progress: float) -> Tensor:
        head = self.network.head
        assert isinstance(head, RoleHead)
        turns = [turn for sequence in batch for turn in sequence]
        token_outputs_by_text = iter(self.encode([turn.text for turn in turns]))
        sequences = [[next(token_outputs_by_text).values for _ in sequence] for sequence in batch]
        scores = torch.cat(
            [head.context(torch.cat(r), self.to_tensor(np.cumsum([len(t) for t in r]))) for r in sequences]
        )
        is_patient = self.to_tensor([float(turn.role == "patient") for turn in turns])
        weights = self.to_tensor([self.role_weights[turn.role] for turn in turns])
        behavior_targets = self.to_tensor(
            [BEHAVIOR_LABELS.index(t.behaviour) if t.behaviour else IGNORE_INDEX for t in turns]
        )
        role_loss = binary_cross_entropy_with_logits(scores[:, 0], is_patient, weights, reduction="sum")
        behavior_loss = cross_entropy(scores[:, 2:], behavior_targets, reduction="sum", label_smoothing=0.05)
        has_previous = self.to_tensor(
            [float(index > 0) for sequence in batch for index in range(len(sequence))]
        )
        is_same_speaker = (is_patient == is_patient.roll(1)).float()
        link_loss = binary_cross_entropy_with_logits(
            scores[:, 1], is_same_speaker, has_previous, reduction="sum"
        )
        return (role_loss + link_loss / 2 + behavior_loss) / (SEQUENCE_LENGTH * SEQUENCES_PER_BATCH)

    def evaluate(self, model: LoadedModel) -> tuple[float, ModelMetadata]:
        predictor = RolePredictor(model)
        predictions = predict_roles(self.dev_rows, predictor.predict_patient_probabilities)
        patient_probabilities = np.array([probability for _, _, probability in predictions]).clip(
            1e-6, 1 - 1e-6
        )
        expected = np.array([int(is_patient) for _, is_patient, _ in predictions])
        temperature = fit_temperature(
            np.log(np.stack([1 - patient_probabilities, patient_probabilities], 1)), expected
        )
        behavior_metrics = compute_behavior_metrics(self.dev_rows, predictor)
        metrics = compute_role_metrics(predictions) | behavior_metrics
        del metrics["calibration error"]  # computed before temperature scaling
        score = metrics["accuracy"] + sum(behavior_metrics.values()) / max(len(behavior_metrics), 1) / 3
        return score, replace(self.metadata, temperature=temperature, metrics=metrics)
