"""Maps the columns of a table to transcript fields, by header or by content."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from engine.core.errors import UserError
from engine.transcripts.headings import classify_heading, is_person_heading
from engine.transcripts.speaker_labels import is_conventional_label, is_name, normalize_label, parse_role
from engine.transcripts.timestamps import is_clock_time, parse_time_cell

Row = list[str]

# Within each field, earlier aliases take precedence.
_HEADER_ALIASES = {
    "text": "utterancetext text utterance transcript transkript transcription transkription äußerung "
    "äusserung aeusserung aussage speech content inhalt beitrag redebeitrag dialogue dialog statement "
    "message sentence satz wortlaut verbatim said words gesagtes segment value",
    "role": "role rolle speakerrole",
    "speaker": "speaker sprecher sprecherin speakername speakerdisplayname speakerlabel speakerid "
    "participantrole interlocutor who wer person spk talker sender from author name",
    "start": "start starttime begin beginn beginning anfang startzeit onset startoffset beginoffset "
    "beginaudiotime timestampsfrom von timestamp timecode zeitstempel zeitmarke time zeit timespan in",
    "end": "end endtime ende endzeit stop stoptime endoffset endaudiotime timestampsto offset bis to out",
}
_MIN_LABEL_AGREEMENT = 0.9  # tolerates a few mislabeled rows
_MIN_TURN_MILLISECONDS = 50
_UNIT_SUFFIX = re.compile(
    r"(?<=.{3})(in)?(ms|millis|milliseconds|millisekunden|seconds|sekunden|secs?|sek|s|hhmmss)$"
)


@dataclass(slots=True)
class ColumnMapping:
    first_data_row: int
    columns: dict[str, int]
    uses_milliseconds: bool = False
    speaker_columns: dict[int, str] = field(default_factory=dict)  # one text column per speaker
    speaker_id_columns: tuple[int, ...] = ()  # headed like a client column, but they identify each speaker
    has_variables: bool = False  # the other columns are study variables even without a key column
    has_header: bool = True  # False if the row above the data may be speech

    def get_texts(self, row: Row) -> list[str]:
        """Return the non-empty speech cells of `row`."""
        return list(filter(None, (get_cell(row, c) for c in self.speaker_columns or [self.columns["text"]])))


def map_columns_by_header(rows: Sequence[Row]) -> ColumnMapping | None:
    """Return the mapping from the first recognized header row, which may follow title rows."""
    for index, row in enumerate(rows[:30]):
        if any(len(cell) > 60 for cell in row):
            continue
        names = [re.sub(r"[\W_]", "", re.sub(r"[(\[].*", "", cell).casefold()) for cell in row]
        columns = {
            kind: column for kind in _HEADER_ALIASES if (column := _find_column(kind, names)) is not None
        }
        if "start" not in columns and "end" in columns and names[columns["end"]].startswith("offset"):
            columns["start"] = columns.pop("end")  # an offset is an end only beside an onset
        body = rows[index + 1 : index + 200]
        speaker_columns = {
            column: cell for column, cell in enumerate(row) if len(cell) > 3 and parse_role(cell)
        }
        if "text" not in columns and len({parse_role(cell) for cell in speaker_columns.values()}) > 1:
            columns = {kind: column for kind, column in columns.items() if column not in speaker_columns}
            return ColumnMapping(index + 1, columns, speaker_columns=speaker_columns, has_variables=True)
        key_columns = {column for column, cell in enumerate(row) if classify_heading(cell)}
        person_columns = [c for c in sorted(key_columns) if is_person_heading(row[c])]
        known_count = len(columns.keys() & {"speaker", "role", "start", "end"}) + bool(person_columns)
        if "text" not in columns and known_count > 1:
            columns |= _detect_text_column(body, {*columns.values(), *key_columns})
        if "text" not in columns:
            continue
        if not columns.keys() & {"speaker", "role"}:
            columns |= _detect_speaker_column(body, columns, key_columns)
        if len(columns) == 1 and not key_columns and len(row) > 1:
            continue
        if names.count(names[columns["text"]]) > 1:
            raise UserError("row {row} has two columns for the speech. Rename or delete one.", row=index + 1)
        label_column = columns.get("speaker", columns.get("role"))
        id_columns = tuple(c for c in person_columns if _identifies_speakers(body, c, label_column))
        if id_columns:
            columns.setdefault("speaker", id_columns[0])
        elif (
            columns.keys() >= {"speaker", "role"}
            and names[columns["speaker"]] in ("name", "person")
            and not _identifies_speakers(body, columns["speaker"], columns["role"])
            and is_in_blocks(get_nonempty_cells(body, columns["speaker"]))
        ):
            del columns["speaker"]  # the same name stands beside every role, so it may be the client's
        start_header = row[columns["start"]] if "start" in columns else ""
        uses_milliseconds = bool(re.search(r"(\b|_)ms\b|Ms$|[mM]illi", start_header))
        return ColumnMapping(
            index + 1, columns, uses_milliseconds, speaker_id_columns=id_columns, has_variables=True
        )
    return None


def map_columns_by_content(rows: Sequence[Row]) -> ColumnMapping | None:
    """Infer the mapping without a header: a text column plus recurring speaker labels or clock times."""
    sample = [row for row in rows[:200] if sum(map(bool, row)) > 1]
    columns = _detect_text_column(sample, set())
    if (
        not columns
        or len(sample) < 2
        or all(is_name(text) for text in get_nonempty_cells(sample, columns["text"]))
    ):
        return None
    columns |= _detect_speaker_column(sample, columns)
    for column in range(max(map(len, sample))):
        cells = get_nonempty_cells(sample, column)
        timestamp_count = sum(
            is_clock_time(c) or (not c.isdigit() and parse_time_cell(c) is not None) for c in cells
        )
        if timestamp_count <= len(sample) * 0.7 or "end" in columns:
            continue
        start_cells = get_nonempty_cells(sample, columns.get("start", -1))
        if list(map(parse_time_cell, cells)) != list(map(parse_time_cell, start_cells)):  # in another format
            columns["end" if "start" in columns else "start"] = column
    if "start" not in columns:
        columns |= _detect_millisecond_columns(sample)
    if len(columns) < 2:
        return None
    label_counts = Counter(
        normalize_label(cell) for cell in get_nonempty_cells(sample, columns.get("speaker", -1))
    )

    def is_data_row(row: Row) -> bool:
        if parse_time_cell(get_cell(row, columns.get("start"))) is not None:
            return True
        label = get_cell(row, columns.get("speaker"))
        return bool(label) and (is_conventional_label(label) or label_counts[normalize_label(label)] > 1)

    return ColumnMapping(
        next((index for index, row in enumerate(rows) if is_data_row(row)), 0), columns, has_header=False
    )


def get_cell(row: Row, column: int | None) -> str:
    return row[column] if column is not None and 0 <= column < len(row) else ""


def get_nonempty_cells(rows: Sequence[Row], column: int) -> list[str]:
    return [text for row in rows if (text := get_cell(row, column))]


def _find_column(kind: str, names: list[str]) -> int | None:
    for alias in _HEADER_ALIASES[kind].split():
        for column, name in enumerate(names):
            if name == alias or (kind in ("start", "end") and _UNIT_SUFFIX.sub("", name) == alias):
                return column
    return None


def _detect_text_column(rows: Sequence[Row], used_columns: set[int]) -> dict[str, int]:
    unused_columns = [
        column for column in range(max(map(len, rows), default=0)) if column not in used_columns
    ]
    word_counts = {
        column: sum(len(text.split()) for text in get_nonempty_cells(rows, column))
        for column in unused_columns
    }
    best = max(word_counts, key=word_counts.__getitem__, default=None)
    return {} if best is None or word_counts[best] <= len(rows) else {"text": best}


def _detect_millisecond_columns(rows: Sequence[Row]) -> dict[str, int]:
    """Return two adjacent columns of integers that are far enough apart to be a start and an end."""
    for column in range(min(map(len, rows)) - 1):
        pairs = {(row[column], row[column + 1]) for row in rows}
        if len(pairs) > len(rows) / 2 and all(
            re.fullmatch(r"\d{1,8} \d{1,8}", f"{start} {end}")
            and int(end) - int(start) >= _MIN_TURN_MILLISECONDS
            for start, end in pairs
        ):
            return {"start": column, "end": column + 1}
    return {}


def _detect_speaker_column(
    rows: Sequence[Row], used_columns: dict[str, int], key_columns: Collection[int] = ()
) -> dict[str, int]:
    """Return the first plausible column whose labels alternate. Codes in blocks may be those of clients."""
    candidates = []
    for column in range(max(map(len, rows), default=0)):
        labels = [text.rstrip(":") for text in get_nonempty_cells(rows, column)]
        if column in used_columns.values() or column in key_columns or len(labels) < len(rows) / 2:
            continue
        label_counts = Counter(map(normalize_label, labels))
        plausible_count = sum(
            is_conventional_label(name) or (label_counts[normalize_label(name)] > 1 and is_name(name))
            for name in labels
            if name
        )
        # Personal names count only left of the text column, where codes and comments are rare.
        is_valid_position = column < used_columns["text"] or any(map(is_conventional_label, labels))
        if plausible_count >= len(labels) * 0.75 and len(label_counts) > 1 and is_valid_position:
            candidates.append((is_in_blocks(labels), column))
    return {"speaker": min(candidates)[1]} if candidates else {}


def is_in_blocks(values: Sequence[str]) -> bool:
    """Return True if no value recurs after a different one."""
    return sum(1 for _ in groupby(values)) == len(set(values))


def _identifies_speakers(rows: Sequence[Row], column: int, label_column: int | None) -> bool:
    """Return True if `column` names who speaks in each row, and False if it names the session's client."""
    values = get_nonempty_cells(rows, column)
    if label_column is None:
        return not is_in_blocks(values) or any(
            parse_role(value) == "therapist" or not re.search(r"\d", value) for value in values
        )
    label_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        if value := get_cell(row, column):
            label_counts[value][normalize_label(get_cell(row, label_column))] += 1
    modes = [counts.most_common(1)[0] for counts in label_counts.values()]
    return (
        len(values) > sum(map(any, rows)) / 2
        and len({label for label, _ in modes}) > 1
        and sum(count for _, count in modes) >= len(values) * _MIN_LABEL_AGREEMENT
    )
