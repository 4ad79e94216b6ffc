"""Builds segments from the JSON of speech recognition services, which has the speakers on the words."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from engine.transcripts.boilerplate import ends_sentence
from engine.transcripts.raw_transcript import check_line_count
from engine.transcripts.speaker_labels import is_unknown_label
from engine.transcripts.timestamps import parse_time_cell

Record = dict[str, Any]

# Keys are compared in lower case without underscores. Earlier keys take precedence.
HYPOTHESIS_KEYS = ("alternatives", "nbest")  # only the first item of such a list is speech
_LIST_KEYS = ("words", "items", "elements", "results", "result", "terms", "recognizedphrases", "timestamps")
_TEXT_KEYS = ("punctuatedword", "word", "display", "content", "text", "value", "transcript")
_SPEAKER_KEYS = ("speaker", "speakerlabel", "speakerid", "speakertag", "participant")
_CHANNEL_KEYS = ("channellabel", "channeltag", "channel")
_START_KEYS = ("start", "starttime", "startoffset", "ts", "from")
_END_KEYS = ("end", "endtime", "endoffset", "endts", "to")
_TICKS_PER_SECOND = 1e7
_CLOSING_PUNCTUATION = re.compile(r"[.,;:?!…%)\]]+")
_TARGET_SEGMENT_WORDS = 60  # a speaker's longer turn is split at the next end of a sentence
_MAX_SEGMENT_WORDS = 200
_MIN_PAUSE_SECONDS = 0.5  # ends a sentence in text without punctuation
_CONTROL_TOKENS = ("<end>", "<fin>")


@dataclass(slots=True)
class _Word:
    text: str
    start: float | None
    end: float | None
    speaker: str | None
    channel: str | None
    is_subword: bool = False  # `text` keeps its spaces, which are the only word boundaries


def normalize_key(key: str) -> str:
    return key.casefold().replace("_", "")


def format_speaker(value: object) -> str:
    """Return the label for a speaker field, where 1, 1.0 and "1" are the same speaker."""
    number = re.fullmatch(r"(\d+)(\.0)?", str(value))
    return f"Speaker {number[1]}" if number else str(value)


def is_subword_list(items: list[Any]) -> bool:
    """Return True for Soniox's tokens: parts of words, with their spaces, and times in milliseconds."""
    tokens = (_normalize_fields(item) if isinstance(item, dict) else {} for item in items)
    has_times = False
    for token in tokens:
        if not isinstance(text := token.get("text"), str) or " " in text.strip():
            return False
        has_times = has_times or "startms" in token
    return has_times


def build_segments(record: Record) -> list[Record]:
    """Return segments of the most informative word list in `record`, or none if it has no word list."""
    lists_by_path = defaultdict(list)
    for path, words in _find_word_lists(record, (), None, None):
        lists_by_path[path].append(words)
    candidates = [_join_lists(lists) for lists in lists_by_path.values()]
    words = max(candidates, key=_rank_words, default=[])
    check_line_count(len(words))
    _apply_speaker_timeline(words, record)
    if len({word.channel for word in words}) > 1:
        if all(word.start is not None for word in words):
            words.sort(key=lambda word: word.start or 0)
        has_speakers = len({word.speaker for word in words}) > 1
        for word in words:
            word.speaker = f"Channel {word.channel}" + (f", {word.speaker}" if has_speakers else "")
    return [
        {
            "speaker": group[0].speaker,
            "start": group[0].start,
            "end": group[-1].end,
            "text": " ".join(word.text for word in group),
        }
        for group in _group_words(words)
    ]


def _find_word_lists(
    record: Record, path: tuple[str, ...], speaker: str | None, channel: str | None
) -> Iterator[tuple[tuple[str, ...], list[_Word]]]:
    """Yield each word list with its keys from the root. Words inherit `speaker` and `channel`."""
    fields = _normalize_fields(record)
    speaker = _parse_speaker(fields) or speaker
    channel = channel if (value := _get_field(fields, _CHANNEL_KEYS)) is None else str(value)
    for key, value in fields.items():
        children = [value] if isinstance(value, dict) else value if isinstance(value, list) else []
        if key in ("tokens", "words") and _has_subwords(key, children):
            yield (*path, key), list(_parse_subwords(children, speaker, channel))
        elif (
            key in _LIST_KEYS and isinstance(value, list) and (words := _parse_words(value, speaker, channel))
        ):
            yield (*path, key), words
        if key in ("tokens", "words"):
            continue
        for index, child in enumerate(children[:1] if key in HYPOTHESIS_KEYS else children):
            if isinstance(child, dict):
                child_channel = str(index) if key == "channels" else channel
                yield from _find_word_lists(child, (*path, key), speaker, child_channel)


def _parse_words(items: list[Any], speaker: str | None, channel: str | None) -> list[_Word]:
    words: list[_Word] = []
    for item in items:
        if isinstance(item, list):  # IBM: [word, start, end]
            item = dict(zip(("word", "start", "end"), item, strict=False))
        if not isinstance(item, dict):
            continue
        fields = _normalize_fields(item)
        hypotheses = _get_field(fields, HYPOTHESIS_KEYS)
        if isinstance(hypotheses, list) and hypotheses and isinstance(hypotheses[0], dict):
            fields = _normalize_fields(hypotheses[0]) | fields
        text = _get_field(fields, _TEXT_KEYS)
        if not isinstance(text, str) or not (text := text.strip()):
            continue
        if words and _CLOSING_PUNCTUATION.fullmatch(text):
            words[-1].text += text
            continue
        speaker = _parse_speaker(fields) or speaker
        item_channel = _get_field(fields, _CHANNEL_KEYS)
        words.append(
            _Word(
                text, *_parse_times(fields), speaker, channel if item_channel is None else str(item_channel)
            )
        )
    return words


def _has_subwords(key: str, items: list[Any]) -> bool:
    """Return True if `items` are subwords. A list named "words" must show this by its spaces."""
    return is_subword_list(items) and (key == "tokens" or any(" " in item.get("text", "") for item in items))


def _parse_subwords(items: list[Record], speaker: str | None, channel: str | None) -> Iterator[_Word]:
    """Yield the spoken tokens. A stream sends each provisional token again when it is final."""
    for fields in map(_normalize_fields, items):
        is_spoken = fields["text"] not in _CONTROL_TOKENS and fields.get("translationstatus") != "translation"
        if is_spoken and fields.get("isfinal", True):
            speaker = _parse_speaker(fields) or speaker
            yield _Word(fields["text"], *_parse_times(fields), speaker, channel, is_subword=True)


def _merge_subwords(tokens: list[_Word]) -> list[_Word]:
    words: list[_Word] = []
    follows_space = True
    for token in tokens:
        text = token.text.strip()
        if (
            text
            and words
            and token.is_subword
            and (
                _CLOSING_PUNCTUATION.fullmatch(text)
                or not (follows_space or token.text[0].isspace() or token.speaker != words[-1].speaker)
            )
        ):
            words[-1].text += text
            words[-1].end = token.end or words[-1].end
        elif text:
            words.append(replace(token, text=text))
        follows_space = token.text[-1:].isspace()
    return words


def _join_lists(lists: list[list[_Word]]) -> list[_Word]:
    """Concatenate `lists`. With diarization, a result of Google's repeats all earlier words with speakers."""
    joined: list[_Word] = []
    for words in lists:
        if len(words) >= len(joined) > 0 and not words[0].is_subword and _is_repetition(joined[0], words[0]):
            joined.clear()
        joined += words
    return _merge_subwords(joined) if joined and joined[0].is_subword else joined


def _is_repetition(earlier: _Word, word: _Word) -> bool:
    if word.speaker is None or word.channel != earlier.channel:
        return False
    return word.end == earlier.end and (word.end is not None or earlier.speaker is None)


def _rank_words(words: list[_Word]) -> tuple[bool, bool, bool, int]:
    has_speakers = any(word.speaker for word in words)
    has_times = any(word.start is not None for word in words)
    return has_speakers, has_times, any(ends_sentence(word.text) for word in words), len(words)


def _apply_speaker_timeline(words: list[_Word], record: Record) -> None:
    """Set missing speakers from the separate "speaker_labels" of Amazon and IBM."""
    fields = _normalize_fields(record)
    results = fields.get("results")
    timeline = (_normalize_fields(results) if isinstance(results, dict) else fields).get("speakerlabels")
    timeline = timeline.get("segments") if isinstance(timeline, dict) else timeline
    if not isinstance(timeline, list):
        return
    entries = sorted(
        (start, speaker)
        for entry in timeline
        if isinstance(entry, dict) and (entry_fields := _normalize_fields(entry))
        if (start := _parse_times(entry_fields)[0]) is not None and (speaker := _parse_speaker(entry_fields))
    )
    start = 0.0
    for word in words if entries else ():
        start = start if word.start is None else word.start
        index = bisect_right(entries, start, key=lambda entry: entry[0])
        word.speaker = word.speaker or entries[max(index - 1, 0)][1]


def _group_words(words: list[_Word]) -> Iterator[list[_Word]]:
    """Yield the words of each turn, or of each sentence if the speaker is unknown."""
    group: list[_Word] = []
    word_count = 0
    is_punctuated = any(ends_sentence(word.text) for word in words)

    def starts_sentence(previous: _Word, word: _Word) -> bool:
        if is_punctuated or previous.end is None or word.start is None:
            return ends_sentence(previous.text)
        return word.start - previous.end >= _MIN_PAUSE_SECONDS

    for word in words:
        if group and (
            word.speaker != group[0].speaker
            or word_count >= _MAX_SEGMENT_WORDS
            or (
                starts_sentence(group[-1], word) and (not word.speaker or word_count >= _TARGET_SEGMENT_WORDS)
            )
        ):
            yield group
            group, word_count = [], 0
        group.append(word)
        word_count += word.text.count(" ") + 1
    if group:
        yield group


def _normalize_fields(record: Record) -> Record:
    return {normalize_key(key): value for key, value in record.items() if value is not None}


def _get_field(fields: Record, keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if fields.get(key, "") != ""), None)


def _parse_speaker(fields: Record) -> str | None:
    value = _get_field(fields, _SPEAKER_KEYS)
    if isinstance(value, dict):
        value = value.get("name") or (None if is_unknown_label(str(value.get("id"))) else value["id"])
    if not isinstance(value, str | int | float):
        return None
    label = format_speaker(value)
    if label == "Speaker 0" and "speakertag" in fields:  # Google counts from 1
        return None
    return "unknown" if label == "UU" else label  # Speechmatics


def _parse_times(fields: Record) -> tuple[float | None, float | None]:
    """Return the start and end. Plain numbers keep their unit, which the table converter detects."""
    if (start := _parse_time(fields.get("startms"))) is not None:
        end = _parse_time(fields.get("endms")) or start + (_parse_time(fields.get("durationms")) or 0)
        return start / 1000, end / 1000
    offset, duration = fields.get("offsetinticks"), fields.get("durationinticks")
    if isinstance(offset, int | float) and isinstance(duration, int | float):
        return offset / _TICKS_PER_SECOND, (offset + duration) / _TICKS_PER_SECOND
    return _parse_time(_get_field(fields, _START_KEYS)), _parse_time(_get_field(fields, _END_KEYS))


def _parse_time(value: object) -> float | None:
    if isinstance(value, dict):  # a protobuf Duration
        seconds, nanoseconds = (parse_time_cell(str(value.get(key, 0))) for key in ("seconds", "nanos"))
        return None if seconds is None or nanoseconds is None else seconds + nanoseconds / 1e9
    return parse_time_cell(str(value))
