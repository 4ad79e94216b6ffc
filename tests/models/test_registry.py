import shutil

import pytest

from engine.core.options import AnalysisOptions
from engine.core.session import Session, Utterance
from engine.pipeline.text import analyze_text
from models import hub, registry
from models.errors import ModelError
from models.inference import TextModels
from models.text.runtime import Runtime
from tests.support import tiny_models

pytestmark = pytest.mark.usefixtures("tiny_built_in_weights")
SESSION = Session(
    utterances=(Utterance("how do you feel?"), Utterance("i feel sad and my sister was fine", role="patient"))
)


def add_and_select(path):
    model = registry.add_model(str(path), Runtime())
    registry.select_model(model.task, model)
    return model


def analyze_session():
    return analyze_text(SESSION, AnalysisOptions(), TextModels())


def test_selected_models_are_used_and_recorded_until_deselected(tmp_path, bert):
    before = analyze_session()
    tiny_models.save_therapybert(tmp_path / "ner", bert)
    tiny_models.save_mentalbert(tmp_path / "dann")
    ner, dann = add_and_select(tmp_path / "ner"), add_and_select(tmp_path / "dann")
    shutil.rmtree(tmp_path / "ner")
    after = analyze_session()
    assert after.models == before.models | {
        "entities": f"ner {ner.digest}",
        "conditions": f"dann {dann.digest}",
    }
    assert after.utterances[1].entities != before.utterances[1].entities
    assert after.utterances[1].signal != before.utterances[1].signal
    registry.select_model("entities", None)
    registry.remove_model("dann")
    assert analyze_session() == before
    assert registry.list_models() == [ner]


@pytest.mark.parametrize("behavior", [None, "question"])
def test_role_model_predicts_behavior_only_if_trained_on_it(behavior, trainer, tmp_path):
    rows = (
        tiny_models.create_dialogues(2, behavior=behavior),
        tiny_models.create_dialogues(1, behavior="question"),
    )
    (tmp_path / "lab.safetensors").write_bytes(trainer("roles", rows).to_bytes())
    add_and_select(tmp_path / "lab.safetensors")
    versions = analyze_session().models
    assert versions["roles"].startswith("lab ")
    assert versions["behaviour"].startswith("lab " if behavior else "built-in ")


def test_duplicate_name_and_wrong_task_are_rejected(tiny_weights_directory):
    first = registry.add_model(str(tiny_weights_directory / "names.safetensors"), Runtime(), name="lab")
    with pytest.raises(ModelError, match="Another model is called lab"):
        registry.add_model(str(tiny_weights_directory / "entities.safetensors"), Runtime(), name="lab")
    assert registry.list_models() == [first]
    with pytest.raises(ModelError, match="for names, not roles"):
        registry.select_model("roles", first)


@pytest.mark.parametrize("name", ["../up", "a/b", "built-in", "x" * 81])
def test_invalid_model_name_is_rejected(name, tiny_weights_directory):
    with pytest.raises(ModelError, match="cannot be a model's name"):
        registry.add_model(str(tiny_weights_directory / "names.safetensors"), Runtime(), name=name)


def test_moved_base_is_reported_and_can_be_replaced(trainer, tmp_path):
    base, rows = tiny_models.save_encoder(tmp_path / "old"), tiny_models.create_tagged_rows(4)
    (tmp_path / "lab.safetensors").write_bytes(trainer("entities", (rows, rows), base=str(base)).to_bytes())
    add_and_select(tmp_path / "lab.safetensors")
    base.rename(tmp_path / "new")
    with pytest.raises(ModelError, match="needs the directory"):
        analyze_session()
    registry.add_model(str(tmp_path / "lab.safetensors"), Runtime(), base=str(tmp_path / "new"))
    assert analyze_session().models["entities"].startswith("lab ")


@pytest.mark.parametrize(
    "name", ["", "nowhere", "a/b/c", "../b", "a--b/c", "out/lab.safetensors", "https://a/b"]
)
def test_invalid_repository_id_is_rejected(name):
    with pytest.raises(ModelError, match="neither on this computer nor a hub name"):
        hub.resolve_entry("checkpoint", name)
