"""Stores, records and plays back the audio of sessions."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, BinaryIO

from msgspec.structs import replace

from audit.actions import AuditAction
from engine.core.atomic_files import get_temporary_path
from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.vault.audio_files import finalize_track_file, recover_temporary_files
from engine.vault.clients import require_session_consent
from engine.vault.database import Database
from engine.vault.kinds import RecordKind
from engine.vault.process_locks import hold_lock, is_lock_held
from engine.vault.records import RecordReader, Transaction
from engine.vault.session_info import SessionInfo, require_session, update_session_info
from engine.vault.sqlcipher import open_connection
from engine.vault.track import AudioTrack, read_packets, recover_track
from engine.vault.track_writer import TrackWriter

if TYPE_CHECKING:
    from engine.audio import AudioBlock

# One packet is 100 ms.
RECORDING_BATCH_PACKETS = 10
IMPORT_BATCH_PACKETS = 3000
POLL_INTERVAL_SECONDS = 0.25


def attach_track(transaction: Transaction, session_id: str, track: AudioTrack) -> None:
    transaction.put(session_id, RecordKind.TRACK, replace(track, session_id=session_id))
    update_session_info(transaction, session_id, has_audio=True, duration=track.duration_seconds)


class Recorder:
    """Audio written over a second ago survives a kill. `write` never waits for the vault's write lock."""

    def __init__(
        self,
        track: AudioTrack,
        writer: TrackWriter,
        on_call_start: Callable[[AudioTrack], None],
        on_close: Callable[[AudioTrack], None],
    ) -> None:
        self._track, self._writer = track, writer
        self._on_call_start, self._on_close = on_call_start, on_close
        self._lock = threading.Lock()
        self._closed = False

    @property
    def is_call(self) -> bool:
        return self._track.is_call

    def write(self, block: "AudioBlock") -> None:
        """After a UserError, such as a full disk, `block` stays buffered and is saved with the next one."""
        with self._lock:
            if self._closed:
                raise UserError("This recording has ended. Start a new one.")
            self._writer.add_block(block)
            self._writer.save_packets(min_packets=RECORDING_BATCH_PACKETS)

    def convert_to_call(self) -> None:
        """Store the track as a call, which takes stereo and mono blocks. Running readers must start again."""
        call_track = replace(self._track, is_call=True)
        self._on_call_start(call_track)
        with self._lock:
            self._track = call_track
            self._writer.force_stereo()

    def close(self) -> None:
        """End the recording and queue its session. Can be retried after a UserError."""
        with self._lock:
            if not self._closed:
                self._on_close(self._track)
                self._closed = True


class AudioStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._paths = database.paths
        self._recorders: dict[Recorder, ExitStack] = {}  # each stack holds the lock of a track

    def store(self, session_id: str, blocks: "Iterable[AudioBlock]") -> None:
        with self._database.read_transaction() as reader:
            _require_audio_attachable(reader, session_id)
        with (
            self.stage_track(blocks) as track,
            self._database.write_transaction(AuditAction.AUDIO_STORE, session_id) as transaction,
        ):
            _require_audio_attachable(transaction, session_id)
            attach_track(transaction, session_id, track)

    @contextmanager
    def stage_track(self, blocks: "Iterable[AudioBlock]") -> Iterator[AudioTrack]:
        """Write a temporary track file, which is kept only if the `with` block commits the track."""
        with ExitStack() as lock_stack:
            track, writer = self._create_track(lock_stack)
            for block in blocks:
                writer.add_block(block)
                writer.save_packets(min_packets=IMPORT_BATCH_PACKETS)
            track = writer.finish(track)
            yield track
            finalize_track_file(self._database, track)

    def start_recorder(self, session_id: str) -> Recorder:
        with ExitStack() as startup_stack:
            track, writer = self._create_track(startup_stack)
            with self._database.write_transaction(AuditAction.RECORDING_START, session_id) as transaction:
                _require_audio_attachable(transaction, session_id)
                attach_track(transaction, session_id, track)
                update_session_info(transaction, session_id, state="recording", error=None)
            writer.path = finalize_track_file(self._database, track)
            lock_stack = startup_stack.pop_all()

        def store_call_track(track: AudioTrack) -> None:
            with self._database.write_transaction(AuditAction.RECORDING_CALL, session_id) as transaction:
                attach_track(transaction, session_id, track)

        def finish_recording(track: AudioTrack) -> None:
            with self._database.hold_write_lock():  # hides the final padding from `follow_blocks`
                self._queue_session(AuditAction.RECORDING_STOP, session_id, writer.finish(track))
            self._recorders.pop(recorder).close()

        recorder = Recorder(track, writer, store_call_track, finish_recording)
        self._recorders[recorder] = lock_stack
        return recorder

    def stop_recorders(self) -> None:
        for recorder, lock_stack in list(self._recorders.items()):
            with lock_stack:  # released even on a full disk, so that the next unlock recovers the audio
                recorder.close()

    def recover_recordings(self) -> list[str]:
        """Queue the sessions whose recorder was killed, with the saved audio, and return their ids."""
        recovered_ids = []
        with self._database.hold_write_lock():
            with self._database.read_transaction() as reader:
                unfinished_tracks = [
                    track for track in reader.iter_all(RecordKind.TRACK, AudioTrack) if track.digest is None
                ]
                empty_sessions = [
                    s
                    for s in reader.iter_all(RecordKind.SESSION, SessionInfo)
                    if s.state == "recording" and not s.has_audio
                ]
            for track in unfinished_tracks:
                if not is_lock_held(self._paths, track.name):
                    recovered_track = recover_track(finalize_track_file(self._database, track), track)
                    self._queue_session(AuditAction.RECORDING_RECOVER, track.session_id, recovered_track)
                    recovered_ids.append(track.session_id)
            for info in empty_sessions:
                with self._database.write_transaction(AuditAction.SESSION_FAILED, info.id) as transaction:
                    update_session_info(
                        transaction,
                        info.id,
                        state="failed",
                        error=UserMessage("The recording ended before any audio was received."),
                    )
        return recovered_ids

    def is_call(self, session_id: str) -> bool:
        with self._database.read_transaction() as reader:
            track = reader.get(session_id, RecordKind.TRACK, AudioTrack)
        return track is not None and track.is_call

    def read_blocks(self, session_id: str, start: float = 0.0) -> "Iterator[AudioBlock]":
        """Yield the audio from `start` seconds, in blocks of about one second."""
        from engine.vault import opus

        return opus.decode_packets(
            lambda first_packet: self._read_packet_batches(session_id, first_packet, wait=False), start
        )

    def follow_blocks(self, session_id: str) -> "Iterator[AudioBlock]":
        """Like `read_blocks`, but wait for more audio until a running recorder closes."""
        from engine.vault import opus

        return opus.decode_packets(
            lambda first_packet: self._read_packet_batches(session_id, first_packet, wait=True), 0.0
        )

    def write_ogg(self, session_id: str, file: BinaryIO) -> None:
        from engine.vault import opus

        opus.write_ogg(self._read_packet_batches(session_id, 0, wait=False), file)

    def _read_packet_batches(
        self, session_id: str, first_packet: int, *, wait: bool
    ) -> Iterator[tuple[list[bytes], AudioTrack]]:
        """Yield batches of packets, each with the track's current record.

        No file stays open between batches, so a paused player cannot block an erasure.
        """
        while True:
            with self._database.hold_write_lock():
                with self._database.read_transaction() as reader:
                    require_session(reader, session_id)
                    track = reader.get(session_id, RecordKind.TRACK, AudioTrack)
                if track is None:
                    raise UserError(
                        "This session has no audio. Import its recording to hear or transcribe it."
                    )
                is_recording = wait and track.digest is None and is_lock_held(self._paths, track.name)
                with open_connection(finalize_track_file(self._database, track), track.key) as db:
                    packets = read_packets(db, first_packet)
            if packets:
                first_packet += len(packets)
                yield packets, track
            elif is_recording:
                time.sleep(POLL_INTERVAL_SECONDS)
            else:
                return

    def _create_track(self, lock_stack: ExitStack) -> tuple[AudioTrack, TrackWriter]:
        track = AudioTrack()

        @lock_stack.push
        def discard_on_error(error: object, *_: object) -> None:
            if error:
                with contextlib.suppress(UserError, OSError):  # the next unlock retries
                    recover_temporary_files(self._database)

        with self._database.hold_write_lock():
            lock_stack.enter_context(hold_lock(self._paths, track.name))
        return track, TrackWriter(get_temporary_path(self._paths.get_audio_path(track.name)), track.key)

    def _queue_session(self, action: AuditAction, session_id: str, track: AudioTrack) -> None:
        with self._database.write_transaction(action, session_id) as transaction:
            attach_track(transaction, session_id, track)
            update_session_info(transaction, session_id, state="queued")


def _require_audio_attachable(reader: RecordReader, session_id: str) -> None:
    info = require_session(reader, session_id)
    require_session_consent(reader, replace(info, has_audio=True))
    if info.has_audio:
        raise UserError("This session already has a recording. Erase its audio first, or make a new session.")
