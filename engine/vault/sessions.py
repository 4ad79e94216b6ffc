"""Stores sessions: transcript, revision history and queue state."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import reduce
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from audit.actions import AuditAction
from engine.core.digest import SessionDigest, build_digest
from engine.core.messages import UserMessage
from engine.core.search_query import parse_query
from engine.core.session import Change, MarkNote, Session, Splice, TypedScore
from engine.vault import text_chunks
from engine.vault.audio_store import AudioStore, attach_track
from engine.vault.clients import require_client, require_session_consent
from engine.vault.database import Database
from engine.vault.digests import load_digests, read_digest, write_digest
from engine.vault.kinds import DocumentKind, RecordKind
from engine.vault.paths import generate_id
from engine.vault.revisions import encode_revision, revert_revision
from engine.vault.search import SearchHit, search_utterances
from engine.vault.session_info import (
    SessionInfo,
    SessionState,
    count_open_entities,
    get_open_finding_ids,
    list_client_sessions,
    require_session,
    update_session_info,
)

if TYPE_CHECKING:
    from engine.audio import AudioBlock

EMPTY_SESSION = Session()


class Revision(Struct, frozen=True):
    """Inverting the revisions from newest to oldest reproduces every previous transcript."""

    change: Change
    time: datetime.datetime
    user: str


class SessionStore:
    def __init__(self, database: Database, audio: AudioStore) -> None:
        self._database = database
        self._audio = audio

    def create(
        self,
        client_id: str,
        date: datetime.date,
        *,
        fingerprint: str | None = None,
        content: Session = EMPTY_SESSION,
        state: SessionState = "queued",
        audio: "Iterable[AudioBlock] | None" = None,
        documents: Mapping[DocumentKind, bytes] | None = None,
    ) -> str:
        """Create a session atomically with `audio` and `documents`; return its id. `audio` is read first."""
        session_id = generate_id()
        info = SessionInfo(
            session_id,
            client_id,
            _truncate_to_date(date),
            has_audio=audio is not None,
            utterances=len(content.utterances),
            fingerprint=fingerprint,
            kind=content.kind,
        )
        with self._database.read_transaction() as reader:
            require_session_consent(reader, info)
        with (
            nullcontext() if audio is None else self._audio.stage_track(audio) as track,
            self._database.write_transaction(
                AuditAction.SESSION_CREATE, session_id, client_id
            ) as transaction,
        ):
            require_session_consent(transaction, info)
            transaction.put(session_id, RecordKind.SESSION, replace(info, created=transaction.entry_number))
            text_chunks.write_session(transaction, session_id, content)
            write_digest(transaction, session_id, build_digest(content.utterances))
            update_session_info(transaction, session_id, state=state, **_summarize_session(content))
            for kind, data in (documents or {}).items():
                transaction.append(session_id, kind.record_kind, data)
            if track:
                attach_track(transaction, session_id, track)
        return session_id

    def find_by_fingerprint(self, fingerprint: str) -> str | None:
        """Return the id of the session that was created with `fingerprint`, or None."""
        with self._database.read_transaction() as reader:
            infos = reader.find_by_field(RecordKind.SESSION, SessionInfo, "fingerprint", fingerprint)
        return infos[0].id if infos else None

    def get_info(self, session_id: str) -> SessionInfo:
        with self._database.read_transaction() as reader:
            return require_session(reader, session_id)

    def all(self, client_id: str | None = None) -> list[SessionInfo]:
        """Return the sessions of `client_id`, or of all clients, oldest first."""
        with self._database.read_transaction() as reader:
            infos = (
                list_client_sessions(reader, client_id)
                if client_id
                else reader.iter_all(RecordKind.SESSION, SessionInfo)
            )
            return sorted(infos, key=lambda info: (info.date, info.created))

    def set_state(self, session_id: str, state: SessionState, error: UserMessage | None = None) -> None:
        with self._database.write_transaction(AuditAction(f"session.{state}"), session_id) as transaction:
            update_session_info(transaction, session_id, state=state, error=error)

    def load(self, session_id: str) -> Session:
        with self._database.read_transaction() as reader:
            duration = require_session(reader, session_id).duration
            utterances = text_chunks.read_utterances(reader, session_id)
            return replace(
                text_chunks.read_session_header(reader, session_id), duration=duration, utterances=utterances
            )

    def load_digests(self, session_ids: Sequence[str]) -> list[SessionDigest]:
        """Return each session's concepts, risk findings, medication and scores, without its transcript."""
        return load_digests(self._database, session_ids)

    def store_analysis(self, session_id: str, session: Session) -> None:
        """Store a complete analysis. User input is kept; the previous transcript becomes a revision."""
        models = ", ".join(f"{stage} {version}" for stage, version in session.models.items())
        with self._database.write_transaction(
            AuditAction.SESSION_ANALYZE, session_id, detail=models
        ) as transaction:
            duration = (
                session.duration or require_session(transaction, session_id).duration or session.duration
            )
            header = text_chunks.read_session_header(transaction, session_id)
            previous_utterances = text_chunks.read_utterances(transaction, session_id)
            # A delta chain must have no gap.
            if previous_utterances or transaction.get_last_part_number(session_id, RecordKind.REVISION) >= 0:
                change = Change("analyse", (Splice(0, previous_utterances, session.utterances),))
                transaction.append(session_id, RecordKind.REVISION, encode_revision(change))
            session = replace(
                _merge_marks(session, header.marks, header.mark_notes),
                duration=duration,
                kind=header.kind,
                typed_scores=header.typed_scores,
            )
            text_chunks.write_session(transaction, session_id, session, previous_utterances)
            write_digest(transaction, session_id, build_digest(session.utterances))
            update_session_info(
                transaction, session_id, state="ready", error=None, **_summarize_session(session)
            )

    def apply_change(self, session_id: str, change: Change) -> None:
        with self._database.write_transaction(
            AuditAction.SESSION_EDIT, session_id, detail=change.action
        ) as transaction:
            info = require_session(transaction, session_id)
            digest = read_digest(transaction, session_id) or build_digest(
                text_chunks.read_utterances(transaction, session_id)
            )
            text_chunks.apply_splices(transaction, session_id, change.splices)
            transaction.append(session_id, RecordKind.REVISION, encode_revision(change))
            digest = reduce(SessionDigest.apply_splice, change.splices, digest)
            write_digest(transaction, session_id, digest)
            open_entity_delta = sum(
                count_open_entities(splice.new) - count_open_entities(splice.old) for splice in change.splices
            )
            open_finding_ids = {m.finding for _, m in digest.risk_mentions if m.review == "open"}
            update_session_info(
                transaction,
                session_id,
                open_risk_findings=len(open_finding_ids),
                utterances=digest.utterance_count,
                open_entities=info.open_entities + open_entity_delta,
            )

    def list_revisions(self, session_id: str) -> list[Revision]:
        """Return the revisions, oldest first."""
        with self._database.read_transaction() as reader:
            stored = list(reader.iter_parts(session_id, RecordKind.REVISION))
            utterances = list(text_chunks.read_utterances(reader, session_id)) if stored else []
        return [
            Revision(
                revert_revision(data, utterances), datetime.datetime.fromisoformat(entry.time), entry.user
            )
            for data, entry in reversed(stored)
        ][::-1]

    def count_revisions(self, session_id: str) -> int:
        with self._database.read_transaction() as reader:
            return reader.get_last_part_number(session_id, RecordKind.REVISION) + 1

    def add_mark(self, session_id: str, seconds: float, note: str = "") -> None:
        with self._database.write_transaction(AuditAction.SESSION_MARK, session_id) as transaction:
            require_session(transaction, session_id)
            header = text_chunks.read_session_header(transaction, session_id)
            header = _merge_marks(header, [seconds], [MarkNote(seconds, note)] if note else [])
            transaction.put(session_id, RecordKind.SESSION_HEADER, header)

    def load_typed_scores(self, session_ids: Iterable[str]) -> dict[str, tuple[TypedScore, ...]]:
        with self._database.read_transaction() as reader:
            return {id_: text_chunks.read_session_header(reader, id_).typed_scores for id_ in session_ids}

    def set_typed_score(self, session_id: str, instrument: str, score: int | float | None) -> None:
        """A `score` of None removes it. Each version of the scores is kept in a document."""
        with self._database.write_transaction(AuditAction.SESSION_SCORE, session_id) as transaction:
            require_session(transaction, session_id)
            header = text_chunks.read_session_header(transaction, session_id)
            scores = [other for other in header.typed_scores if other.instrument != instrument]
            scores += [] if score is None else [TypedScore(instrument, score)]
            transaction.put(
                session_id, RecordKind.SESSION_HEADER, replace(header, typed_scores=tuple(scores))
            )
            transaction.append(
                session_id, DocumentKind.SCORE_HISTORY.record_kind, msgspec.json.encode(scores)
            )

    def move(self, session_id: str, client_id: str) -> None:
        with self._database.write_transaction(AuditAction.SESSION_MOVE, session_id, client_id) as transaction:
            require_client(transaction, client_id)
            transaction.ids.append(require_session(transaction, session_id).client_id)
            update_session_info(transaction, session_id, client_id=client_id)

    def set_date(self, session_id: str, date: datetime.date) -> None:
        with self._database.write_transaction(AuditAction.SESSION_REDATE, session_id) as transaction:
            update_session_info(transaction, session_id, date=_truncate_to_date(date))

    def search(self, query: str, limit: int | None = 200) -> list[SearchHit]:
        """Return the matches for `query`, newest session first, ignoring case and accents."""
        with self._database.read_transaction() as reader:
            return search_utterances(reader, parse_query(query), limit)


def _truncate_to_date(date: datetime.date) -> datetime.date:
    return datetime.date(date.year, date.month, date.day)  # `datetime` is a subclass of `date`


def _merge_marks(session: Session, marks: Iterable[float], notes: Iterable[MarkNote]) -> Session:
    return replace(
        session,
        marks=tuple(sorted({*session.marks, *marks})),
        mark_notes=tuple(dict.fromkeys([*session.mark_notes, *notes])),
    )


def _summarize_session(session: Session) -> dict[str, object]:
    return {
        "duration": session.duration,
        "language": session.language,
        "utterances": len(session.utterances),
        "open_entities": count_open_entities(session.utterances),
        "open_risk_findings": len(get_open_finding_ids(session.utterances)),
    }
