"""Session metadata for lists, stored separately from the transcript."""

import datetime
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.core.remedies import Remedy
from engine.core.session import SessionKind, Utterance
from engine.core.session_kinds import SESSION_KINDS
from engine.vault.kinds import RecordKind
from engine.vault.records import RecordReader, Transaction

SessionState = Literal["recording", "queued", "failed", "cancelled", "ready"]

DICTATION_DELAY_DAYS = 5


class SessionInfo(Struct, frozen=True, gc=False):
    id: str
    client_id: str
    date: datetime.date
    duration: float | None = None
    language: str | None = None
    state: SessionState = "queued"
    error: UserMessage | None = None
    has_audio: bool = False
    utterances: int = 0
    open_entities: int = 0
    fingerprint: str | None = None
    created: int = 0  # the number of its first audit entry, which orders the sessions of one day
    open_risk_findings: int = 0
    kind: SessionKind = "session"

    @property
    def has_client_speech(self) -> bool:
        """True if the session holds or awaits the client's speech, which needs their consent."""
        return self.kind == "session" or (
            self.kind != "dictation" and (self.has_audio or self.utterances > 0)
        )


def list_held_sessions(sessions: Sequence[SessionInfo]) -> list[SessionInfo]:
    """Return the ready therapy sessions, and the dictations that are the only record of one.

    A dictation that follows a session by less than `DICTATION_DELAY_DAYS` is taken to summarize it.
    """
    ready = [info for info in sessions if info.state == "ready"]
    session_days = {info.date.toordinal() for info in ready if info.kind in SESSION_KINDS}

    def is_sole_record(info: SessionInfo) -> bool:
        return session_days.isdisjoint(info.date.toordinal() - delay for delay in range(DICTATION_DELAY_DAYS))

    return [s for s in ready if s.kind in SESSION_KINDS or (s.kind == "dictation" and is_sole_record(s))]


def require_session(reader: RecordReader, session_id: str) -> SessionInfo:
    info = reader.get(session_id, RecordKind.SESSION, SessionInfo)
    if info is None:
        raise UserError("There is no session with that id.", Remedy.LIST_SESSION_IDS)
    return info


def update_session_info(transaction: Transaction, session_id: str, **fields: object) -> None:
    transaction.put(
        session_id,
        RecordKind.SESSION,
        msgspec.structs.replace(require_session(transaction, session_id), **fields),
    )


def list_client_sessions(reader: RecordReader, client_id: str) -> list[SessionInfo]:
    return reader.find_by_field(RecordKind.SESSION, SessionInfo, "client_id", client_id)


def count_open_entities(utterances: Iterable[Utterance]) -> int:
    return sum(entity.review == "open" for utterance in utterances for entity in utterance.entities)


def get_open_finding_ids(utterances: Iterable[Utterance]) -> set[int]:
    return {m.finding for utterance in utterances for m in utterance.risk_mentions if m.review == "open"}
