from types import SimpleNamespace

import msgspec
import pytest

from models.inference import TextModels
from models.text import weights
from models.text.runtime import Runtime
from models.training.config import TrainingConfig
from models.training.runner import train_encoder
from tests.support import tiny_models


class MemoryCheckpointStore:
    """An in-memory `CheckpointStore`."""

    def __init__(self):
        self.data = None

    def load(self):
        return self.data

    def save(self, data):
        self.data = data


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    """An isolated model store with an empty placeholder entry for the encoder."""
    (tmp_path / "store" / weights.DEFAULT_ENCODER).mkdir(parents=True)
    monkeypatch.setenv("THERAPY_TUI_MODELS", str(tmp_path / "store"))
    return tmp_path / "store"


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return tiny_models.save_encoder(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def mistral(tmp_path_factory):
    return tiny_models.save_causal_model(tmp_path_factory.mktemp("mistral"))


@pytest.fixture
def checkpoint_store():
    return MemoryCheckpointStore()


@pytest.fixture(scope="session")
def trainer(bert):
    def train(task, rows, *, checkpoints=None, on_progress=lambda *_: None, initial_weights=None, **options):
        config = TrainingConfig(
            **{
                "task": task,
                "base": str(bert),
                "shared_layers": 1,
                "rank": 2,
                "frozen_epochs": 1,
                "epochs": 1,
            }
            | options
        )
        return train_encoder(
            config,
            rows,
            initial_weights,
            Runtime(thread_count=1),
            checkpoints or MemoryCheckpointStore(),
            on_progress,
        )

    return train


@pytest.fixture(scope="session")
def tiny_weights_directory(trainer, tmp_path_factory):
    """A directory like models/weights, trained on the tiny encoder."""
    directory = tmp_path_factory.mktemp("weights")
    rows = {
        "roles": tiny_models.create_dialogues(3, behavior="question"),
        "entities": tiny_models.create_tagged_rows(8),
        "conditions": tiny_models.create_passages(8),
        "names": tiny_models.create_tagged_rows(8, labels=[("sister", "person")]),
        "risk": tiny_models.create_risk_excerpts(6),
        "risk-screen": tiny_models.create_risk_excerpts(6),
        "talk-type": tiny_models.create_talk_type_dialogues(2),
        "salience": tiny_models.create_annotated_sessions(2),
        "facts": tiny_models.create_tagged_rows(8, labels=[("sister", "medication")]),
    }
    for task, task_rows in rows.items():
        (directory / f"{task}.safetensors").write_bytes(trainer(task, (task_rows, task_rows)).to_bytes())
    return directory


@pytest.fixture
def tiny_built_in_weights(tiny_weights_directory, monkeypatch):
    monkeypatch.setattr(weights, "BUILT_IN_WEIGHTS_DIRECTORY", tiny_weights_directory)
    # The concept index and the past classifier fit only the real encoder.
    monkeypatch.setattr(TextModels, "concepts", SimpleNamespace(link=lambda mentions: [None] * len(mentions)))
    monkeypatch.setattr(
        TextModels, "past", SimpleNamespace(classify=lambda mentions: [False] * len(mentions))
    )


@pytest.fixture
def jsonl_writer(tmp_path):
    def write(rows, name="rows.jsonl"):
        (tmp_path / name).write_bytes(msgspec.json.Encoder().encode_lines(rows))
        return tmp_path / name

    return write
