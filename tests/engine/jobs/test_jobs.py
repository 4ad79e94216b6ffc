import datetime
import queue
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

import psutil
import pytest
from msgspec.structs import replace

from engine.audio.decode import AudioFile
from engine.core.options import AnalysisOptions
from engine.core.session import Change, Session, Splice, Utterance, Word
from engine.core.settings import Settings
from engine.demo import SAMPLE_AUDIO_PATH
from engine.ingest.file_import import import_file
from engine.jobs import JobQueue, run_job
from engine.jobs.checkpoint import Checkpoint
from engine.services.sessions import attach_recording
from engine.speech.segment import Phrase, TranscribedSegment
from engine.worker import Worker, WorkerInterruptedError

TINY_OPTIONS = AnalysisOptions(asr="tiny", language="en")


@pytest.fixture
def recording(vault, client):
    return import_file(vault, SAMPLE_AUDIO_PATH, client, TINY_OPTIONS)[0].session_id


@pytest.fixture
def jobs(vault):
    updates = queue.Queue()
    job_queue = JobQueue(vault, lambda: Settings(asr="tiny"), updates.put)

    def wait_for_state(state):
        while (update := updates.get(timeout=120)).state != state:
            assert update.state != "failed", update.error
        return update

    job_queue.wait_for_state = wait_for_state
    yield job_queue
    job_queue.stop()


def wait_for_worker_process(existing_children):
    while not (new_children := set(psutil.Process().children()) - existing_children):
        time.sleep(0.01)
    return new_children.pop()


def test_killed_worker_fails_job_and_retry_completes_it(vault, recording, jobs):
    existing_children = set(psutil.Process().children())
    jobs.start()
    wait_for_worker_process(existing_children).kill()
    assert "stopped unexpectedly" in jobs.wait_for_state("failed").error
    assert vault.sessions.get_info(recording).state == "failed"
    jobs.retry(recording)
    jobs.wait_for_state("ready")
    session = vault.sessions.load(recording)
    assert {u.role for u in session.utterances} == {"therapist", "patient"}
    assert not session.warnings and "tiny" in session.models["speech"]
    assert vault.documents.get(recording, "checkpoint") is None

    first = session.utterances[0]
    corrected = replace(first, text="A person's correction.", words=(), entities=())
    vault.sessions.apply_change(recording, Change("text", (Splice(0, (first,), (corrected,)),)))
    jobs.retry(recording)
    jobs.wait_for_state("ready")
    assert vault.sessions.load(recording).utterances[0].text == corrected.text


def test_cancel_kills_worker_immediately(vault, recording, jobs):
    existing_children = set(psutil.Process().children())
    jobs.start()
    process, cancel_time = wait_for_worker_process(existing_children), time.monotonic()
    jobs.cancel(recording)
    assert time.monotonic() - cancel_time < 2 and not process.is_running()
    assert vault.sessions.get_info(recording).state == "cancelled"


def test_stop_leaves_job_queued(vault, recording, jobs):
    jobs.start()
    jobs.wait_for_state("running")
    jobs.stop()
    assert vault.sessions.get_info(recording).state == "queued"


def test_job_resumes_from_checkpoint(vault, recording, worker):
    saved_phrase = Phrase("Before.", (Word(0, 7, 1.0, 2.0, 0.9),))
    Checkpoint(vault, recording, TINY_OPTIONS).add_segment(
        TranscribedSegment(end=45, phrases=(saved_phrase,), language="en", spoken_language="en")
    )
    assert run_job(vault, worker, recording, TINY_OPTIONS, lambda update: None).error is None
    first, *later = vault.sessions.load(recording).utterances
    assert first.text == "Before." and later and all(u.start >= 44 for u in later)


def test_checkpoint_in_another_language_is_discarded(vault, recording):
    Checkpoint(vault, recording, TINY_OPTIONS).add_segment(TranscribedSegment(end=45))
    assert not Checkpoint(vault, recording, replace(TINY_OPTIONS, language="de")).completed_segments


def test_attached_recording_never_replaces_transcript(vault, client, worker, tmp_path):
    (path := tmp_path / "talk.txt").write_text("T: How are you?\nP: Rather tired.\n")
    session_id = import_file(vault, path, client, TINY_OPTIONS)[0].session_id
    attach_recording(vault, session_id, SAMPLE_AUDIO_PATH)
    run_job(vault, worker, session_id, TINY_OPTIONS, lambda update: None)
    assert [u.text for u in vault.sessions.load(session_id).utterances] == ["How are you?", "Rather tired."]


def test_job_waits_for_lock_and_skips_completed_session(vault, recording):
    other_result = Session(utterances=(Utterance("Done in the other window."),))
    with Worker() as blocked_worker, Worker() as canceled_worker, ThreadPoolExecutor() as pool:
        with vault.database.try_lock_task(f"job-{recording}"):
            first, second = (
                pool.submit(run_job, vault, worker, recording, TINY_OPTIONS, lambda update: None)
                for worker in (blocked_worker, canceled_worker)
            )
            threading.Timer(0.3, canceled_worker.close).start()
            with pytest.raises(WorkerInterruptedError):
                second.result(5)
            vault.sessions.store_analysis(recording, other_result)
            assert not first.done()
        assert first.result(5).state == "ready"
    assert vault.sessions.load(recording).utterances == other_result.utterances


@pytest.mark.skipif(not psutil.POSIX, reason="sends a signal")
def test_sigint_does_not_fail_job(vault, recording):
    existing_children = set(psutil.Process().children())
    with Worker() as worker:

        def send_sigint(update):
            if update.text:
                wait_for_worker_process(existing_children).send_signal(signal.SIGINT)
                time.sleep(1)
                assert wait_for_worker_process(existing_children).status() != psutil.STATUS_ZOMBIE
                raise WorkerInterruptedError

        with pytest.raises(WorkerInterruptedError):
            run_job(vault, worker, recording, TINY_OPTIONS, send_sigint)
    assert vault.sessions.get_info(recording).state == "queued"


def test_withdrawn_consent_fails_queued_job(vault, client, recording, worker):
    vault.clients.set_consent(client, False)
    assert "consent" in run_job(vault, worker, recording, TINY_OPTIONS, lambda update: None).error


def test_live_recording_is_transcribed_before_it_stops(vault, client, jobs):
    session_id = vault.sessions.create(client, datetime.date(2026, 3, 2), state="recording")
    recorder = vault.audio.start_recorder(session_id)
    jobs.start()
    jobs.prioritize_recording(session_id)
    for block in islice(cycle(AudioFile(SAMPLE_AUDIO_PATH).iter_blocks()), 1200):
        recorder.write(block)
        time.sleep(0.05)  # 20 times real time
        if vault.documents.get(session_id, "checkpoint"):
            break
    assert vault.documents.get(session_id, "checkpoint")
    assert vault.sessions.get_info(session_id).state == "recording"
    recorder.close()
    jobs.wait_for_state("ready")
    session = vault.sessions.load(session_id)
    assert session.utterances[-1].end > session.duration - 10
