import io
from functools import partial

import numpy as np
import pytest
import torch

from models import loading
from models.conditions.training_task import compute_reversal_strength, reverse_gradient
from models.errors import ModelError
from models.tasks import TASK_SPECS
from models.text.runtime import Runtime
from models.training import loop
from models.training.config import TrainingConfig, load_dataset_splits
from models.training.runner import RESUME_MESSAGE, train_to_file
from tests.support import tiny_models

ROWS = {
    "entities": (tiny_models.create_tagged_rows(40), tiny_models.create_tagged_rows(8, 1)),
    "conditions": (tiny_models.create_passages(70), tiny_models.create_passages(8, 1)),
    "roles": (tiny_models.create_dialogues(4), tiny_models.create_dialogues(1, 1)),
}


def create_interrupting_callback(fraction):
    def on_progress(progress):
        if progress.fraction > fraction:
            raise KeyboardInterrupt

    return on_progress


def load_checkpoint_parameters(checkpoints):
    return torch.load(io.BytesIO(checkpoints.data[32:]), weights_only=True)[2]


def test_gradient_reversal_keeps_values_and_negates_gradient():
    values = torch.tensor([1.0, -2.0], requires_grad=True)
    output = reverse_gradient(values, 0.25)
    (output * torch.tensor([4.0, 8.0])).sum().backward()
    assert output.tolist() == [1, -2]
    assert values.grad.tolist() == [-1, -2]


def test_reversal_follows_the_published_schedule():
    assert [compute_reversal_strength(p) for p in (0, 0.1, 0.5, 1)] == pytest.approx(
        [0, 0.4621, 0.9866, 0.9999], abs=1e-4
    )


def test_sources_affect_classifier_only_through_gradient_reversal(trainer):
    rows, dev = ROWS["conditions"]
    rows_with_other_sources = [type(row)(row.text, row.label, "ab"[i % 2]) for i, row in enumerate(rows)]

    def measure_weight_difference(reversal):
        a, b = (
            trainer("conditions", (train_rows, dev), epochs=0, reversal=reversal)
            for train_rows in (rows, rows_with_other_sources)
        )
        name = "head.hidden.1.weight"
        return np.abs(a.tensors[name].astype(float) - b.tensors[name]).mean()

    assert measure_weight_difference(1.0) > 3 * measure_weight_difference(
        0.0
    )  # gradient clipping still couples the two losses


@pytest.mark.parametrize("shared_layers", [0, 1])
def test_tower_is_not_updated_in_frozen_epochs(shared_layers, trainer, checkpoint_store):
    trainer = partial(trainer, shared_layers=shared_layers)
    with pytest.raises(KeyboardInterrupt):
        trainer(
            "entities",
            ROWS["entities"],
            checkpoints=checkpoint_store,
            on_progress=create_interrupting_callback(0.5),
        )
    frozen = load_checkpoint_parameters(checkpoint_store)
    trainer("entities", ROWS["entities"], checkpoints=checkpoint_store)
    unfrozen = load_checkpoint_parameters(checkpoint_store)
    adapters = [name for name in frozen if "lora_B" in name and "pooler" not in name]
    assert adapters
    assert not any(frozen[name].any() for name in adapters)
    assert all(unfrozen[name].any() for name in adapters)
    assert not any("base_layer" in name for name in unfrozen)


@pytest.mark.parametrize("task", ROWS)
def test_resumed_run_equals_uninterrupted_run(task, trainer, checkpoint_store, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_SECONDS", -1)
    trainer = partial(trainer, shared_layers=0)  # shared layers round differently in other batches
    reference_checkpoints, stages = type(checkpoint_store)(), []
    uninterrupted = trainer(task, ROWS[task], checkpoints=reference_checkpoints)
    with pytest.raises(KeyboardInterrupt):
        trainer(task, ROWS[task], checkpoints=checkpoint_store, on_progress=create_interrupting_callback(0.7))
    resumed = trainer(
        task,
        ROWS[task],
        checkpoints=checkpoint_store,
        on_progress=lambda progress: stages.append(progress.stage),
    )
    assert stages[0] == RESUME_MESSAGE
    assert not any("encoder frozen" in stage for stage in stages)
    assert resumed.digest == uninterrupted.digest
    assert all(
        map(
            torch.equal,
            load_checkpoint_parameters(checkpoint_store).values(),
            load_checkpoint_parameters(reference_checkpoints).values(),
            strict=True,
        )
    )


@pytest.mark.parametrize("change", ["rows", "seed", "damage"])
def test_mismatched_or_corrupt_checkpoint_is_ignored(change, trainer, checkpoint_store):
    rows, dev = ROWS["entities"]
    trainer("entities", (rows[:8], dev), checkpoints=checkpoint_store, epochs=0)
    if change == "damage":
        checkpoint_store.data = checkpoint_store.data[:-9]
    stages = []
    second_splits = rows[1:9] if change == "rows" else rows[:8], dev
    seed = int(change == "seed")
    trainer(
        "entities",
        second_splits,
        checkpoints=checkpoint_store,
        epochs=0,
        seed=seed,
        on_progress=lambda progress: stages.append(progress.stage),
    )
    assert stages[0] == "epoch 1 of 1, encoder frozen"


@pytest.mark.parametrize(
    ("kind", "full"), [("modernbert", False), ("modernbert", True), ("distilbert", False), ("electra", False)]
)
def test_encoder_architecture_trains_and_loads(kind, full, trainer, tmp_path):
    base = str(tiny_models.save_encoder(tmp_path / kind, kind))
    weights = trainer(
        "entities", ROWS["entities"], base=base, shared_layers=None, full=full, epochs=5, head_rate=5e-3
    )
    assert any("lora" in name for name in weights.tensors) != full
    assert (
        TASK_SPECS["entities"].evaluate(
            loading.create_predictor(weights, Runtime()), tiny_models.create_tagged_rows(12, 2), print
        )["F1"]
        > 0.6
    )


def test_training_leaves_only_the_weights_file(bert, tmp_path):
    config, output_path = (
        TrainingConfig(task="entities", base=str(bert), epochs=1),
        tmp_path / "out" / "lab.safetensors",
    )
    output_path.parent.mkdir()
    train_to_file(config, ROWS["entities"], output_path, Runtime(), print)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [output_path]


def test_disk_state_cache_is_separate_per_trunk(bert, tmp_path):
    for layers in (0, 1):
        config = TrainingConfig(task="entities", base=str(bert), shared_layers=layers, epochs=0)
        train_to_file(
            config,
            ROWS["entities"],
            tmp_path / f"{layers}.safetensors",
            Runtime(),
            print,
            cache_directory=tmp_path,
        )
    assert len(list(tmp_path.glob("states-*.db"))) == 2


def test_causal_model_is_rejected_as_encoder(trainer, mistral):
    with pytest.raises(ModelError, match="--qlora"):
        trainer("roles", ROWS["roles"], base=str(mistral))


def test_dev_and_training_rows_are_disjoint(jsonl_writer):
    rows, dev = load_dataset_splits(
        "entities", [jsonl_writer(tiny_models.create_tagged_rows(30) * 2)], None, 0
    )
    assert len(dev) == 3
    assert not set(rows) & set(dev)


def test_weights_with_missing_tensor_are_rejected(trainer):
    weights = trainer("entities", ROWS["entities"], epochs=1)
    del weights.tensors["from_trunk.1.weight"]
    with pytest.raises(ModelError, match="lack from_trunk"):
        loading.create_predictor(weights, Runtime())
