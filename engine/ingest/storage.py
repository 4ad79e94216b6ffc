"""Writes an incoming session to the vault."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from engine.core.options import AnalysisOptions
from engine.core.sanitization import sanitize_text
from engine.core.session import Session, is_label_enabled
from engine.ingest.filing import IncomingSession
from engine.notes import Note
from engine.notes.store import NOTE_DOCUMENTS
from engine.transcripts import read_audio
from engine.vault import Vault
from engine.vault.document_types import COMPLETED_HOMEWORK_DOCUMENT, DAMAGE_DOCUMENT, OPTIONS_DOCUMENT
from engine.vault.kinds import DocumentKind
from engine.vault.session_source import ROW_VARIABLES_DOCUMENT, SOURCE_DOCUMENT

if TYPE_CHECKING:
    from engine.audio import AudioBlock

ProgressCallback = Callable[[float], None]


def create_session(
    vault: Vault,
    incoming: IncomingSession,
    client_id: str,
    fingerprint: str,
    options: AnalysisOptions,
    on_progress: ProgressCallback | None,
    passphrase: str | None,
) -> str:
    """Store and queue `incoming`, and return its id. `passphrase` decrypts a bundle's recording."""
    parsed, path = incoming.parsed, incoming.item.path
    documents = {
        DocumentKind.OPTIONS: OPTIONS_DOCUMENT.encode(
            AnalysisOptions(language=options.language, speakers=options.speakers)
        ),
        DocumentKind.SOURCE: SOURCE_DOCUMENT.encode(incoming.source),
    }
    if row_variables := incoming.row_variables:
        documents[DocumentKind.ROW_VARIABLES] = ROW_VARIABLES_DOCUMENT.encode(row_variables)
    for kind_name, text in parsed.notes.items():
        note_document = NOTE_DOCUMENTS[DocumentKind(kind_name)]
        documents[note_document.kind] = note_document.encode(Note(text=sanitize_text(text)))
    if homework := list(map(sanitize_text, parsed.completed_homework)):
        documents[DocumentKind.COMPLETED_HOMEWORK] = COMPLETED_HOMEWORK_DOCUMENT.encode(homework)
    embedded_audio = read_audio(path, parsed.audio_member, passphrase) if parsed.audio_member else None
    return vault.sessions.create(
        client_id,
        incoming.source.date,
        fingerprint=fingerprint,
        content=parsed.session if options.signals else strip_signals(parsed.session),
        audio=decode_audio_blocks(path, embedded_audio, documents, on_progress)
        if incoming.has_audio
        else None,
        documents=documents,
    )


def replace_transcript(vault: Vault, session_id: str, session: Session, options: AnalysisOptions) -> None:
    """Replace the transcript and queue the session. The previous transcript becomes a revision."""
    vault.sessions.store_analysis(session_id, session if options.signals else strip_signals(session))
    vault.sessions.set_state(session_id, "queued")


def decode_audio_blocks(
    path: Path,
    content: bytes | None,
    documents: dict[DocumentKind, bytes],
    on_progress: ProgressCallback | None,
) -> "Iterator[AudioBlock]":
    """Yield the audio blocks, then add the decoder's warnings to `documents`.

    The vault consumes the audio first and then stores `documents` in the same transaction.
    """
    from engine.audio import SAMPLE_RATE
    from engine.audio.decode import AudioFile

    recording, frame_count = AudioFile(path, content), 0
    for block in recording.iter_blocks():
        frame_count += block.shape[1]
        if on_progress and recording.duration:
            on_progress(min(frame_count / SAMPLE_RATE / recording.duration, 1.0))
        yield block
    documents[DocumentKind.DAMAGE] = DAMAGE_DOCUMENT.encode(recording.warnings)


def strip_signals(session: Session) -> Session:
    cleared = (
        replace(
            u,
            signal=None,
            risk_mentions=(),
            entities=tuple(entity for entity in u.entities if is_label_enabled(entity.label, signals=False)),
        )
        for u in session.utterances
    )
    return replace(session, utterances=tuple(cleared))
