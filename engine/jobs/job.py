"""Analyzes one stored session in the worker and stores the result."""

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from engine.core.errors import UserError, describe_error
from engine.core.messages import UserMessage
from engine.core.options import AnalysisOptions
from engine.jobs.checkpoint import Checkpoint
from engine.jobs.progress import ProgressEstimator
from engine.notes.entries import start_entry_note
from engine.speech.segment import TranscribedSegment
from engine.vault import SessionInfo, Vault
from engine.vault.document_types import DAMAGE_DOCUMENT, OPTIONS_DOCUMENT, THERAPIST_VOICE_DOCUMENT
from engine.vault.kinds import DocumentKind
from engine.vault.vocabulary import load_vocabulary
from engine.worker import Worker, WorkerInterruptedError

LOCK_POLL_SECONDS = 0.5


class JobUpdate(NamedTuple):
    session_id: str
    state: str  # running, or the session's new state
    fraction: float = 0.0
    seconds_left: float | None = None
    text: str = ""  # of the latest segment
    error: UserMessage | None = None


JobListener = Callable[[JobUpdate], None]


def create_worker(vault: Vault) -> Worker:
    return Worker(lambda: vault.documents.get(None, DocumentKind.ENTITY_WEIGHTS))


def run_job(
    vault: Vault, worker: Worker, session_id: str, default_options: AnalysisOptions, on_update: JobListener
) -> JobUpdate:
    """Run the job and return its outcome. A failure is stored; an interruption is raised and not stored."""
    on_update(JobUpdate(session_id, "running"))
    try:
        with acquire_job_lock(vault, worker, session_id):
            analyze_session(vault, worker, vault.sessions.get_info(session_id), default_options, on_update)
        outcome = JobUpdate(session_id, "ready", 1.0)
    except WorkerInterruptedError:
        raise
    except Exception as error:
        outcome = JobUpdate(session_id, "failed", error=describe_error(error))
        with contextlib.suppress(UserError, OSError):  # it was erased meanwhile, or the disk is full
            if vault.sessions.get_info(session_id).state != "recording":
                vault.sessions.set_state(session_id, "failed", outcome.error)
    on_update(outcome)
    return outcome


@contextlib.contextmanager
def acquire_job_lock(vault: Vault, worker: Worker, session_id: str) -> Iterator[None]:
    """Wait for the session's job lock. The app and an import would otherwise mix their checkpoints."""
    while True:
        with vault.database.try_lock_task(f"job-{session_id}") as is_acquired:
            if is_acquired:
                yield
                return
        if worker.closed.wait(LOCK_POLL_SECONDS):
            raise WorkerInterruptedError


def analyze_session(
    vault: Vault, worker: Worker, info: SessionInfo, default_options: AnalysisOptions, on_update: JobListener
) -> None:
    if info.state == "ready":  # another process finished it
        return
    if info.has_client_speech and not vault.clients.get(info.client_id).consent:
        raise UserError("This client's consent was withdrawn. Record it again, or erase the session.")
    options = resolve_options(vault, info, default_options)
    if can_transcribe(vault, info):
        from wakepy import keep

        with keep.running(on_fail="pass"):  # idle sleep would suspend a long queue
            transcribe_session(vault, worker, info, options, on_update)
    else:
        analyze_stored_text(vault, worker, info.id, options)


def resolve_options(vault: Vault, info: SessionInfo, default_options: AnalysisOptions) -> AnalysisOptions:
    """Return `default_options` with the session's language and speaker count and the client's vocabulary."""
    session_options = vault.documents.load(info.id, OPTIONS_DOCUMENT) or AnalysisOptions()
    is_dictation = info.kind == "dictation"
    return replace(
        default_options,
        language=session_options.language or default_options.language,
        speakers=1 if is_dictation else session_options.speakers or default_options.speakers,
        dictation=is_dictation,
        video_call=vault.audio.is_call(info.id),
        therapist_voice=vault.documents.load(None, THERAPIST_VOICE_DOCUMENT),
        vocabulary=tuple(load_vocabulary(vault, info.client_id)),
    )


def can_transcribe(vault: Vault, info: SessionInfo) -> bool:
    """Return True if there is audio, and no imported transcript or review edit would be overwritten."""
    if not info.has_audio or not info.utterances:
        return info.has_audio
    has_voice_features = vault.documents.get(info.id, DocumentKind.VOICES) is not None
    return has_voice_features and all(
        step.change.action == "analyse" for step in vault.sessions.list_revisions(info.id)
    )


def transcribe_session(
    vault: Vault, worker: Worker, info: SessionInfo, options: AnalysisOptions, on_update: JobListener
) -> None:
    checkpoint = Checkpoint(vault, info.id, options)
    progress = ProgressEstimator(
        None if info.state == "recording" else info.duration,
        checkpoint.completed_segments[-1].end if checkpoint.completed_segments else 0,
    )

    def on_segment(segment: TranscribedSegment) -> None:
        checkpoint.add_segment(segment)
        if not progress.total and (current_info := vault.sessions.get_info(info.id)).state != "recording":
            progress.restart(current_info.duration, segment.end)
        on_update(JobUpdate(info.id, "running", *progress.estimate_progress(segment.end), segment.text))

    session, voice_features = worker.analyze_audio(
        vault.audio.follow_blocks(info.id), options, on_segment, checkpoint.completed_segments
    )
    damage_warnings = tuple(vault.documents.load(info.id, DAMAGE_DOCUMENT) or ())
    with vault.database.hold_write_lock():
        if is_unreviewed := can_transcribe(vault, vault.sessions.get_info(info.id)):
            vault.documents.put(info.id, DocumentKind.VOICES, voice_features)
            if options.dictation:
                start_entry_note(vault, info.id, session, previous=vault.sessions.load(info.id))
            vault.sessions.store_analysis(
                info.id, replace(session, warnings=damage_warnings + session.warnings)
            )
    if not is_unreviewed:  # a review started during transcription
        analyze_stored_text(vault, worker, info.id, options)
    checkpoint.discard()


def analyze_stored_text(vault: Vault, worker: Worker, session_id: str, options: AnalysisOptions) -> None:
    if not (options.dictation or vault.sessions.get_info(session_id).has_client_speech):
        return vault.sessions.set_state(session_id, "ready")
    while True:
        original = vault.sessions.load(session_id)
        analyzed = worker.analyze_text(original, options)
        with vault.database.hold_write_lock():
            if vault.sessions.load(session_id) == original:  # retry if a review changed it meanwhile
                return vault.sessions.store_analysis(session_id, analyzed)
