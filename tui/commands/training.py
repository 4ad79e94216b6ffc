"""`models train`, `evaluate` and `forget`."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from engine.core.errors import UserError
from tui.commands.common import (
    DeviceOption,
    JsonOption,
    PassphraseOption,
    VaultOption,
    format_examples,
    print_stderr,
    unlock_vault,
)
from tui.commands.model_setup import download_models, get_requested_device
from tui.commands.progress import ProgressReporter

if TYPE_CHECKING:
    from engine.finetuning import TrainingProgress

TaskArgument = Annotated[
    str,
    typer.Argument(
        metavar="TASK",
        help="roles, entities, conditions, names, risk-screen, risk, salience, facts or talk-type.",
    ),
]
ROWS_ARGUMENT = typer.Argument(
    metavar="ROWS", help="JSONL files, as docs/train.md describes.", readable=False
)


def create_integer_option(help: str, minimum: int = 1, maximum: int = 10**6) -> Any:
    return typer.Option(min=minimum, max=maximum, metavar="N", help=help)


def create_fraction_option(help: str) -> Any:
    return typer.Option(min=0, max=1, metavar="X", help=help)


def register_commands(group: typer.Typer) -> None:
    group.command("train", epilog=format_examples("models train entities rows.jsonl --start built-in"))(
        train_model
    )
    group.command("evaluate", epilog=format_examples("models evaluate entities test.jsonl"))(evaluate_model)
    group.command("forget")(forget_tagger)


def train_model(
    task: TaskArgument,
    rows: Annotated[list[Path] | None, ROWS_ARGUMENT] = None,
    dev: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Rows that choose the best epoch. Else a tenth of ROWS."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="PATH", help="TASK.safetensors if left out.")] = None,
    base: Annotated[
        str | None, typer.Option(metavar="HUB|FOLDER", help="Any encoder, in place of ours.")
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Go on from built-in, an added model or a file.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Tune the layers themselves, not an adapter.")] = False,
    epochs: Annotated[int | None, create_integer_option("Epochs with the encoder unfrozen.", 0)] = None,
    frozen_epochs: Annotated[
        int | None, create_integer_option("Epochs before that, for the head alone.", 0)
    ] = None,
    rate: Annotated[
        float | None, create_fraction_option("Learning rate of the adapter or the encoder.")
    ] = None,
    head_rate: Annotated[float | None, create_fraction_option("Learning rate of the head.")] = None,
    rank: Annotated[int | None, create_integer_option("Rank of the LoRA adapter.", maximum=1024)] = None,
    shared_layers: Annotated[int | None, create_integer_option("Lower layers that stay frozen.", 0)] = None,
    reversal: Annotated[
        float | None, create_fraction_option("conditions: the weight of the reversed gradient.")
    ] = None,
    no_reversal: Annotated[bool, typer.Option("--no-reversal", help="conditions: --reversal 0.")] = False,
    qlora: Annotated[
        bool, typer.Option("--qlora", help="roles: the QLoRA recipe on a causal --base.")
    ] = False,
    batch: Annotated[int | None, create_integer_option("--qlora: sentences a step.")] = None,
    context: Annotated[int | None, create_integer_option("--qlora: sentences shown on each side.", 0)] = None,
    most_tokens: Annotated[int | None, create_integer_option("--qlora: the longest prompt.", 128)] = None,
    sample: Annotated[
        int | None, create_integer_option("--qlora: use this many training and dev sentences.")
    ] = None,
    seed: Annotated[int, create_integer_option("The same seed gives the same weights.", 0, 2**32)] = 0,
    device: DeviceOption = None,
    threads: Annotated[int | None, create_integer_option("Processor threads.", maximum=1024)] = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="For public rows only: keep their states on disk.")
    ] = None,
    from_vault: Annotated[
        bool, typer.Option("--from-vault", help="entities: learn from your decisions in review.")
    ] = False,
    as_json: JsonOption = False,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Train a text model. Prints its figures on the dev rows; an interrupted run goes on where it was."""
    architecture_options = {"base": base, "full": full or None, "rank": rank, "shared_layers": shared_layers}
    encoder_options = architecture_options | {"frozen_epochs": frozen_epochs, "head_rate": head_rate}
    adversary_options = {"reversal": 0.0 if no_reversal else reversal}
    qlora_options = {"batch": batch, "context": context, "most_tokens": most_tokens, "sample": sample}
    if from_vault:
        file_options = {
            "dev": dev,
            "out": out,
            "start": start,
            "cache": cache,
            "threads": threads,
            "rate": rate,
        }
        reject_options(
            encoder_options | adversary_options | qlora_options | file_options | {"qlora": qlora or None},
            "with --from-vault",
        )
        if task != "entities" or rows:
            raise UserError(
                "The vault teaches entities alone, without files. Run `models train entities --from-vault`."
            )
        return finetune_from_vault(vault, passphrase_file, epochs, seed, device, as_json)

    from audit.network_guard import enable_network_guard
    from engine.model_management import text_models

    task_name = text_models.parse_task(task)
    if not rows:
        raise UserError("No rows were given. Name a JSONL file; docs/train.md describes it.")
    if task_name != "conditions":
        reject_options(adversary_options, f"for {task}")
    if start:
        reject_options(architecture_options, "with --start")
    weights = text_models.load_initial_weights(task_name, start) if start else None
    common_options = {
        "base": weights.metadata.base if weights else text_models.resolve_base_model(base),
        "epochs": epochs,
        "rate": rate,
    }
    config: text_models.TrainingConfig | text_models.QloraConfig
    if qlora:
        reject_options(encoder_options | {"base": None, "start": start, "cache": cache}, "with --qlora")
        if task_name != "roles" or not base or epochs == 0:
            raise UserError(
                "--qlora trains roles on a causal model for an epoch or more. Give `roles` and a --base."
            )
        config = text_models.QloraConfig(**drop_unset(qlora_options | common_options), seed=seed)
    else:
        reject_options(qlora_options, "without --qlora")
        config = text_models.TrainingConfig(
            **drop_unset(encoder_options | adversary_options | common_options), task=task_name, seed=seed
        )
    examples = text_models.load_dataset_splits(task_name, rows, dev, seed)
    out = out or Path(f"{task}-qlora" if qlora else f"{task}.safetensors")
    text_models.validate_output_path(out, is_directory=qlora)
    download_models(text_models.list_missing_downloads(config.base))
    enable_network_guard()
    with report_training_progress() as on_progress:
        run = text_models.TrainingRequest(config, examples, out, weights, cache)
        metrics = text_models.train_model(run, get_requested_device(device), threads, on_progress)
    print_metrics(metrics, as_json)
    print_stderr(f"Wrote {out}. `therapy-tui models add` takes it.")


def drop_unset(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def reject_options(options: dict[str, Any], condition: str) -> None:
    for name in drop_unset(options):
        raise UserError(f"--{name.replace('_', '-')} has no effect {condition}. Leave it out.")


@contextmanager
def report_training_progress() -> Iterator[Callable[[TrainingProgress], None]]:
    """Yield a progress callback. Persistent reports, such as epoch scores, are printed as lines."""
    with ProgressReporter() as reporter:

        def on_progress(progress: TrainingProgress) -> None:
            if progress.is_persistent:
                print_stderr(progress.stage)
            else:
                reporter.update(progress.stage, progress.fraction)

        yield on_progress


def finetune_from_vault(
    vault_directory: Path | None,
    passphrase_file: Path | None,
    epochs: int | None,
    seed: int,
    device: str | None,
    as_json: bool,
) -> None:
    with unlock_vault(vault_directory, passphrase_file) as vault, report_training_progress() as on_progress:
        from engine.core.settings import load_settings
        from engine.finetuning import finetune_tagger

        result = finetune_tagger(
            vault,
            load_settings().build_analysis_options(device=device),
            on_progress,
            epochs=epochs,
            seed=seed,
        )
    print(json.dumps(result._asdict()) if as_json else result)


def evaluate_model(
    task: TaskArgument,
    rows: Annotated[list[Path], ROWS_ARGUMENT],
    model: Annotated[
        str | None, typer.Option(metavar="NAME|PATH", help="built-in, an added model or a trained one.")
    ] = None,
    device: DeviceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score the model in use, or another, on labelled rows."""
    from audit.network_guard import enable_network_guard
    from engine.model_management import text_models

    task_name = text_models.parse_task(task)
    examples = text_models.read_row_files(task_name, rows)
    download_models(text_models.list_downloads_to_evaluate(task_name, model))
    enable_network_guard()
    with ProgressReporter() as progress:
        metrics = text_models.evaluate_model(
            task_name,
            examples,
            model,
            get_requested_device(device),
            lambda fraction: progress.update("Scoring", fraction),
        )
    print_metrics(metrics, as_json)


def print_metrics(metrics: dict[str, float], as_json: bool) -> None:
    if as_json:
        print(json.dumps(metrics))
        return
    for name, value in metrics.items():
        print(f"{name:<36}{round(value, 3):g}")


def forget_tagger(vault: VaultOption = None, passphrase_file: PassphraseOption = None) -> None:
    """Drop the tagger that this vault learnt from review. Your decisions stay."""
    with unlock_vault(vault, passphrase_file) as unlocked_vault:
        from engine import finetuning

        was_deleted = finetuning.delete_finetuned_weights(unlocked_vault)
    print_stderr("The learnt tagger is gone." if was_deleted else "This vault holds no learnt tagger.")
