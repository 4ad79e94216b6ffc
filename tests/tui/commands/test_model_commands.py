import json

import pytest
import typer
from typer.testing import CliRunner

from audit import network_guard
from engine.core.errors import describe_error
from tests.support import tiny_models
from tests.support.model_fixtures import (  # noqa: F401
    bert,
    checkpoint_store,
    jsonl_writer,
    mistral,
    store,
    tiny_built_in_weights,
    tiny_weights_directory,
    trainer,
)
from tui.commands import models

pytestmark = pytest.mark.usefixtures("tiny_built_in_weights")


@pytest.fixture
def run_cli(monkeypatch, tmp_path):
    """Invoke `models` in this process. The network guard is irreversible, so a stub records its call."""
    app = typer.Typer()
    models.register_commands(app)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")

    def invoke(*arguments):
        invoke.guard_enabled = False
        result = CliRunner().invoke(app, ["models", *map(str, arguments)])
        return describe_error(result.exception) if result.exit_code else result.stdout

    monkeypatch.setattr(network_guard, "enable_network_guard", lambda: setattr(invoke, "guard_enabled", True))
    return invoke


def test_train_add_use_and_evaluate(run_cli, jsonl_writer, bert):
    rows, dev = (
        jsonl_writer(tiny_models.create_passages(40)),
        jsonl_writer(tiny_models.create_passages(9, 1), "dev.jsonl"),
    )
    options = "--base", bert, "--epochs", 1, "--no-reversal", "--threads", 1, "--json"
    trained = json.loads(run_cli("train", "conditions", rows, "--dev", dev, *options))
    assert run_cli.guard_enabled
    assert "source head macro-F1" in trained
    assert "already exists" in run_cli("train", "conditions", rows, *options)
    assert run_cli("add", "conditions.safetensors", "--name", "lab") == "lab\n"
    assert run_cli.guard_enabled
    assert run_cli("use", "lab") == "conditions: lab\n"
    assert "* conditions lab" in " ".join(run_cli("list").split())
    evaluation = run_cli("evaluate", "conditions", dev, "--json")
    assert json.loads(evaluation)["calibration error"] == pytest.approx(
        trained["calibration error"], abs=0.01
    )
    assert run_cli("evaluate", "conditions", dev, "--json", "--model", "conditions.safetensors") == evaluation
    assert run_cli("evaluate", "conditions", dev, "--json", "--model", "built-in") != evaluation
    assert "macro-F1" in run_cli(
        "train", "conditions", rows, "--start", "lab", "--epochs", 1, "--out", "on.safetensors"
    )
    run_cli("use", "built-in")
    assert {
        model["name"] for model in json.loads(run_cli("list", "--json"))["models"] if model["in_use"]
    } == {"built-in"}


@pytest.mark.parametrize(
    "line",
    [
        '{"text": "a secret"',
        '{"text": "a secret"}',
        '{"text": " ", "spans": []}',
        '{"text": "a secret", "spans": [{"start": 2, "end": 99, "label": "Symptom"}]}',
        '{"text": "a secret", "spans": [{"start": 2, "end": 4, "label": "secret"}]}',
        "[" * 5000,
    ],
    ids=range(6),
)
def test_malformed_row_is_reported_before_any_download(line, run_cli, jsonl_writer):
    file = jsonl_writer(tiny_models.create_tagged_rows(2))
    file.write_text(file.read_text() + line)
    output = run_cli("train", "entities", file, "--base", "lab/never-fetched")
    assert output.startswith("rows.jsonl, line 3: ")
    assert "secret" not in output


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        ("train moods rows.jsonl", "no task moods"),
        ("train entities", "No rows"),
        ("train entities absent.jsonl", "absent.jsonl"),
        ("train entities rows.jsonl --no-reversal", "no effect for entities"),
        ("train entities rows.jsonl --context 2", "no effect without --qlora"),
        ("train entities rows.jsonl --out no/where.safetensors", "no folder"),
        ("train entities rows.jsonl --start built-in --frozen-epochs 1", "already trained"),
        ("train roles rows.jsonl --qlora", "a --base"),
        ("train roles --from-vault", "entities alone"),
        ("train entities --from-vault --out x.safetensors", "--out has no effect"),
        ("add rows.jsonl", "not a .safetensors file"),
        ("use nothing", "No model nothing"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, expected_error, run_cli, jsonl_writer):
    jsonl_writer(tiny_models.create_tagged_rows(5))
    assert expected_error in run_cli(*arguments.split())
