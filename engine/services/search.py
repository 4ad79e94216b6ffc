"""Searches transcripts, concepts, notes, goals and client names, and logs what was found."""

import threading
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

from audit.actions import AuditAction
from engine import notes
from engine.core.search_query import MIN_INFIX_CHARS, SearchQuery, fold_text, parse_query
from engine.core.session import is_label_enabled
from engine.services.goals import load_treatment_plan
from engine.vault import SearchHit, Vault
from engine.vault.concept_edits import load_concept_edits
from engine.vault.kinds import DocumentKind
from engine.vault.search import SearchSource, search_concepts, search_utterances
from models.concepts.catalog import Concept, load_catalog

PUBLIC_SOURCES: tuple[SearchSource, ...] = ("client", "goals", "note", "transcript", "concept")
NOTE_KINDS = {"note": DocumentKind.NOTE, "private_note": DocumentKind.PRIVATE_NOTE}


class _Document(NamedTuple):
    hit: SearchHit
    folded_text: str


class VaultSearch:
    """Incremental search. Logs the first query, and each matching session or client once.

    Only utterances are indexed. The other texts are read once and matched in memory.
    """

    def __init__(self, vault: Vault, *, signals: bool = True) -> None:
        self._vault, self._signals = vault, signals
        self._logged_ids: set[str] | None = None
        self._documents: dict[SearchSource, list[_Document]] = {}
        self._lock = threading.Lock()

    def find_hits(
        self,
        text: str,
        limit: int | None,
        sources: Collection[SearchSource] = PUBLIC_SOURCES,
        client_id: str | None = None,
    ) -> list[SearchHit]:
        """Return at most `limit` hits: those without a date, then the others by date, newest first."""
        query = parse_query(text)
        hits = [
            document.hit
            for document in self.load_documents(sources)
            if client_id in (None, document.hit.client_id) and query.matches(document.folded_text)
        ]
        with self._vault.database.read_transaction() as reader:
            if "transcript" in sources:
                hits += search_utterances(reader, query, limit, client_id)
            if "concept" in sources:
                found = {(hit.session_id, hit.index) for hit in hits}
                concept_hits = search_concepts(
                    reader, _match_concepts(query, self._signals), limit, client_id
                )
                hits += [hit for hit in concept_hits if (hit.session_id, hit.index) not in found]
        hits = sorted(hits, key=lambda hit: (hit.date is None, hit.date), reverse=True)[:limit]
        self._log_hits(hits)
        return hits

    def load_documents(self, sources: Collection[SearchSource]) -> list[_Document]:
        """Return the unindexed texts of `sources`, which are cached until `clear_cache`."""
        with self._lock:
            documents = self._documents
            for source in set(sources) - documents.keys():
                documents[source] = [_Document(hit, fold_text(hit.text)) for hit in self._iter_texts(source)]
        return [document for source in sources for document in documents[source]]

    def clear_cache(self) -> None:
        self._documents = {}

    def _iter_texts(self, source: SearchSource) -> Iterator[SearchHit]:
        if source == "client":
            for client in self._vault.clients.all():
                yield SearchHit(None, None, client.name, client.id, None, source=source)
        elif source == "goals":
            for client in self._vault.clients.all():
                for text in load_treatment_plan(self._vault, client.id).texts:
                    yield SearchHit(None, None, text, client.id, None, source=source)
        elif source == "concept":  # the names that the clinician gave
            for client in self._vault.clients.all():
                for group in load_concept_edits(self._vault, client.id).groups:
                    if group.name:
                        yield SearchHit(None, None, group.name, client.id, None, source=source)
        elif source in NOTE_KINDS:
            sessions = {info.id: info for info in reversed(self._vault.sessions.all())}
            for session_id, note in notes.load_notes(self._vault, sessions, NOTE_KINDS[source]).items():
                info = sessions[session_id]
                yield SearchHit(info.id, None, note.full_text, info.client_id, info.date, source=source)

    def _log_hits(self, hits: list[SearchHit]) -> None:
        logged_ids = self._logged_ids or set()
        new_ids = [id_ for hit in hits if (id_ := hit.session_id or hit.client_id) not in logged_ids]
        if new_ids or self._logged_ids is None:
            self._vault.log(AuditAction.SEARCH, *new_ids)
            self._logged_ids = logged_ids.union(new_ids)


class _ConceptAlias(NamedTuple):
    concept: Concept
    name: str  # to display
    folded_name: str


@cache
def _list_concept_aliases() -> list[_ConceptAlias]:
    """Return each concept under its id, which is often the clinical term, and under both of its names."""
    return [
        _ConceptAlias(concept, name, fold_text(alias))
        for concept in load_catalog().values()
        for alias, name in (
            (concept.id, concept.english_name),
            (concept.german_name, concept.german_name),
            (concept.english_name, concept.english_name),
        )
    ]


def _match_concepts(query: SearchQuery, signals: bool) -> dict[str, str]:
    """Return the names, by id, of the catalog's concepts that match `query`."""
    if sum(len(term.text) for term in query.terms) < MIN_INFIX_CHARS:
        return {}
    return {
        alias.concept.id: alias.name
        for alias in _list_concept_aliases()
        if query.matches(alias.folded_name) and is_label_enabled(alias.concept.label, signals=signals)
    }
