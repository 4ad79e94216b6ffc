"""Fine-tunes the entity tagger on reviewed entities. The weights are client data and stay in the vault."""

from engine.finetuning.coordinator import FinetuningResult, delete_finetuned_weights, finetune_tagger
from engine.maintenance.erasure import has_finetuned_weights
from models.training.progress import TrainingProgress

__all__ = [
    "FinetuningResult",
    "TrainingProgress",
    "delete_finetuned_weights",
    "finetune_tagger",
    "has_finetuned_weights",
]
