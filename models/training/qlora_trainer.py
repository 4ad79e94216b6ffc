"""Adapts `transformers.Trainer` to the loss, batches and device of the QLoRA recipe."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot
from transformers import Trainer, TrainingArguments

from models.published.qlora import CausalRolePredictor
from models.text.training_task import split_batches

CLASS_WEIGHTS = (2.0, 1.0)  # therapist, patient

LabeledPrompt = tuple[list[int], int]  # token ids, and the index of the role


class RoleLoss(nn.Module):
    def __init__(self, predictor: CausalRolePredictor) -> None:
        super().__init__()
        self.predictor, self.model = predictor, predictor.model

    def forward(self, prompts: list[LabeledPrompt], batch_prompt_count: int) -> dict[str, Tensor]:
        """Return the contribution of `prompts` to the mean loss of their batch."""
        logits = self.predictor.compute_logits([ids for ids, _ in prompts])
        targets = one_hot(torch.tensor([role for _, role in prompts]), 2).to(logits)
        loss = binary_cross_entropy_with_logits(logits, targets, pos_weight=logits.new_tensor(CLASS_WEIGHTS))
        return {"loss": loss * len(prompts) / batch_prompt_count}


@dataclass
class SingleDeviceArguments(TrainingArguments):  # type: ignore[misc]
    """`TrainingArguments` alone selects cuda:0, and replicates the model on every other GPU."""

    device_name: str = "cpu"

    @property
    def device(self) -> torch.device:
        _ = super().device  # initializes Accelerate, and selects cuda:0
        device = torch.device(self.device_name)
        if device.type == "cuda":
            torch.cuda.set_device(device)
        return device

    @property
    def n_gpu(self) -> int:
        return int(not self.use_cpu)


class MicroBatchTrainer(Trainer):  # type: ignore[misc]
    """Accumulates a variable number of micro-batches, because a long utterance has several prompts."""

    def training_step(self, model: nn.Module, inputs: dict[str, Any], num_items_in_batch: Any = None) -> Any:
        torch.manual_seed(inputs["seed"])  # a resumed run gets the same dropout masks
        run_micro_batch = super().training_step
        return sum(
            run_micro_batch(model, {"prompts": prompts, "batch_prompt_count": len(inputs["prompts"])})
            for prompts in split_batches(inputs["prompts"], inputs["micro_batch_size"])
        )
