"""Runs the queued sessions' jobs in a background thread. A live recording has priority; prose is last."""

import contextlib
import threading
from collections.abc import Callable
from functools import partial

from engine.core.errors import UserError
from engine.core.settings import Settings
from engine.jobs.job import JobListener, JobUpdate, create_worker, run_job
from engine.jobs.prose import ProseUpdate, describe_prose_error, is_prose_enabled, update_stored_prose
from engine.vault import Vault
from engine.worker import Worker, WorkerInterruptedError

IDLE_TIMEOUT_SECONDS = 60  # then the worker exits, which frees its memory


class JobQueue:
    def __init__(
        self,
        vault: Vault,
        get_settings: Callable[[], Settings],
        on_update: JobListener,
        on_prose_update: Callable[[ProseUpdate], None] = lambda update: None,
    ) -> None:
        self.text_worker = create_worker(vault)  # for edits and names, which must not wait behind a job
        self._vault, self._get_settings, self._on_update = vault, get_settings, on_update
        self._worker = create_worker(vault)
        self._thread = threading.Thread(target=self._run_jobs, name="jobs", daemon=True)
        self._condition = threading.Condition()
        self._current_session_id: str | None = None
        self._live_session_id: str | None = None
        self._failed_session_ids: set[str] = set()  # also if a full disk prevented storing the state
        self._is_stopped = False
        self._on_prose_update = on_prose_update
        self._prose_session_ids: dict[str, None] = {}  # an ordered set; the last one is next

    def start(self) -> None:
        self._thread.start()

    def notify(self) -> None:
        with self._condition:
            self._condition.notify()

    def prioritize_recording(self, session_id: str) -> None:
        """Transcribe a live recording next. A running job is preempted and resumes from its checkpoint."""
        with self._condition:
            self._live_session_id = session_id
            if self._current_session_id:
                self._replace_worker()
            self._condition.notify()

    def request_prose(self, session_id: str) -> None:
        """Generate the missing prose of the session's draft once no analysis is queued, if it is enabled."""
        if is_prose_enabled(self._get_settings()):
            with self._condition:
                self._prose_session_ids.pop(session_id, None)
                self._prose_session_ids[session_id] = None
                self._condition.notify()

    def cancel(self, session_id: str) -> None:
        with self._condition:
            self._prose_session_ids.pop(session_id, None)
            if self._current_session_id == session_id:
                self._replace_worker()
            if self._live_session_id == session_id:
                self._live_session_id = None
            if self._vault.sessions.get_info(session_id).state == "queued":
                self._vault.sessions.set_state(session_id, "cancelled")
        self._on_update(JobUpdate(session_id, "cancelled"))

    def retry(self, session_id: str) -> None:
        self._vault.sessions.set_state(session_id, "queued")
        self._failed_session_ids.discard(session_id)
        self._on_update(JobUpdate(session_id, "queued"))
        self.notify()

    def stop(self) -> None:
        """Stop the workers. Unfinished sessions stay queued for the next start."""
        with self._condition:
            self._is_stopped = True
            self._worker.close()
            self._condition.notify()
        self.text_worker.close()
        if self._thread.is_alive():
            self._thread.join(2)

    def _run_jobs(self) -> None:
        while True:
            with self._condition:
                self._current_session_id = None
                while not self._is_stopped and not (
                    (session_id := self._find_next_session_id()) or self._prose_session_ids
                ):
                    if not self._condition.wait(IDLE_TIMEOUT_SECONDS):
                        self._replace_worker()
                if self._is_stopped:
                    return
                if session_id:
                    job = partial(self._run_analysis, session_id, self._live_session_id == session_id)
                else:
                    session_id, _ = self._prose_session_ids.popitem()
                    job = partial(self._run_prose, session_id)
                    self._replace_worker()  # frees the analysis models' memory
                self._current_session_id, self._live_session_id, worker = session_id, None, self._worker
            job(worker)

    def _run_analysis(self, session_id: str, is_live: bool, worker: Worker) -> None:
        try:
            options = self._get_settings().build_analysis_options()
            outcome = run_job(self._vault, worker, session_id, options, self._on_update)
        except WorkerInterruptedError:
            if self._live_session_id:
                self._on_update(JobUpdate(session_id, "queued"))
            return
        if not outcome.error:
            self.request_prose(session_id)
        elif not is_live:
            self._failed_session_ids.add(session_id)

    def _run_prose(self, session_id: str, worker: Worker) -> None:
        self._on_prose_update(ProseUpdate(session_id, "running"))
        error_message = None
        try:
            update_stored_prose(self._vault, worker, session_id, self._get_settings())
        except WorkerInterruptedError:
            if self._live_session_id:
                self.request_prose(session_id)
        except Exception as error:
            error_message = describe_prose_error(error)
        with self._condition:
            self._replace_worker()  # frees the language model's memory
        self._on_prose_update(ProseUpdate(session_id, "finished", error_message))

    def _find_next_session_id(self) -> str | None:
        with contextlib.suppress(UserError):  # another process holds the vault; retry later
            queued_ids = (
                s.id
                for s in self._vault.sessions.all()
                if s.state == "queued" and s.id not in self._failed_session_ids
            )
            return self._live_session_id or next(queued_ids, None)
        return None

    def _replace_worker(self) -> None:
        self._worker.close()
        self._worker = create_worker(self._vault)
