"""Loads a predictor from a checkpoint in any supported layout."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from models import hub
from models.errors import ModelError
from models.published.layouts import NATIVE_WEIGHTS_FILE, CheckpointLayout, read_weights
from models.published.statuses import StatusTagger
from models.tasks import TASK_SPECS
from models.text.runtime import Runtime
from models.text.weights import Task, Weights, load_built_in_weights

SMOKE_TEST_TEXT = "My anxiety has been through the roof since my ex-husband called me."


def create_predictor(weights: Weights, runtime: Runtime, *, private: bool = False) -> Any:
    spec = TASK_SPECS[weights.metadata.task]
    return spec.create_predictor(runtime.load(weights, spec.create_head, private=private))


def load_native_weights(path: Path, base: str | None) -> Weights:
    """Load weights from a file or a registered model's directory. `base` overrides the stored base."""
    weights = read_weights(path / NATIVE_WEIGHTS_FILE if path.is_dir() else path)
    return replace(
        weights, metadata=msgspec.structs.replace(weights.metadata, base=base or weights.metadata.base)
    )


def load_predictor(
    layout: CheckpointLayout, directory: Path, base: str | None, runtime: Runtime, *, private: bool = False
) -> Any:
    if layout == "therapy-tui":
        return create_predictor(load_native_weights(directory, base), runtime, private=private)
    if layout == "mentalbert":
        from models.published.mentalbert import MentalBert

        return MentalBert(directory, runtime.device)
    base_directory = hub.get_entry_path(base) if base else directory
    if layout == "qlora":
        from models.published.qlora import CausalRolePredictor

        return CausalRolePredictor.load(directory, base_directory, runtime.device)
    from models.published.therapybert import TherapyBert

    return StatusTagger(
        TherapyBert(directory, base_directory, runtime.device).tag,
        create_predictor(load_built_in_weights("entities"), runtime).model,
    )


def validate_checkpoint(
    task: Task, layout: CheckpointLayout, directory: Path, base: str | None, runtime: Runtime, source: str
) -> None:
    """Raise ModelError if the checkpoint fails on one sentence, so that it cannot fail later in a job."""
    try:
        TASK_SPECS[task].predict(load_predictor(layout, directory, base, runtime), [SMOKE_TEST_TEXT])
    except MemoryError:
        raise
    except ModelError as error:
        raise error.with_source(source) from None
    except Exception as error:  # each library raises its own exception types for an invalid file
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise ModelError(
            "{source} does not work as a {layout} checkpoint ({error_type}: {cause}). Check that its files "
            "are complete and from the same checkpoint.",
            source=source,
            layout=layout,
            error_type=type(error).__name__,
            cause=cause,
        ) from None
