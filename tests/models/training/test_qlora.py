import json

import pytest
import torch
from bitsandbytes.nn import Linear4bit
from hypothesis import given, settings
from hypothesis import strategies as st
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file
from transformers import MistralForSequenceClassification

from models import registry
from models.errors import ModelError
from models.published.qlora import load_quantized_model
from models.published.qlora_prompt import PromptBuilder, PromptConfig, format_prompt
from models.tasks import TASK_SPECS
from models.text.pretrained import load_tokenizer
from models.text.runtime import Runtime
from models.training import loop
from models.training.config import QloraConfig
from models.training.runner import train_to_file
from tests.support import tiny_models

PROJECTIONS = ["q_proj", "k_proj", "v_proj", "o_proj"]
ROWS = tiny_models.create_dialogues(1), tiny_models.create_dialogues(1, 1)


@pytest.fixture
def adapter(mistral, tmp_path):
    """An adapter directory written by peft."""
    torch.manual_seed(0)
    config = LoraConfig(
        task_type="SEQ_CLS", r=16, lora_alpha=8, target_modules=PROJECTIONS, init_lora_weights=False
    )
    get_peft_model(MistralForSequenceClassification.from_pretrained(mistral), config).save_pretrained(
        tmp_path / "id"
    )
    return tmp_path / "id"


def test_prompt_marks_utterance_in_context():
    actual = format_prompt("Guten Tag.", "Wie {geht} es?", "Gut.")
    assert actual.startswith("Du bist eine sehr intelligente Psychiaterin.\nUntersuche den Verlauf")
    assert actual.endswith(
        '("--").\n\n## AUSSAGE: Wie {geht} es?\n\n## KONTEXT:\nGuten Tag. -- Wie {geht} es? -- Gut.\n'
    )


@settings(max_examples=6, deadline=None, derandomize=True)
@given(words=st.integers(1, 400), context_words=st.integers(0, 900))
def test_long_utterance_is_split_without_truncation(mistral, words, context_words):
    texts = ["work " * context_words, " ".join(["panic"] * words), "walk " * context_words]
    prompts = PromptBuilder(load_tokenizer(mistral), PromptConfig(context=1, max_tokens=400)).build_prompts(
        texts, 1
    )
    assert max(map(len, prompts)) <= 400
    utterance_sections = [" ".join(tiny_models.VOCABULARY[i] for i in ids).split("# #")[1] for ids in prompts]
    assert sum(part.count("panic") for part in utterance_sections) == words


def test_adapter_output_matches_peft_with_nf4(adapter, mistral):
    texts = ["how do you feel?", "sad.", "and what was today"]
    predictor = registry.add_model(str(adapter), Runtime()).load(Runtime())
    ids = load_tokenizer(mistral).encode(format_prompt(texts[0], texts[1], texts[2])).ids
    with torch.no_grad():
        expected = PeftModel.from_pretrained(load_quantized_model(mistral, "cpu"), adapter)(
            torch.tensor([ids])
        ).logits.softmax(1)
    assert predictor.predict_patient_probabilities(texts)[1] == pytest.approx(expected[0, 1].item(), abs=1e-3)
    assert predictor.predict_patient_probabilities([]) == []
    state = next(
        part for part in predictor.model.modules() if isinstance(part, Linear4bit)
    ).weight.quant_state
    assert state.quant_type == "nf4"


def test_adapter_with_wrong_base_is_rejected(adapter, tmp_path):
    with pytest.raises(ModelError, match="does not work as a qlora"):
        registry.add_model(
            str(adapter), Runtime(), base=str(tiny_models.save_causal_model(tmp_path / "gpt2", "gpt2"))
        )


@pytest.mark.parametrize("kind", ["mistral", "gpt2"])
def test_qlora_resumes_deterministically_and_output_can_be_added(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_SECONDS", -1)
    training_config = QloraConfig(
        base=str(tiny_models.save_causal_model(tmp_path / kind, kind)),
        rate=1e-2,
        batch=2,
        context=0,
        epochs=1,
    )
    metrics = train_to_file(training_config, ROWS, tmp_path / "uninterrupted", Runtime(), print)

    def interrupt(progress):
        if progress.fraction > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_to_file(training_config, ROWS, tmp_path / "resumed", Runtime(), interrupt)
    steps = []
    train_to_file(training_config, ROWS, tmp_path / "resumed", Runtime(), steps.append)
    assert steps[1].fraction == 0.75
    uninterrupted, resumed = (
        load_file(tmp_path / name / "adapter_model.safetensors") for name in ("uninterrupted", "resumed")
    )
    assert all(
        torch.equal(uninterrupted[name], resumed[name]) and uninterrupted[name].any()
        for name in uninterrupted
    )

    config = json.loads((tmp_path / "uninterrupted" / "adapter_config.json").read_text())
    assert (config["r"], config["lora_alpha"], config["lora_dropout"]) == (16, 8, 0.05)
    assert kind != "mistral" or {name.split(".")[-1] for name in config["target_modules"]} == set(PROJECTIONS)
    assert {"accuracy", "F1 therapist", "F1 patient", "ROC-AUC"} <= metrics.keys()
    predictor = registry.add_model(str(tmp_path / "uninterrupted"), Runtime()).load(Runtime())
    error = TASK_SPECS["roles"].evaluate(predictor, ROWS[1], print)["calibration error"]
    assert error == pytest.approx(metrics["calibration error"], abs=0.01)
