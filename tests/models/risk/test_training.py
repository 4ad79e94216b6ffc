import torch

from engine.model_management.text_models import load_initial_weights
from models import loading
from models.risk.detector import RiskDetector
from models.risk.head import ATTENTION_HEADS, pool_segments
from models.tasks import TASK_SPECS
from models.text.runtime import Runtime
from models.text.segments import Segment
from tests.support import tiny_models


def test_pooling_reads_only_the_tokens_of_each_segment():
    values = torch.randn(9, 16, generator=torch.Generator().manual_seed(0))
    logits = values[:, :ATTENTION_HEADS]
    together = pool_segments(values, logits, torch.tensor([0, 2]), torch.tensor([2, 9]))
    alone = pool_segments(values[2:], logits[2:], torch.tensor([0]), torch.tensor([7]))
    assert torch.allclose(together[1:], alone, atol=1e-5)


def test_trained_detector_finds_the_labeled_turn_beyond_the_first_window(trainer, tmp_path):
    rows = tiny_models.create_risk_excerpts(128), tiny_models.create_risk_excerpts(8, seed=1)
    screen_weights = trainer("risk-screen", rows, frozen_epochs=16, epochs=0)
    (path := tmp_path / "screen.safetensors").write_bytes(screen_weights.to_bytes())
    verifier_weights = trainer(
        "risk", rows, initial_weights=load_initial_weights("risk", str(path)), frozen_epochs=0, epochs=2
    )
    detector = RiskDetector(
        *(loading.create_predictor(w, Runtime()) for w in (screen_weights, verifier_weights))
    )
    turns = [*rows[1][1].turns] * 150 + [*rows[1][0].turns]
    findings = detector.detect([Segment.from_text(turn.text, turn.role) for turn in turns])
    assert [(finding.topic, finding.segments) for finding in findings] == [("suicide", [301])]
    assert TASK_SPECS["risk"].evaluate(detector.verifier, rows[1], print)["disclosures surfaced"] == 1
