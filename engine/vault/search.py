"""Full-text search of the utterances of all sessions, and the migration of its index."""

import datetime
import functools
from collections.abc import Mapping
from operator import itemgetter
from typing import Literal

import msgspec
from msgspec import Struct

from audit.actions import AuditAction
from engine.core.errors import UserError, describe_error
from engine.core.messages import UserMessage
from engine.core.search_query import SearchQuery
from engine.core.session import Role
from engine.vault import search_index, text_chunks
from engine.vault.database import Database
from engine.vault.kinds import RecordKind
from engine.vault.records import RecordReader
from engine.vault.session_info import list_client_sessions, require_session
from localization import N_

SearchSource = Literal["transcript", "concept", "note", "private_note", "goals", "client"]


class SearchHit(Struct, frozen=True):
    """Only a hit in an utterance has an `index`. A hit in a client's name or goals has no session or date."""

    session_id: str | None
    index: int | None
    text: str
    client_id: str
    date: datetime.date | None
    role: Role | None = None
    start: float | None = None
    source: SearchSource = "transcript"
    concept: str | None = None  # the name of the concept that matched


def search_utterances(
    reader: RecordReader, query: SearchQuery, limit: int | None, client_id: str | None = None
) -> list[SearchHit]:
    """Return the utterances that match `query`; at most the `limit` most recently stored."""
    if not query.terms:
        return []
    return _find_hits(reader, search_index.build_text_query(query), limit, client_id, {})


def search_concepts(
    reader: RecordReader, concept_names: Mapping[str, str], limit: int | None, client_id: str | None = None
) -> list[SearchHit]:
    """Return the client utterances that mention a concept of `concept_names`, which maps ids to names."""
    if not concept_names:
        return []
    return _find_hits(
        reader, search_index.build_concept_query(concept_names), limit, client_id, concept_names
    )


def _find_hits(
    reader: RecordReader,
    fts_query: str,
    limit: int | None,
    client_id: str | None,
    concept_names: Mapping[str, str],
) -> list[SearchHit]:
    get_chunk_table = functools.cache(functools.partial(text_chunks.load_chunk_table, reader))
    get_session_info = functools.cache(functools.partial(require_session, reader))
    record_numbers = None
    if client_id:
        sessions = list_client_sessions(reader, client_id)
        record_numbers = [number for info in sessions for number in get_chunk_table(info.id).records]
    rows = reader.db.execute(
        f"""SELECT rowid FROM search WHERE search MATCH ?1
            AND (?2 IS NULL OR rowid / {search_index.MAX_ROWS_PER_CHUNK} IN (SELECT value FROM json_each(?2)))
            ORDER BY rowid DESC LIMIT ?3""",
        (
            fts_query,
            None if record_numbers is None else msgspec.json.encode(record_numbers).decode(),
            -1 if limit is None else limit,
        ),
    )
    offsets_by_record: dict[int, list[int]] = {}
    for (row_id,) in rows.fetchall():
        record_number, offset = divmod(row_id, search_index.MAX_ROWS_PER_CHUNK)
        offsets_by_record.setdefault(record_number, []).append(offset)

    keyed_hits = []
    for record_number, offsets in offsets_by_record.items():
        owner, data = reader.db.execute(
            "SELECT owner, data FROM records WHERE number = ?", (record_number,)
        ).fetchone()
        chunk, info = text_chunks.decode_chunk(data), get_session_info(owner)
        first_index = get_chunk_table(owner).get_start_index(record_number)
        for offset in offsets:
            utterance, index = chunk[offset], first_index + offset
            concept = next(filter(None, map(concept_names.get, search_index.list_concepts(utterance))), None)
            hit = SearchHit(
                owner,
                index,
                utterance.text,
                info.client_id,
                info.date,
                utterance.role,
                utterance.start,
                "concept" if concept else "transcript",
                concept,
            )
            keyed_hits.append(((info.date, info.created, -index), hit))
    return [hit for _, hit in sorted(keyed_hits, key=itemgetter(0), reverse=True)]


def migrate_search_index(database: Database) -> list[str]:
    """Rebuild an index of an earlier version. Return notices.

    This writes to the audit log, so call it after the log's head has been checked. After a failure the
    earlier rows stay usable, since the table's schema is the same in all versions.
    """
    with database.hold_write_lock():
        with database.read_transaction() as reader:
            if search_index.is_current(reader.db):
                return []
        try:
            with database.write_transaction(AuditAction.SEARCH_REINDEX) as transaction:
                db = transaction.db
                with search_index.purge_deleted_rows(db):
                    db.execute("DELETE FROM search")
                    query = "SELECT number, data FROM records WHERE +kind = ? ORDER BY number"
                    for number, data in db.execute(query, (RecordKind.TEXT_CHUNK,)):
                        search_index.add_rows(db, number, enumerate(text_chunks.decode_chunk(data)))
                db.execute(search_index.VERSION_SCHEMA)
        except UserError as error:
            template = N_(
                "The search index was not upgraded, so search finds only the start of words in older "
                "sessions. The next unlock tries again. {error}"
            )
            return [UserMessage(template, error=describe_error(error))]
    return []
