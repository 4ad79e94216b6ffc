"""Trains the head with a frozen tower, then both together. The epoch with the best dev score is kept."""

import io
import random
import time
from typing import Any, Protocol

import torch

from models.text.network import wrap_for_numpy
from models.text.runtime import LoadedModel
from models.text.task_spec import Schedule
from models.text.training_task import TrainingTask
from models.text.weights import ModelMetadata, Weights
from models.training.progress import TrainingProgress, TrainingProgressCallback

CHECKPOINT_INTERVAL_SECONDS = 60
WARMUP_FRACTION = 0.1


class CheckpointStore(Protocol):
    def load(self) -> bytes | None: ...
    def save(self, data: bytes) -> None: ...


class TrainingLoop:
    def __init__(
        self,
        training_task: TrainingTask,
        metadata: ModelMetadata,
        schedule: Schedule,
        checkpoints: CheckpointStore,
    ) -> None:
        self.training_task, self.metadata, self.schedule, self.checkpoints = (
            training_task,
            metadata,
            schedule,
            checkpoints,
        )
        self.trainable_parameters = {
            name: p for name, p in training_task.named_parameters() if p.requires_grad
        }
        groups = [
            [
                p
                for name, p in self.trainable_parameters.items()
                if name.startswith("network.tower.") == in_tower
            ]
            for in_tower in (False, True)
        ]
        self.optimizer = torch.optim.AdamW(
            [{"params": group} for group in groups], weight_decay=0.05, fused=True
        )
        self.scaler = torch.amp.GradScaler(enabled=training_task.device.type == "cuda")
        self.epoch = self.step = 0
        self.best_score, self.best_weights = float("-inf"), b""
        self.saved_at = time.monotonic()
        if saved := checkpoints.load():
            self._load_checkpoint(saved)

    def run(self, on_progress: TrainingProgressCallback) -> Weights:
        epochs = self.schedule.frozen_epochs + self.schedule.unfrozen_epochs
        while self.epoch < epochs:
            is_unfrozen = self.training_task.network.is_tower_trainable = (
                self.epoch >= self.schedule.frozen_epochs
            )
            stage = f"epoch {self.epoch + 1} of {epochs}, encoder {'unfrozen' if is_unfrozen else 'frozen'}"
            batches = self.training_task.create_batches(random.Random(f"{self.schedule.seed} {self.epoch}"))
            self.training_task.train()
            while self.step < len(batches):
                fractional_epoch = self.epoch + (self.step + 0.5) / len(batches)
                self._train_step(batches[self.step], fractional_epoch, fractional_epoch / epochs)
                self.step += 1
                on_progress(TrainingProgress(stage, fractional_epoch / epochs))
                if time.monotonic() - self.saved_at > CHECKPOINT_INTERVAL_SECONDS:
                    self._save_checkpoint()
            self.epoch, self.step = self.epoch + 1, 0
            summary = f"{stage}: dev {self._evaluate():.3f}"
            on_progress(TrainingProgress(summary, self.epoch / epochs, is_persistent=True))
            self._save_checkpoint()
        return Weights.from_bytes(self.best_weights)

    def _train_step(self, batch: Any, fractional_epoch: float, progress: float) -> None:
        torch.manual_seed(hash((self.schedule.seed, self.epoch, self.step)))  # deterministic on resume
        self._set_learning_rates(fractional_epoch)
        with torch.autocast("cuda", torch.float16, enabled=self.scaler.is_enabled()):
            loss = self.training_task.compute_loss(batch, progress)
        self.scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        self.scaler.unscale_(self.optimizer)
        torch.nn.utils.clip_grad_norm_(self.trainable_parameters.values(), 1.0)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()

    def _set_learning_rates(self, fractional_epoch: float) -> None:
        """Warm up at the start of each phase, and decay to zero at the end of training."""
        schedule = self.schedule
        is_unfrozen = fractional_epoch > schedule.frozen_epochs
        phase_fraction = (
            (fractional_epoch - schedule.frozen_epochs) / schedule.unfrozen_epochs
            if is_unfrozen
            else fractional_epoch / schedule.frozen_epochs
        )
        decay = (
            (1 - phase_fraction) / (1 - WARMUP_FRACTION) if is_unfrozen or not schedule.unfrozen_epochs else 1
        )
        head, tower = self.optimizer.param_groups
        head["lr"] = (
            schedule.head_learning_rate
            * min(phase_fraction / WARMUP_FRACTION, decay)
            / (2 if is_unfrozen else 1)
        )
        tower["lr"] = schedule.tower_learning_rate * min(phase_fraction / WARMUP_FRACTION, decay)

    def _evaluate(self) -> float:
        network, device = self.training_task.network.eval(), str(self.training_task.device)
        tensors = network.get_trainable_tensors()
        context = wrap_for_numpy(getattr(network.head, "context", network), device)
        model = LoadedModel(
            Weights(self.metadata, tensors),
            self.training_task.encoder,
            wrap_for_numpy(network, device),
            context,
        )
        self.training_task.eval()
        score, metadata = self.training_task.evaluate(model)
        if score >= self.best_score or not self.best_weights:  # few dev rows often tie
            self.best_score, self.best_weights = score, Weights(metadata, tensors).to_bytes()
        return score

    def _save_checkpoint(self) -> None:
        buffer = io.BytesIO()
        loop_state = self.epoch, self.step, float(self.best_score)
        best_weights = torch.frombuffer(bytearray(b"." + self.best_weights), dtype=torch.uint8)
        torch.save(
            (
                loop_state,
                best_weights,
                self.trainable_parameters,
                self.optimizer.state_dict(),
                self.scaler.state_dict(),
            ),
            buffer,
        )
        self.checkpoints.save(buffer.getvalue())
        self.saved_at = time.monotonic()

    def _load_checkpoint(self, saved: bytes) -> None:
        loop_state, best_weights, parameters, optimizer_state, scaler_state = torch.load(
            io.BytesIO(saved), "cpu", weights_only=True
        )
        (self.epoch, self.step, self.best_score), self.best_weights = (
            loop_state,
            best_weights.numpy().tobytes()[1:],
        )
        self.training_task.load_state_dict(parameters, strict=False)
        self.optimizer.load_state_dict(optimizer_state)
        if scaler_state:
            self.scaler.load_state_dict(scaler_state)
