"""Sends the training data to a worker process and stores its checkpoints and weights in the vault."""

import contextlib
from typing import TYPE_CHECKING, NamedTuple

from audit.actions import AuditAction
from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.core.options import AnalysisOptions
from engine.finetuning.training_data import build_training_split
from engine.maintenance.erasure import erase_trained_weights, has_finetuned_weights
from engine.vault.kinds import DocumentAction, DocumentKind
from engine.worker import Worker
from engine.worker.messages import CheckpointUpdate, ProgressUpdate, TrainRequest, Update
from models.training.progress import TrainingProgress, TrainingProgressCallback

if TYPE_CHECKING:
    from engine.vault import Vault

ERASURE_ACTIONS = (AuditAction.SESSION_ERASE, AuditAction.CLIENT_ERASE)


class FinetuningResult(NamedTuple):
    adopted: bool
    before: float
    after: float
    taught_sessions: int
    held_out_sessions: int

    def __str__(self) -> str:
        return str(self.message)

    @property
    def message(self) -> UserMessage:
        scores = UserMessage(
            "On sessions that it did not learn from, it agrees with your decisions to {after:.1%}, against "
            "{before:.1%} before (F1).",
            after=self.after,
            before=self.before,
        )
        if self.adopted:
            return UserMessage(
                "The retrained model is better and now in use. {scores} Stored sessions stay as they are.",
                scores=scores,
            )
        return UserMessage("The retrained model is no better, so it was dropped. {scores}", scores=scores)


def finetune_tagger(
    vault: "Vault",
    options: AnalysisOptions,
    on_progress: TrainingProgressCallback,
    *,
    epochs: int | None = None,
    seed: int = 0,
) -> FinetuningResult:
    """Fine-tune the tagger, and adopt the weights if the held-out F1 improves.

    `on_progress` may raise to cancel; the next call resumes from the checkpoint.
    """
    start_entry_number = vault.get_audit_head().number
    if has_finetuned_weights(vault) and has_erasure_since(
        vault, get_last_entry_number(vault, DocumentKind.ENTITY_WEIGHTS.save_action)
    ):
        # Version 0.1.0 kept weights that may encode erased data; they must not win the comparison.
        delete_finetuned_weights(vault)
        notice = "dropped the earlier tagger: it had learnt from sessions before an erasure"
        on_progress(TrainingProgress(notice, 0.0, is_persistent=True))
    session_ids, train_sessions, held_out_sessions = build_training_split(vault, signals=options.signals)

    def store_document(kind: DocumentKind, data: bytes) -> None:
        with vault.database.hold_write_lock():
            if has_erasure_since(vault, start_entry_number):
                raise UserError(
                    "Something was erased during the training, so nothing was kept. Start it again."
                )
            vault.documents.put(None, kind, data)

    def on_update(update: Update) -> None:
        if isinstance(update, CheckpointUpdate):
            store_document(DocumentKind.TRAINING_CHECKPOINT, update.data)
        elif isinstance(update, ProgressUpdate):
            on_progress(update.progress)

    vault.log(AuditAction.TRAINING_START, *session_ids)
    weights = vault.documents.get(None, DocumentKind.ENTITY_WEIGHTS)
    checkpoint = vault.documents.get(None, DocumentKind.TRAINING_CHECKPOINT)
    with Worker() as worker:
        request = TrainRequest(train_sessions, held_out_sessions, options, epochs, seed, weights, checkpoint)
        result = worker.train(request, on_update)
    adopted = result.trained_f1 > result.baseline_f1
    if adopted:
        store_document(DocumentKind.ENTITY_WEIGHTS, result.entity_weights)
    vault.documents.delete(None, DocumentKind.TRAINING_CHECKPOINT)
    detail = f"F1 {result.baseline_f1:.3f} to {result.trained_f1:.3f}"
    vault.log(AuditAction.TRAINING_ADOPT if adopted else AuditAction.TRAINING_DISCARD, detail=detail)
    # The result is committed; a busy or full vault only keeps free pages.
    with contextlib.suppress(UserError):
        vault.database.purge_deleted_pages()
    return FinetuningResult(
        adopted, result.baseline_f1, result.trained_f1, len(train_sessions), len(held_out_sessions)
    )


def delete_finetuned_weights(vault: "Vault") -> bool:
    """Delete the fine-tuned weights and checkpoint. Return True if weights existed."""
    had_weights = has_finetuned_weights(vault)
    if notices := erase_trained_weights(vault):
        raise UserError(" ".join(notices))
    return had_weights


def has_erasure_since(vault: "Vault", entry_number: int) -> bool:
    return any(get_last_entry_number(vault, action) > entry_number for action in ERASURE_ACTIONS)


def get_last_entry_number(vault: "Vault", action: AuditAction | DocumentAction) -> int:
    return max((entry.number for entry in vault.list_audit_entries(action=action, limit=1)), default=-1)
