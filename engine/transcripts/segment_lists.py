"""Finds the transcript in another tool's JSON: a list of segments, a list of words, or one text."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from engine.core.messages import UserMessage
from engine.transcripts.boilerplate import ends_sentence
from engine.transcripts.columns import map_columns_by_header
from engine.transcripts.conservation import split_words
from engine.transcripts.raw_transcript import Line, RawTranscript, check_line_count, split_lines
from engine.transcripts.session_json import parse_language_code
from engine.transcripts.tables import convert_table, normalize_row
from engine.transcripts.word_lists import (
    HYPOTHESIS_KEYS,
    Record,
    build_segments,
    format_speaker,
    is_subword_list,
    normalize_key,
)

_SPEECH_KEYS = ("text", "transcript", "content", "utterance", "sentence", "display")


def convert_records(records: list[Record]) -> list[RawTranscript]:
    """Convert `records`, which are either whole transcripts or the segments of one."""
    if is_subword_list(records) and any(" " in record.get("text", "") for record in records):
        return _convert_record({"tokens": records}, [])
    nested = [_find_nested_transcripts(record) for record in records]
    if len(records) > 1 and not any(nested) and not any("results" in record for record in records):
        return _convert_record({"results": records}, _convert_segments(records))
    return [
        transcript
        for record, transcripts in zip(records, nested, strict=True)
        for transcript in _convert_record(
            record, transcripts or (_convert_text(record) if len(records) == 1 else [])
        )
    ]


def _convert_text(record: Record) -> list[RawTranscript]:
    text = record.get("text")
    return [RawTranscript(list(split_lines(text)))] if isinstance(text, str) else _convert_segments([record])


def _convert_record(record: Record, transcripts: list[RawTranscript]) -> list[RawTranscript]:
    """Return `transcripts`, or the words of `record` if only they have speakers or times."""
    has_speakers, has_times = _rank_transcripts(transcripts)
    if not has_speakers and (segments := build_segments(record)):
        loses_punctuation = any(ends_sentence(line.text) for line in _list_lines(transcripts)) and not any(
            ends_sentence(segment["text"]) for segment in segments
        )
        from_words = _convert_segments(segments)
        words_have_speakers, words_have_times = _rank_transcripts(from_words)
        if (
            words_have_speakers
            or not transcripts
            or (words_have_times and not has_times and not loses_punctuation)
        ):
            transcripts = from_words
    _set_language(transcripts, record)
    if transcripts and (omitted_count := _count_omitted_texts(record, _list_lines(transcripts))):
        transcripts[0].warnings.append(
            UserMessage(
                "Text outside the JSON's list of speech is left out. Number of fields: {omitted_count}.",
                omitted_count=omitted_count,
            )
        )
    return transcripts


def _find_nested_transcripts(record: Record) -> list[RawTranscript]:
    """Convert the most informative list in `record` whose items have text, such as Whisper's "segments"."""
    candidates = []
    for name, value in record.items():
        if isinstance(value, dict):
            candidates.append(_find_nested_transcripts(value))
        elif (
            isinstance(value, list)
            and "word" not in name.casefold()
            and name.casefold() not in ("tokens", "terms", *HYPOTHESIS_KEYS)
        ):
            items = [item for item in value if isinstance(item, dict)]
            candidates.append(
                _convert_segments(items)
                or [transcript for item in items for transcript in _find_nested_transcripts(item)]
            )
    # A list of chapters or highlights may have times or speakers as well, but has far less text.
    char_counts = [sum(len(line.text) for line in _list_lines(candidate)) for candidate in candidates]
    min_char_count = max(char_counts, default=0) / 2
    complete = (c for c, count in zip(candidates, char_counts, strict=True) if count > min_char_count)
    transcripts = max(complete, key=_rank_transcripts, default=[])
    _set_language(transcripts, record)
    return transcripts


def _set_language(transcripts: list[RawTranscript], record: Record) -> None:
    language = next((value for key, value in record.items() if key.casefold() == "language"), None)
    for transcript in transcripts:
        transcript.language = transcript.language or parse_language_code(language)


def _list_lines(transcripts: list[RawTranscript]) -> list[Line]:
    return [line for transcript in transcripts for line in transcript.lines]


def _rank_transcripts(transcripts: list[RawTranscript]) -> tuple[bool, bool]:
    """Return whether `transcripts` have speakers, and whether they have times."""
    lines = _list_lines(transcripts)
    return any(line.speaker for line in lines), any(line.start is not None for line in lines)


def _count_omitted_texts(record: Record, lines: list[Line]) -> int:
    """Count the text fields of `record` that `lines` lack. A service may list the same speech twice."""
    line_texts = {line.text for line in lines}
    texts = [text for text in _find_texts(record) if text.strip() not in line_texts]
    if not texts:
        return 0
    words = split_words(" ".join(line.text for line in lines))
    vocabulary, word_pairs = set(words), set(pairwise(words))
    omitted_count = 0
    for text_words in map(split_words, texts):
        is_present = [pair in word_pairs for pair in pairwise(text_words)]
        is_present = is_present or [word in vocabulary for word in text_words]
        omitted_count += sum(is_present) < len(is_present) / 2
    return omitted_count


def _find_texts(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _find_texts(child, normalize_key(name))
    elif isinstance(value, list) and "word" not in key and key != "tokens":
        for child in value[:1] if key in HYPOTHESIS_KEYS else value:
            yield from _find_texts(child, key)
    elif isinstance(value, str) and key in _SPEECH_KEYS:
        yield value


def _convert_segments(segments: list[Record]) -> list[RawTranscript]:
    check_line_count(len(segments))
    # Vosk's stream also has provisional results, and an empty result for each silence.
    records = [
        dict(_flatten_segment(segment))
        for segment in segments
        if not isinstance(segment.get("partial"), str) and segment != {"text": ""}
    ]
    names = list(dict.fromkeys(name for record in records for name in record))[:64]
    rows = [names, *(normalize_row(record.get(name, "") for name in names) for record in records)]
    # Keys always form a header, even "text" alone. The padding is the speaker alias of lowest precedence.
    mapping = map_columns_by_header([[*names, "name"]])
    return convert_table(rows, replace(mapping, has_variables=False)) if mapping else []


def _flatten_segment(segment: Record, prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in segment.items():
        name = (prefix + name).casefold()[:60]
        if "from" in segment and "to" in segment and not isinstance(value, str):
            name = {"from": "start", "to": "end"}.get(name, name)
        if isinstance(value, dict):
            yield from _flatten_segment(value, "" if name == "participantdetails" else name)
        elif isinstance(value, list):
            if name == "timestamp":
                yield from zip(("start", "end"), map(str, value), strict=False)
            elif name == "result" and (phrases := build_segments({"result": value})):  # Vosk's words
                times = {"start": phrases[0]["start"], "end": phrases[-1]["end"]}
                yield from ((key, str(time)) for key, time in times.items() if key not in segment)
        elif value is not None:
            is_speaker_number = name in ("speaker", "speakerid", "speaker_id") and not isinstance(value, str)
            yield name, format_speaker(value) if is_speaker_number else str(value)
