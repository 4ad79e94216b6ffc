"""Validates a `TrainingConfig` and resolves it to model metadata and a schedule."""

from msgspec.structs import replace
from transformers import AutoConfig

from models import hub
from models.errors import ModelError
from models.tasks import TASK_SPECS
from models.text.backbone import SPLITTABLE_MODEL_TYPES
from models.text.encoder import WINDOW_TOKENS
from models.text.pretrained import LOCAL_ONLY_OPTIONS, load_tokenizer
from models.text.task_spec import Schedule
from models.text.weights import DEFAULT_ENCODER, SHARED_LAYER_COUNT, ModelMetadata, Weights
from models.training.config import TrainingConfig

FULL_TUNING_LEARNING_RATE = 2e-5


def resolve_config(config: TrainingConfig, initial_weights: Weights | None) -> tuple[ModelMetadata, Schedule]:
    metadata = initial_weights.metadata if initial_weights else create_metadata(config)
    defaults = TASK_SPECS[config.task].schedule
    frozen_epochs, unfrozen_epochs = defaults.frozen_epochs, defaults.unfrozen_epochs
    has_tower = initial_weights is not None and metadata.tuning != "none"
    if has_tower or not metadata.shared_layers or config.full:
        frozen_epochs, unfrozen_epochs = int(not has_tower), unfrozen_epochs or frozen_epochs
    frozen_epochs, unfrozen_epochs = (
        get_or_default(config.frozen_epochs, frozen_epochs),
        get_or_default(config.epochs, unfrozen_epochs),
    )
    if has_tower and frozen_epochs:
        raise ModelError("The upper layers of the --start weights are already trained. Omit --frozen-epochs.")
    if not frozen_epochs + unfrozen_epochs:
        raise ModelError("There is no epoch to train. Give --epochs or --frozen-epochs above 0.")
    if not has_tower:
        is_head_only = not unfrozen_epochs and metadata.shared_layers
        metadata = replace(metadata, tuning="none" if is_head_only else "full" if config.full else "lora")
    learning_rate = get_or_default(
        config.rate, FULL_TUNING_LEARNING_RATE if metadata.tuning == "full" else defaults.tower_learning_rate
    )
    return metadata, Schedule(
        frozen_epochs,
        unfrozen_epochs,
        get_or_default(config.head_rate, defaults.head_learning_rate),
        learning_rate,
        config.seed,
    )


def create_metadata(config: TrainingConfig) -> ModelMetadata:
    shared_layers = get_or_default(
        config.shared_layers, SHARED_LAYER_COUNT if config.base == DEFAULT_ENCODER and not config.full else 0
    )
    validate_encoder(config.base, shared_layers)
    metadata = ModelMetadata(
        task=config.task, labels=TASK_SPECS[config.task].labels, base=config.base, shared_layers=shared_layers
    )
    return replace(metadata, rank=get_or_default(config.rank, metadata.rank))


def validate_encoder(base: str, shared_layers: int) -> None:
    directory, name = hub.get_entry_path(base), hub.get_display_name(base)
    if not all((directory / file).is_file() for file in ("config.json", "tokenizer.json")):
        raise ModelError(
            "{name} lacks config.json or tokenizer.json. Save the model and its tokenizer there.", name=name
        )
    try:
        config = AutoConfig.from_pretrained(directory, **LOCAL_ONLY_OPTIONS)
    except (OSError, ValueError):
        raise ModelError(
            "{name} has an architecture that Transformers does not support. Choose another --base.", name=name
        ) from None
    if config.is_encoder_decoder or len(load_tokenizer(directory).encode("").ids) != 2:
        raise ModelError(
            "{name} is not an encoder. Choose one, or train roles on a causal model with --qlora.", name=name
        )
    if getattr(config, "max_position_embeddings", WINDOW_TOKENS + 2) < WINDOW_TOKENS + 2:
        raise ModelError(
            "{name} has a maximum length below {window_tokens} tokens. Choose another --base.",
            name=name,
            window_tokens=WINDOW_TOKENS + 2,
        )
    if shared_layers and (
        config.model_type not in SPLITTABLE_MODEL_TYPES or shared_layers >= config.num_hidden_layers
    ):
        raise ModelError(
            "{name} cannot be split after layer {shared_layers}. Omit --shared-layers.",
            name=name,
            shared_layers=shared_layers,
        )


def get_or_default[Value](value: Value | None, default: Value) -> Value:
    return default if value is None else value
