"""Random access to a stored transcript, for views that quote a few utterances of many sessions."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from engine.core.session import Utterance
from engine.vault.database import Database
from engine.vault.kinds import RecordKind
from engine.vault.text_chunks import decode_chunk, load_chunk_table


class LazyTranscript:
    """Reads each chunk on first use. Raises UserError if that chunk was deleted after construction."""

    def __init__(self, database: Database, session_id: str) -> None:
        self._database, self._session_id = database, session_id
        with database.read_transaction() as reader:
            table = load_chunk_table(reader, session_id)
        self._parts, self._start_indices = table.parts, [0, *accumulate(table.sizes)]
        self._chunks: dict[int, list[Utterance]] = {}

    def __getitem__(self, index: int) -> Utterance:
        """Raise IndexError if `index` is past the last utterance. `index` must not be negative."""
        chunk_index = bisect_right(self._start_indices, index) - 1
        return self._get_chunk(self._parts[chunk_index])[index - self._start_indices[chunk_index]]

    def __iter__(self) -> Iterator[Utterance]:
        for part in self._parts:
            yield from self._get_chunk(part)

    def _get_chunk(self, part: int) -> list[Utterance]:
        if part not in self._chunks:
            with self._database.read_transaction() as reader:
                data = reader.get_part(self._session_id, RecordKind.TEXT_CHUNK, part)
                self._chunks[part] = decode_chunk(data)
        return self._chunks[part]
