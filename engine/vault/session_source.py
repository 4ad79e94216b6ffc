"""What an import stores about a session's source: its file, the origin of its date, and study variables."""

import datetime
import zlib
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Literal

from msgspec import Struct, field

from engine.vault.document_types import define_json_document
from engine.vault.kinds import DocumentKind

# "unconfirmed" is a placeholder, such as the file's modification time.
DateSource = Literal["option", "manifest", "table", "bundle", "name", "user", "unconfirmed"]


class SessionSource(Struct, frozen=True, kw_only=True):
    path: str
    label: str = ""  # from a session column
    file_digest: str
    content_digest: str
    date: datetime.date  # as imported; the user may have changed the session's date since
    date_source: DateSource
    variables: dict[str, str] = field(default_factory=dict)

    def get_date_source(self, session_date: datetime.date) -> DateSource:
        return self.date_source if session_date == self.date else "user"


class RowVariables(Struct, frozen=True):
    """The table columns that vary within a session. Each row has the checksum of its speech."""

    names: list[str]
    rows: list[tuple[int, list[str]]]

    def align_to(self, texts: Sequence[str]) -> list[dict[str, str]]:
        """Return the variables of each utterance in `texts`. One that was split or merged has none."""
        old, new = [checksum for checksum, _ in self.rows], list(map(compute_text_checksum, texts))
        aligned: list[dict[str, str]] = [{} for _ in texts]
        for _, old_start, old_end, start, end in SequenceMatcher(
            None, old, new, autojunk=False
        ).get_opcodes():
            if old_end - old_start == end - start:  # unchanged, or corrected one to one
                aligned[start:end] = [
                    dict(zip(self.names, values, strict=True)) for _, values in self.rows[old_start:old_end]
                ]
        return aligned


def compute_text_checksum(text: str) -> int:
    return zlib.crc32(text.encode())


SOURCE_DOCUMENT = define_json_document(DocumentKind.SOURCE, SessionSource)
ROW_VARIABLES_DOCUMENT = define_json_document(DocumentKind.ROW_VARIABLES, RowVariables)
