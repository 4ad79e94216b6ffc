"""The FTS5 search index: one row per utterance, of its normalized words, their suffixes and its concepts.

Suffix and concept tokens start with a marker that no word contains, so all versions share one column.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from engine.core.folding import fold_words
from engine.core.search_query import SearchQuery, iter_suffixes
from engine.core.session import Utterance
from engine.vault.sqlcipher import Connection
from models.concepts.catalog import CLUSTER_ID_PREFIX

# The version is the name of a view. Version 1 has none, and its rows have only words.
VERSION_VIEW = "search_version_2"
VERSION_SCHEMA = f"CREATE VIEW {VERSION_VIEW} AS SELECT 2;"
SUFFIX_MARKER = "·"  # the ascii tokenizer keeps all non-ASCII characters
CONCEPT_MARKER = "§"

# The input is already tokenized. Without secure-delete, erased words would stay in the index.
# A smaller `detail = none` index loses track of deleted rows under secure-delete (SQLite 3.53).
SCHEMA = f"""
{VERSION_SCHEMA}
CREATE VIRTUAL TABLE search USING fts5 (words, tokenize = ascii, columnsize = 0);
INSERT INTO search (search, rank) VALUES ('secure-delete', 1);
INSERT INTO search (words) VALUES ('first');
"""
# The first deletion increments FTS5's format version. After it, the page that stores the version is constant.
FORMAT_UPGRADE_QUERY = "DELETE FROM search"
MAX_ROWS_PER_CHUNK = 64  # rowid = the chunk's record number * this + the utterance's offset in the chunk


def is_current(db: Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_schema WHERE name = ?", (VERSION_VIEW,)).fetchall())


def is_consistent(db: Connection, utterance_count: int) -> bool:
    """Check what `PRAGMA integrity_check` omits: the row count, and that every segment is reachable."""
    unreachable_segments_query = (
        "SELECT DISTINCT id >> 37 FROM search_data WHERE id >> 37 EXCEPT SELECT segid FROM search_idx"
    )
    (row_count,) = db.execute("SELECT count(*) FROM search_content").fetchone()
    return row_count == utterance_count and not db.execute(unreachable_segments_query).fetchall()


def list_concepts(utterance: Utterance) -> list[str]:
    """Return the ids of the concepts that are indexed for `utterance`."""
    entities = utterance.entities if utterance.describes_client else ()
    concepts = (entity.concept for entity in entities if entity.review != "rejected")
    return [concept for concept in concepts if concept and not concept.startswith(CLUSTER_ID_PREFIX)]


def build_text_query(query: SearchQuery) -> str:
    def build_clause(text: str, is_exact: bool, infix: str | None) -> str:
        word_clause = f'"{text}"' if is_exact else f'"{text}"*'
        return f'({word_clause} OR "{SUFFIX_MARKER}{infix}"*)' if infix else word_clause

    return " AND ".join(build_clause(term.text, term.is_exact, term.infix) for term in query.terms)


def build_concept_query(concept_ids: Collection[str]) -> str:
    return " OR ".join(f'"{_encode_concept(concept_id)}"' for concept_id in concept_ids)


def _encode_concept(concept_id: str) -> str:
    return CONCEPT_MARKER + SUFFIX_MARKER.join(fold_words(concept_id))


def _build_row(utterance: Utterance) -> str:
    words = fold_words(utterance.text)
    suffixes = dict.fromkeys(SUFFIX_MARKER + suffix for word in words for suffix in iter_suffixes(word))
    return " ".join([*words, *suffixes, *map(_encode_concept, list_concepts(utterance))])


def add_rows(db: Connection, record_number: int, utterances: Iterable[tuple[int, Utterance]]) -> None:
    """Index `utterances`, each of which is paired with its offset in the chunk `record_number`."""
    rows = [(record_number * MAX_ROWS_PER_CHUNK + offset, _build_row(u)) for offset, u in utterances]
    db.executemany("INSERT INTO search (rowid, words) VALUES (?, ?)", rows)


def remove_rows(db: Connection, record_number: int, offsets: Iterable[int]) -> None:
    db.executemany(
        "DELETE FROM search WHERE rowid = ?",
        [(record_number * MAX_ROWS_PER_CHUNK + offset,) for offset in offsets],
    )


@contextmanager
def purge_deleted_rows(db: Connection) -> Iterator[None]:
    """Rewrite the index after the block's deletions. Use this inside a transaction.

    secure-delete rewrites a posting list for each deleted row, which is quadratic, and it leaves word
    prefixes in `search_idx`. One merge of all segments is linear and leaves none.
    """
    db.execute("INSERT INTO search (search, rank) VALUES ('secure-delete', 0)")
    yield
    # `optimize` skips an index of one segment. This delete marker guarantees a second one.
    db.execute("INSERT INTO search (rowid, words) VALUES (0, 'first')")
    db.execute("DELETE FROM search WHERE rowid = 0")
    db.execute("INSERT INTO search (search) VALUES ('optimize')")
    db.execute("INSERT INTO search (search, rank) VALUES ('secure-delete', 1)")
