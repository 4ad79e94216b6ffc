"""Matches incoming sessions to stored ones, so that a repeated or corrected import adds no copy."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from engine.core.folding import fold_words
from engine.core.session import Session
from engine.ingest.filing import IncomingSession
from engine.vault import Vault
from engine.vault.session_source import SOURCE_DOCUMENT, SessionSource

MIN_CORRECTION_SIMILARITY = 0.5
MAX_COMPARED_SESSIONS = 20


class _StoredSession(NamedTuple):
    id: str
    client_id: str
    source: SessionSource


class SessionMatcher:
    """Indexes the stored sources once for a batch. A stored session matches one incoming session at most."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._claimed_ids: set[str] = set()
        self._index: dict[Hashable, list[_StoredSession]] = defaultdict(list)
        for info in sorted(vault.sessions.all(), key=lambda info: info.created):
            if source := vault.documents.load(info.id, SOURCE_DOCUMENT):
                stored = _StoredSession(info.id, info.client_id, source)
                for key in (source.content_digest, *_get_identity_keys(info.client_id, source)):
                    self._index[key].append(stored)

    def match_sessions(self, sessions: Sequence[IncomingSession]) -> list[str | None]:
        """Return the stored id for each of one file's `sessions`. Stronger evidence is applied first."""
        clients = {name: self._vault.clients.find(name) for name in {s.client for s in sessions}}
        matches: list[str | None] = [None] * len(sessions)
        finders: tuple[Callable[[IncomingSession, str], Iterator[str]], ...] = (
            self._find_same_file,
            self._find_same_text_and_label,
            self._find_same_text,
            self._find_under_other_client,
            self._find_changed_text,
        )
        for find_ids in finders:
            for index, incoming in enumerate(sessions):
                if matches[index] is None:
                    client = clients[incoming.client]
                    found_ids = find_ids(incoming, client.id if client else "")
                    matches[index] = next((id_ for id_ in found_ids if id_ not in self._claimed_ids), None)
                    self.claim_session(matches[index])
        return matches

    def claim_session(self, session_id: str | None) -> None:
        self._claimed_ids.update(filter(None, [session_id]))

    def _find_same_file(self, incoming: IncomingSession, client_id: str) -> Iterator[str]:
        yield from filter(None, [resolve_fingerprint(self._vault, incoming.fingerprint, client_id)[1]])

    def _find_same_text_and_label(self, incoming: IncomingSession, client_id: str) -> Iterator[str]:
        for key in _get_identity_keys(client_id, incoming.source):
            for stored in self._index.get(key, ()):
                if stored.source.content_digest == incoming.source.content_digest:
                    yield stored.id

    def _find_same_text(self, incoming: IncomingSession, client_id: str) -> Iterator[str]:
        for stored in self._index.get(incoming.source.content_digest, ()):
            if stored.client_id == client_id:
                yield stored.id

    def _find_under_other_client(self, incoming: IncomingSession, client_id: str) -> Iterator[str]:
        """A copy of a file may belong to a second client, as in couples therapy, and so is no match."""
        for stored in self._index.get(incoming.source.content_digest, ()):
            path = stored.source.path
            if not incoming.item.client or path == incoming.source.path or not Path(path).exists():
                yield stored.id
        session_id = self._vault.sessions.find_by_fingerprint(incoming.fingerprint)
        if session_id and self._vault.documents.load(session_id, SOURCE_DOCUMENT) is None:
            yield session_id  # imported by 0.1.0, which stored no source

    def _find_changed_text(self, incoming: IncomingSession, client_id: str) -> Iterator[str]:
        """Yield the sessions with a similar text, then those whose row or file now has unrelated content."""
        keys = _get_identity_keys(client_id, incoming.source)
        candidates = {
            stored.id: stored.source
            for key in keys
            for stored in self._index.get(key, ())
            if stored.id not in self._claimed_ids
        }
        for session_id in list(candidates)[-MAX_COMPARED_SESSIONS:] if is_replaceable(incoming) else ():
            similarity = measure_similarity(self._vault.sessions.load(session_id), incoming.parsed.session)
            if similarity >= MIN_CORRECTION_SIMILARITY:
                yield session_id
        if incoming.is_study or incoming.source.label:  # otherwise a program may reuse one file name
            yield from (stored.id for stored in self._index.get(keys[0], ()))


def _get_identity_keys(client_id: str, source: SessionSource) -> list[Hashable]:
    """Return the key within the file, and for a labeled session also the key across files."""
    label = source.label.casefold() or (source.date if source.date_source == "table" else None)
    return [(client_id, label, source.path), *([(client_id, label)] if label else [])]


def is_replaceable(incoming: IncomingSession) -> bool:
    """Only a transcript can be corrected by an import. Recordings and notes are never replaced."""
    return not (incoming.has_audio or incoming.parsed.notes)


def measure_similarity(first: Session, second: Session) -> float:
    """Return the Jaccard index of the sessions' word bigrams."""
    first_bigrams, second_bigrams = (
        set(pairwise(fold_words(" ".join(utterance.text for utterance in session.utterances))))
        for session in (first, second)
    )
    return len(first_bigrams & second_bigrams) / (len(first_bigrams | second_bigrams) or 1)


def resolve_fingerprint(vault: Vault, fingerprint: str, client_id: str) -> tuple[str, str | None]:
    """Return this client's fingerprint for the content, and the id of their session that has it, if any.

    A fingerprint that belongs to another client's session is rehashed with `client_id`.
    """
    while (existing_id := vault.sessions.find_by_fingerprint(fingerprint)) and vault.sessions.get_info(
        existing_id
    ).client_id != client_id:
        fingerprint = hashlib.sha256(f"{fingerprint}/{client_id}".encode()).hexdigest()
    return fingerprint, existing_id
