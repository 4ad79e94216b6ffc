"""The published QLoRA recipe for speaker identification, on any causal model."""

import io
import math
import random
import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgspec
import torch
from bitsandbytes.nn import Linear4bit
from bitsandbytes.optim import AdamW8bit, PagedAdamW8bit
from msgspec.structs import replace
from peft import LoraConfig, get_peft_model, prepare_model_for_kbit_training, set_peft_model_state_dict
from safetensors.torch import save_file
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR
from transformers import PrinterCallback, TrainerCallback

from models import hub
from models.published.qlora import CausalRolePredictor, get_adapter_tensors, load_quantized_model
from models.published.qlora_prompt import PromptBuilder, PromptConfig
from models.roles.metrics import compute_role_metrics, split_turns_into_sentences
from models.roles.rows import Dialogue
from models.text.pretrained import load_tokenizer
from models.text.training_task import split_batches
from models.training import loop
from models.training.config import QloraConfig
from models.training.progress import TrainingProgress, TrainingProgressCallback
from models.training.qlora_trainer import MicroBatchTrainer, RoleLoss, SingleDeviceArguments

GRADIENT_ACCUMULATION_STEPS = 2
MAX_WARMUP_STEPS = 500  # or a tenth of a shorter run
EVALUATION_INTERVAL_STEPS = 500
EARLY_STOPPING_PATIENCE = 10


class Example(NamedTuple):
    texts: list[str]  # all sentences of the dialogue
    text_index: int
    is_patient: bool
    lang: str


def sample_examples(dialogues: list[Dialogue], max_count: int | None, seed: int) -> list[Example]:
    examples = []
    for dialogue in dialogues:
        turns = split_turns_into_sentences(dialogue)
        texts = [turn.text for turn in turns]
        examples += [
            Example(texts, text_index, turn.role == "patient", dialogue.lang)
            for text_index, turn in enumerate(turns)
        ]
    return random.Random(seed).sample(examples, min(max_count or len(examples), len(examples)))


def create_lora_model(base: Path, device: str) -> Any:
    model = prepare_model_for_kbit_training(
        load_quantized_model(base, device), device != "cpu", {"use_reentrant": False}
    )
    torch.nn.init.zeros_(model.score.weight)  # a random head's initial loss would dominate a short run
    linear_layers = {name: layer for name, layer in model.named_modules() if isinstance(layer, Linear4bit)}
    for layer in linear_layers.values():
        layer.support_avx512bf16_for_cpu = False  # evaluation would repack the weights for inference only
    # q_proj, k_proj, v_proj and o_proj, under whatever names this architecture gives them.
    attention_names = [name for name in linear_layers if re.search("attn|attention", name)]
    adapter = LoraConfig(
        task_type="SEQ_CLS", r=16, lora_alpha=8, lora_dropout=0.05, target_modules=attention_names
    )
    return get_peft_model(model, adapter)


class QloraTrainingLoop(TrainerCallback):  # type: ignore[misc]
    """Evaluates and saves from a callback: Trainer's own checkpoints are not atomic and need a directory."""

    def __init__(
        self,
        config: QloraConfig,
        rows: tuple[list[Dialogue], list[Dialogue]],
        device: str,
        checkpoints: loop.CheckpointStore,
    ) -> None:
        self.config, self.device, self.checkpoints = config, device, checkpoints
        self.train_examples, self.dev_examples = (
            sample_examples(dialogues, config.sample, config.seed) for dialogues in rows
        )
        torch.manual_seed(config.seed)
        self.model = create_lora_model(hub.get_entry_path(config.base), device)
        self.prompt_config = PromptConfig(context=config.context, max_tokens=config.most_tokens)
        self.predictor = CausalRolePredictor(
            self.model, PromptBuilder(load_tokenizer(hub.get_entry_path(config.base)), self.prompt_config)
        )
        self.trainable_parameters = [
            parameter for parameter in self.model.parameters() if parameter.requires_grad
        ]
        self.optimizer = (AdamW8bit if device == "cpu" else PagedAdamW8bit)(
            self.trainable_parameters, weight_decay=0.01
        )
        self.scaler_state: dict[str, Any] = {}
        rng = random.Random(config.seed)
        epochs = (rng.sample(self.train_examples, len(self.train_examples)) for _ in range(config.epochs))
        self.batches = [batch for epoch in epochs for batch in split_batches(epoch, config.batch)]
        self.step = self.evaluations_without_improvement = 0
        self.metrics: dict[str, float] = {}
        self.best_tensors: dict[str, Tensor] = {}
        if saved := checkpoints.load():
            self._load_checkpoint(saved)

    def run(self, on_progress: TrainingProgressCallback) -> dict[str, float]:
        """Train, and return the dev metrics of the best state, which `save_adapter` writes."""
        if self.step < len(self.batches) and self.evaluations_without_improvement < EARLY_STOPPING_PATIENCE:
            self.on_progress, self.saved_at = on_progress, time.monotonic()
            with TemporaryDirectory() as output_directory:  # Trainer requires one; it stays empty
                trainer = self._create_trainer(output_directory)
                self.scaler = trainer.accelerator.scaler  # None on a CPU
                if self.scaler and self.scaler_state:
                    self.scaler.load_state_dict(self.scaler_state)
                trainer.train()
        return self.metrics

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.step += 1
        steps_per_epoch = len(self.batches) // self.config.epochs
        stage = f"epoch {math.ceil(self.step / steps_per_epoch)} of {self.config.epochs}"
        progress = self.step / len(self.batches)
        self.on_progress(TrainingProgress(stage, progress))
        should_evaluate = self.step % EVALUATION_INTERVAL_STEPS == 0 or self.step % steps_per_epoch == 0
        if should_evaluate:
            summary = f"{stage}: dev {self._evaluate():.3f}"
            self.on_progress(TrainingProgress(summary, progress, is_persistent=True))
        if should_evaluate or time.monotonic() - self.saved_at > loop.CHECKPOINT_INTERVAL_SECONDS:
            self._save_checkpoint()
            self.saved_at = time.monotonic()
        control.should_training_stop |= self.evaluations_without_improvement >= EARLY_STOPPING_PATIENCE

    def save_adapter(self, directory: Path) -> None:
        """Write a peft adapter in the layout of the published one."""
        adapter_config = self.model.peft_config["default"]
        adapter_config.base_model_name_or_path = hub.get_display_name(self.config.base)
        adapter_config.save_pretrained(directory)
        save_file(self.best_tensors, directory / "adapter_model.safetensors", {"format": "pt"})
        (directory / "recipe.json").write_bytes(
            msgspec.json.encode(replace(self.prompt_config, metrics=self.metrics))
        )

    def _create_trainer(self, output_directory: str) -> MicroBatchTrainer:
        """Return a trainer whose dataset is the indices of the remaining batches, in order."""
        arguments = SingleDeviceArguments(
            output_dir=output_directory,
            device_name=str(self.model.device),
            use_cpu=self.device == "cpu",
            fp16=self.device != "cpu",
            num_train_epochs=1,
            per_device_train_batch_size=1,
            train_sampling_strategy="sequential",
            remove_unused_columns=False,
            dataloader_pin_memory=False,
            max_grad_norm=1.0,
            save_strategy="no",
            logging_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = MicroBatchTrainer(
            RoleLoss(self.predictor),
            arguments,
            train_dataset=range(self.step, len(self.batches)),
            data_collator=self._collate_batch,
            optimizers=(self.optimizer, self._create_scheduler()),
            callbacks=[self],
        )
        trainer.remove_callback(PrinterCallback)  # it prints to stdout
        return trainer

    def _create_scheduler(self) -> LambdaLR:
        """Return a linear warm-up and decay that continues from the current step."""
        step_count = len(self.batches)
        warmup_steps = min(MAX_WARMUP_STEPS, math.ceil(step_count / 10))
        self.optimizer.param_groups[0]["initial_lr"] = self.config.rate
        return LambdaLR(
            self.optimizer,
            lambda step: min(
                (step + 1) / warmup_steps, (step_count - step) / max(step_count - warmup_steps, 1)
            ),
            last_epoch=self.step - 1,
        )

    def _collate_batch(self, indices: list[int]) -> dict[str, Any]:
        [index] = indices
        return {
            "prompts": [
                (ids, int(row.is_patient)) for row in self.batches[index] for ids in self._build_prompts(row)
            ],
            "micro_batch_size": math.ceil(self.config.batch / GRADIENT_ACCUMULATION_STEPS),
            "seed": hash((self.config.seed, index)),
        }

    def _build_prompts(self, example: Example) -> list[list[int]]:
        return self.predictor.prompt_builder.build_prompts(example.texts, example.text_index)

    def _evaluate(self) -> float:
        self.model.eval()
        probabilities = self.predictor.predict_from_prompts(list(map(self._build_prompts, self.dev_examples)))
        metrics = compute_role_metrics(
            [(row.lang, row.is_patient, p) for row, p in zip(self.dev_examples, probabilities, strict=True)]
        )
        metric_name = "ROC-AUC" if "ROC-AUC" in metrics else "accuracy"
        self.evaluations_without_improvement += 1
        if not self.best_tensors or metrics[metric_name] > self.metrics[metric_name]:
            self.metrics, self.best_tensors, self.evaluations_without_improvement = (
                metrics,
                get_adapter_tensors(self.model),
                0,
            )
        return metrics[metric_name]

    def _save_checkpoint(self) -> None:
        buffer = io.BytesIO()
        loop_state = self.step, self.evaluations_without_improvement, self.metrics, self.best_tensors
        scaler_state = self.scaler.state_dict() if self.scaler else {}
        torch.save(
            (loop_state, get_adapter_tensors(self.model), self.optimizer.state_dict(), scaler_state), buffer
        )
        self.checkpoints.save(buffer.getvalue())

    def _load_checkpoint(self, saved: bytes) -> None:
        loop_state, parameters, optimizer_state, self.scaler_state = torch.load(
            io.BytesIO(saved), "cpu", weights_only=True
        )
        self.step, self.evaluations_without_improvement, self.metrics, self.best_tensors = loop_state
        set_peft_model_state_dict(self.model, parameters)
        self.optimizer.load_state_dict(optimizer_state)
