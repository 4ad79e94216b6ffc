"""Stores a transcript in chunks, so that the cost of saving an edit is independent of its length."""

from collections.abc import Sequence
from itertools import islice, zip_longest

import msgspec
from msgspec import Struct

from engine.core.errors import UserError
from engine.core.messages import decode_message, encode_message
from engine.core.remedies import Remedy
from engine.core.session import Session, Splice, Utterance
from engine.vault import search_index
from engine.vault.kinds import RecordKind
from engine.vault.records import RecordReader, Transaction

UTTERANCES_PER_CHUNK = 16  # edits may grow a chunk up to `search_index.MAX_ROWS_PER_CHUNK`
_chunk_decoder = msgspec.json.Decoder(list[Utterance])


class ChunkTable(Struct, frozen=True, kw_only=True):
    """Parallel lists of the record number, part number and utterance count of each chunk, in text order."""

    records: list[int] = []
    parts: list[int] = []
    sizes: list[int] = []

    def get_start_index(self, record_number: int) -> int:
        return sum(self.sizes[: self.records.index(record_number)])


def load_chunk_table(reader: RecordReader, session_id: str) -> ChunkTable:
    return reader.get(session_id, RecordKind.CHUNK_TABLE, ChunkTable) or ChunkTable()


def decode_chunk(data: bytes | None) -> list[Utterance]:
    if data is None:
        raise UserError("A part of this session's text is missing.", Remedy.VERIFY)
    return _chunk_decoder.decode(data)


def read_session_header(reader: RecordReader, session_id: str) -> Session:
    """Return the session without its utterances."""
    return reader.get(session_id, RecordKind.SESSION_HEADER, Session) or Session()


def read_utterances(reader: RecordReader, session_id: str) -> tuple[Utterance, ...]:
    parts = load_chunk_table(reader, session_id).parts
    return tuple(
        u for part in parts for u in decode_chunk(reader.get_part(session_id, RecordKind.TEXT_CHUNK, part))
    )


def write_session(
    transaction: Transaction,
    session_id: str,
    session: Session,
    previous_utterances: tuple[Utterance, ...] = (),
) -> None:
    """Replace the stored transcript, which must equal `previous_utterances`, and the session header."""
    apply_splices(transaction, session_id, [Splice(0, previous_utterances, session.utterances)])
    transaction.put_part(
        session_id,
        RecordKind.SESSION_HEADER,
        0,
        encode_validated(msgspec.structs.replace(session, utterances=()), Session),
    )


def remove_chunks(transaction: Transaction, session_id: str) -> None:
    table = load_chunk_table(transaction, session_id)
    for record_number, size in zip(table.records, table.sizes, strict=True):
        search_index.remove_rows(transaction.db, record_number, range(size))
    transaction.delete(session_id, RecordKind.TEXT_CHUNK)


def apply_splices(transaction: Transaction, session_id: str, splices: Sequence[Splice]) -> None:
    """Apply `splices` in order. Raise UserError if the stored utterances differ from a splice's `old`."""
    table = load_chunk_table(transaction, session_id)
    encoded_before = msgspec.json.encode(table)
    for splice in splices:
        _apply_splice(transaction, session_id, table, splice)
    if msgspec.json.encode(table) != encoded_before or not table.parts:
        transaction.put(session_id, RecordKind.CHUNK_TABLE, table)


def encode_validated(value: object, value_type: object) -> bytes:
    """Return `value` as JSON. Raise ValueError if the result cannot be decoded as `value_type`."""
    data = msgspec.json.encode(value, enc_hook=encode_message)
    try:
        msgspec.json.decode(data, type=value_type, dec_hook=decode_message)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None  # a bug in the caller, not vault corruption
    return data


def _apply_splice(transaction: Transaction, session_id: str, table: ChunkTable, splice: Splice) -> None:
    first_chunk, offset = 0, splice.index
    while first_chunk < len(table.sizes) - 1 and offset >= table.sizes[first_chunk]:
        offset -= table.sizes[first_chunk]
        first_chunk += 1
    end = offset + len(splice.old)
    chunks: list[list[Utterance]] = []
    old: list[Utterance] = []
    for part in table.parts[first_chunk:]:
        chunks.append(decode_chunk(transaction.get_part(session_id, RecordKind.TEXT_CHUNK, part)))
        old += chunks[-1]
        if len(old) >= end:
            break
    if not 0 <= offset <= len(old) or old[offset:end] != list(splice.old):
        raise UserError("This session was changed elsewhere, so that step was not saved. Open it again.")
    new = [*old[:offset], *splice.new, *old[end:]]

    if len(chunks) == 1 and 0 < len(new) <= search_index.MAX_ROWS_PER_CHUNK:
        _rewrite_chunk(transaction, session_id, table, first_chunk, old, new)
    elif len(new) == len(old):
        remaining = iter(new)
        for chunk_index, chunk in enumerate(chunks, first_chunk):
            _rewrite_chunk(
                transaction, session_id, table, chunk_index, chunk, list(islice(remaining, len(chunk)))
            )
    else:
        for _ in chunks:
            search_index.remove_rows(
                transaction.db, table.records.pop(first_chunk), range(table.sizes.pop(first_chunk))
            )
            transaction.delete(session_id, RecordKind.TEXT_CHUNK, table.parts.pop(first_chunk))
        _insert_chunks(transaction, session_id, table, first_chunk, new)


def _rewrite_chunk(
    transaction: Transaction,
    session_id: str,
    table: ChunkTable,
    chunk_index: int,
    old: list[Utterance],
    new: list[Utterance],
) -> None:
    """Replace one chunk, and update the search index only for utterances whose text or concepts differ."""
    transaction.put_part(
        session_id, RecordKind.TEXT_CHUNK, table.parts[chunk_index], encode_validated(new, list[Utterance])
    )
    contents = ([(u.text, search_index.list_concepts(u)) for u in chunk] for chunk in (old, new))
    edited_rows = [row for row, (before, after) in enumerate(zip_longest(*contents)) if before != after]
    search_index.remove_rows(transaction.db, table.records[chunk_index], edited_rows)
    search_index.add_rows(
        transaction.db,
        table.records[chunk_index],
        [(row, new[row]) for row in edited_rows if row < len(new)],
    )
    table.sizes[chunk_index] = len(new)


def _insert_chunks(
    transaction: Transaction,
    session_id: str,
    table: ChunkTable,
    chunk_index: int,
    utterances: Sequence[Utterance],
) -> None:
    part = max(table.parts, default=-1)
    for position, start in enumerate(range(0, len(utterances), UTTERANCES_PER_CHUNK), chunk_index):
        chunk = utterances[start : start + UTTERANCES_PER_CHUNK]
        part += 1
        record_number = transaction.put_part(
            session_id, RecordKind.TEXT_CHUNK, part, encode_validated(chunk, list[Utterance])
        )
        search_index.add_rows(transaction.db, record_number, enumerate(chunk))
        table.records.insert(position, record_number)
        table.parts.insert(position, part)
        table.sizes.insert(position, len(chunk))
