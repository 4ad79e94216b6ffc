"""Erasure in two steps: a plan that the user confirms, then its execution."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from engine.core.errors import UserError
from engine.maintenance import erasure
from engine.notes import is_finalized
from engine.vault import SessionInfo, Vault

type ErasureScope = Literal["audio", "session", "client"]

_ERASE_FUNCTIONS: dict[ErasureScope, Callable[[Vault, str], list[str]]] = {
    "audio": erasure.erase_audio,
    "session": erasure.erase_session,
    "client": erasure.erase_client,
}


@dataclass(frozen=True)
class ErasurePlan:
    scope: ErasureScope
    subject_id: str  # a client id for the scope "client", otherwise a session id
    sessions: list[SessionInfo]
    finalized_note_count: int  # of the notes that would be erased


def plan_erasure(vault: Vault, scope: ErasureScope, subject_id: str) -> ErasurePlan:
    sessions = vault.sessions.all(subject_id) if scope == "client" else [vault.sessions.get_info(subject_id)]
    note_count = 0 if scope == "audio" else sum(is_finalized(vault, session.id) for session in sessions)
    return ErasurePlan(scope, subject_id, sessions, note_count)


def execute_erasure(
    vault: Vault,
    plan: ErasurePlan,
    *,
    include_finalized_notes: bool = False,
    cancel_job: Callable[[str], None] = lambda session_id: None,
) -> list[str]:
    """Erase the subject of `plan` and return notices. `cancel_job` is called for each queued session.

    Finalized notes may be subject to a retention period, so they require `include_finalized_notes`.
    """
    current = plan_erasure(vault, plan.scope, plan.subject_id)  # a note may have been finalized since
    if current.finalized_note_count and not include_finalized_notes:
        raise UserError(
            "Nothing was erased: a finalised note would be erased too. Erase again to confirm it."
        )
    for session in current.sessions:
        if session.state == "queued":
            cancel_job(session.id)
    return _ERASE_FUNCTIONS[plan.scope](vault, plan.subject_id)
