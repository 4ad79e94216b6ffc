"""Trains on the vault's final codes and proposes codes for the rest. The weights are never stored."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from audit.actions import AuditAction
from engine.coding.proposals import (
    CodingTask,
    build_proposals,
    build_query_dialogue,
    build_training_dialogue,
    list_tasks,
)
from engine.core.errors import UserError
from engine.services.codes import iter_sessions, require_codebook, save_changes, select_session_ids
from engine.vault import Vault
from engine.worker import Worker
from models.codes.examples import LinearWeights


class ClassifierReport(NamedTuple):
    scheme: str
    code: str | None  # of a span scheme
    examples: int  # utterances, or sentences for a span code
    kappa: float | None  # cross-validated; None if there were too few examples to train


class ProposalOutcome(NamedTuple):
    session_id: str
    utterances: int
    mean_confidence: float


def propose_missing_codes(
    vault: Vault,
    session_ids: Sequence[str] | None,
    device: str,
    on_progress: Callable[[int, int], None] = lambda done_count, total_count: None,
) -> tuple[list[ClassifierReport], list[ProposalOutcome]]:
    """Replace the proposals in `session_ids`, or in all sessions. Outcomes are least certain first."""
    tasks, target_ids = list_tasks(require_codebook(vault)), select_session_ids(vault, session_ids)
    dialogues = {
        session_id: dialogue
        for session_id, session in iter_sessions(vault, select_session_ids(vault, None))
        if (dialogue := build_training_dialogue(session, tasks)).examples
    }
    with Worker() as worker:
        classifiers = {}
        if dialogues:
            vault.log(AuditAction.TRAINING_CODES, *dialogues)
            classifiers = worker.train_code_classifiers(list(dialogues.values()), device)
        if not classifiers:
            raise UserError(
                "There is too little to learn from: a scheme needs 10 examples each of two codes, or of a "
                "code and its absence. Code more turns, and finish the coding of each session."
            )
        weights = {task: classifier.weights for task, classifier in classifiers.items()}
        outcomes: list[ProposalOutcome] = []
        for done_count, session_id in enumerate(target_ids):
            on_progress(done_count, len(target_ids))
            outcomes += filter(
                None, [_propose_for_session(vault, worker, session_id, tasks, weights, device)]
            )
    reports = [
        ClassifierReport(
            task.scheme.name,
            task.code,
            sum(example.task == index for dialogue in dialogues.values() for example in dialogue.examples),
            classifiers[index].kappa if index in classifiers else None,
        )
        for index, task in enumerate(tasks)
    ]
    return reports, sorted(outcomes, key=lambda outcome: outcome.mean_confidence)


def _propose_for_session(
    vault: Vault,
    worker: Worker,
    session_id: str,
    tasks: Sequence[CodingTask],
    weights: Mapping[int, LinearWeights],
    device: str,
) -> ProposalOutcome | None:
    while (
        dialogue := build_query_dialogue(session := vault.sessions.load(session_id), tasks, weights)
    ).examples:
        predictions = worker.predict_codes(dict(weights), dialogue, device)
        changes = build_proposals(session, tasks, dialogue.examples, predictions)
        with vault.database.hold_write_lock():
            if vault.sessions.load(session_id) == session:  # retry if it was edited meanwhile
                save_changes(vault, session_id, "propose-codes", session, changes)
                confidences = [
                    r.confidence or 0 for u in changes.values() for r in u.ratings if r.is_proposal
                ]
                return ProposalOutcome(session_id, len(changes), round(fmean(confidences), 3))
    return None
