"""Stores a job's transcribed segments, so that it can resume."""

import time

from msgspec import Struct, field

from engine.core.options import AnalysisOptions
from engine.speech.segment import TranscribedSegment
from engine.vault import Vault
from engine.vault.document_types import define_msgpack_document
from engine.vault.kinds import DocumentKind

SAVE_INTERVAL_SECONDS = 10


class CheckpointPart(Struct):
    settings: tuple[str | None, str | None]
    segments: list[TranscribedSegment] = field(name="stretches")


CHECKPOINT_DOCUMENT = define_msgpack_document(DocumentKind.CHECKPOINT, CheckpointPart)


class Checkpoint:
    def __init__(self, vault: Vault, session_id: str, options: AnalysisOptions) -> None:
        self._documents, self._session_id = vault.documents, session_id
        self._unsaved = CheckpointPart((options.language, options.asr), [])
        self._saved_at = -float("inf")
        parts = self._documents.load_all(session_id, CHECKPOINT_DOCUMENT)
        if any(part.settings != self._unsaved.settings for part in parts):
            self.discard()
            parts = []
        self.completed_segments = [segment for part in parts for segment in part.segments]

    def add_segment(self, segment: TranscribedSegment) -> None:
        self._unsaved.segments.append(segment)
        if time.monotonic() - self._saved_at > SAVE_INTERVAL_SECONDS:
            self._documents.save(self._session_id, CHECKPOINT_DOCUMENT, self._unsaved, keep_history=True)
            self._unsaved.segments, self._saved_at = [], time.monotonic()

    def discard(self) -> None:
        self._documents.delete(self._session_id, DocumentKind.CHECKPOINT)
