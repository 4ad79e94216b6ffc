"""A live recording: connects the input devices, the vault's recorder and live transcription."""

import datetime
import threading
import time
from contextlib import ExitStack, suppress

from engine.audio.capture import Capture
from engine.audio.gaps import RecordingGap
from engine.audio.input_devices import Microphone
from engine.core.errors import UserError
from engine.core.sanitization import sanitize_line
from engine.core.session import Session, SessionKind
from engine.jobs import JobQueue
from engine.vault import Vault
from engine.vault.document_types import DAMAGE_DOCUMENT

GAP_POLL_SECONDS = 1.0
GAP_UPDATE_SECONDS = 60.0  # between saves of a gap that keeps growing, since each save is an audit entry


class LiveSession:
    def __init__(
        self,
        vault: Vault,
        jobs: JobQueue,
        client_id: str,
        microphone: str | None,
        kind: SessionKind = "session",
        *,
        video_call: bool = False,
    ) -> None:
        """Open the microphone first, so that its failure leaves no empty session."""
        self._vault, self._jobs = vault, jobs
        self.kind = kind
        self.marks: list[float] = []
        self.unsaved_marks: list[tuple[float, str]] = []  # (seconds, note)
        self._lock = threading.Lock()  # the app calls the methods below from several threads
        with ExitStack() as cleanup:
            input_device = Microphone(microphone)
            cleanup.callback(input_device.close)
            self.id = vault.sessions.create(
                client_id, datetime.date.today(), content=Session(kind=kind), state="recording"
            )
            self._recorder = vault.audio.start_recorder(self.id)
            if video_call:
                self._recorder.convert_to_call()
            self.capture = Capture(input_device, self._recorder.write)
            cleanup.pop_all()
        if video_call:
            self.capture.start_system_audio()
        jobs.prioritize_recording(self.id)
        self._gap_thread = threading.Thread(target=self._save_gaps_until_stopped, daemon=True)
        self._gap_thread.start()

    def toggle_video_call(self) -> None:
        """Start or stop recording the system audio as a second channel."""
        with self._lock:
            if self.capture.has_system_audio:
                self.capture.stop_system_audio()
            elif not self.capture.stopped:
                if is_mono := not self._recorder.is_call:
                    self._recorder.convert_to_call()
                self.capture.start_system_audio()
                if is_mono:
                    self._jobs.prioritize_recording(self.id)  # restarts the job, so that it reads stereo

    def add_mark(self) -> float:
        """Mark the current position, and return it in seconds."""
        seconds = self.capture.seconds
        self.save_mark(seconds)
        self.marks.append(seconds)
        return seconds

    def save_mark(self, seconds: float, note: str = "") -> None:
        """If the vault cannot be written, as on a full disk, the next mark or `stop` tries again."""
        with self._lock, suppress(UserError, OSError):
            self.unsaved_marks.append((seconds, sanitize_line(note)))
            self._flush_marks()

    def _flush_marks(self) -> None:
        while self.unsaved_marks:
            self._vault.sessions.add_mark(self.id, *self.unsaved_marks[0])
            del self.unsaved_marks[0]

    def _save_gaps_until_stopped(self) -> None:
        """Store the gap warnings while recording, so that they survive a crash."""
        saved_gaps: list[RecordingGap] = []
        next_update_time = 0.0
        while not self.capture.wait_until_stopped(GAP_POLL_SECONDS):
            gaps = self.capture.gaps
            if len(gaps) > len(saved_gaps) or (gaps != saved_gaps and time.monotonic() > next_update_time):
                with suppress(UserError, OSError):  # as on a full disk; the next poll tries again
                    self._save_gaps(gaps)
                    saved_gaps, next_update_time = gaps, time.monotonic() + GAP_UPDATE_SECONDS

    def _save_gaps(self, gaps: list[RecordingGap]) -> None:
        self._vault.documents.save(self.id, DAMAGE_DOCUMENT, [gap.warning for gap in gaps])

    def stop(self) -> None:
        """Stop recording. On a full disk this raises, keeps the audio and can be retried."""
        with self._lock:
            self.capture.stop()
            self._flush_marks()
        self._gap_thread.join()
        if gaps := self.capture.gaps:
            self._save_gaps(gaps)
        self._recorder.close()
        self._jobs.notify()
