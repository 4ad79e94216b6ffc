"""Analyzes stored sessions again, without the app's job queue."""

from collections.abc import Iterator, Sequence

from engine.core.errors import UserError
from engine.core.options import AnalysisOptions
from engine.jobs import JobUpdate, create_worker, run_job
from engine.vault import Vault
from engine.vault.clients import require_session_consent


def reanalyze_sessions(
    vault: Vault, session_ids: Sequence[str], options: AnalysisOptions
) -> Iterator[JobUpdate]:
    """Yield one outcome for each of `session_ids`. A session that cannot be queued keeps its state."""
    with create_worker(vault) as worker:
        for session_id in session_ids:
            try:
                _queue_session(vault, session_id)
            except UserError as error:
                yield JobUpdate(session_id, "failed", error=error.message)
            else:
                yield run_job(vault, worker, session_id, options, lambda update: None)


def _queue_session(vault: Vault, session_id: str) -> None:
    with vault.database.hold_write_lock():
        info = vault.sessions.get_info(session_id)
        if info.state == "recording":
            raise UserError("This session is still being recorded. Stop the recording first.")
        with vault.database.read_transaction() as view:
            require_session_consent(view, info)
        vault.sessions.set_state(session_id, "queued")
