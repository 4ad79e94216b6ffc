"""The turn parser: converts a `RawTranscript` from any container to a `Session`."""

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from engine.core.given_labels import set_given_label
from engine.core.sanitization import collapse_whitespace
from engine.core.session import Role, Session, Utterance
from engine.transcripts.boilerplate import (
    TIMES_OF_DAY_WARNING,
    ends_sentence,
    is_title,
    strip_boilerplate,
    strip_footer,
)
from engine.transcripts.conservation import ParseLog, check_conservation
from engine.transcripts.label_repair import repair_labels, split_inline_labels
from engine.transcripts.line_prefixes import strip_timestamps
from engine.transcripts.meeting_pane import parse_meeting_pane
from engine.transcripts.overlaps import split_overlaps
from engine.transcripts.raw_transcript import Line, RawTranscript
from engine.transcripts.rolling_captions import strip_rolling_repeats
from engine.transcripts.speaker_detection import label_lines
from engine.transcripts.speaker_labels import infer_roles, is_unknown_label, normalize_label
from engine.transcripts.subtitles import is_subtitle_file, parse_cues, strip_markup
from engine.transcripts.timed_lines import parse_timed_lines
from localization import N_

MAX_FIRST_TIMESTAMP_SECONDS = 6 * 3600  # a later first timestamp is a time of day
_MAX_MERGE_GAP_SECONDS = 2.0
_MAX_MERGED_SECONDS = 30.0
_MAX_PREAMBLE_CHARS = 600  # a preamble longer than this and than the remaining text is speech


def parse_transcript(transcript: RawTranscript) -> Session:
    log = ParseLog(list(transcript.warnings))
    turns = _drop_invalid_times(_parse_turns(transcript.lines, log), log)
    display_labels = {normalize_label(turn.speaker): turn.speaker for turn in reversed(turns) if turn.speaker}
    roles = infer_roles(list(display_labels.values()))
    utterances = tuple(
        _build_utterance(turn, display_labels.get(name), turn.role or roles.get(name))
        for turn in turns
        for name in [normalize_label(turn.speaker or "")]
    )
    duration = utterances[-1].end if utterances else None
    return Session(
        language=transcript.language, duration=duration, warnings=tuple(log.warnings), utterances=utterances
    )


def _build_utterance(turn: Line, speaker: str | None, role: Role | None) -> Utterance:
    utterance = Utterance(turn.text, turn.start, turn.end, speaker, role)
    for name, value in turn.labels:
        utterance = set_given_label(utterance, name, value)
    return utterance


def _parse_turns(source: list[Line], log: ParseLog) -> list[Line]:
    has_cues = not any(line.is_table_row for line in source) and is_subtitle_file(source)
    lines = strip_boilerplate(parse_cues(source, log) if has_cues else source, log)
    lines = lines if has_cues else parse_timed_lines(parse_meeting_pane(lines, log), log)
    has_given_speakers = any(line.speaker for line in lines)
    lines = _strip_headings(label_lines(lines, log), source, log)
    if not has_given_speakers:
        lines = split_inline_labels(repair_labels(lines, log), log)
    if has_cues:
        lines = strip_rolling_repeats(lines, log)
        source = [replace(line, text=strip_markup(line.text)) for line in source]
    lines = strip_footer(_strip_preamble(lines, log), log)
    turns = list(_merge_lines(list(split_overlaps(lines))))
    check_conservation(source, turns, log)
    return turns


def _strip_headings(lines: list[Line], source: list[Line], log: ParseLog) -> list[Line]:
    """Remove the Markdown headings of `source` that are neither a label nor a sentence."""
    numbers = {line.number for line in source if re.match(r"#{1,6}\s", line.text)}
    remaining = []
    for line in lines:
        if line.number in numbers and not line.is_speech and is_title(line.text):
            log.omit_lines([line])
        else:
            remaining.append(line)
    return remaining


def _strip_preamble(lines: list[Line], log: ParseLog) -> list[Line]:
    first_index = next((index for index, line in enumerate(lines) if line.is_speech), len(lines))
    preamble_chars = sum(len(line.text) for line in lines[:first_index])
    has_labels = any(line.speaker for line in lines)
    if has_labels and preamble_chars <= max(
        _MAX_PREAMBLE_CHARS, sum(len(line.text) for line in lines[first_index:])
    ):
        log.add_warning(
            N_("Text above the first turn is left out: {locations}."),
            [line.number for line in lines[:first_index] if not is_title(line.text)],
        )
        log.omit_lines(lines[:first_index])
        return lines[first_index:]
    # Without labels, only a title can be distinguished from speech.
    title_count = next(
        (index for index, line in enumerate(lines[:first_index]) if not is_title(line.text)), first_index
    )
    if title_count == first_index < len(lines):
        log.omit_lines(lines[:first_index])
        return lines[first_index:]
    if (
        title_count
        and len(lines) > 2
        and lines[1].starts_paragraph
        and sum(ends_sentence(x.text) for x in lines) > len(lines) / 2
    ):
        log.add_warning(N_("Taken for a title and left out: {locations}."), [lines[0].number])
        log.omit_lines(lines[:1])
        return lines[1:]
    return lines


def _merge_lines(lines: list[Line]) -> Iterator[Line]:
    """Yield turns, merging continuation lines and cues that end mid-sentence."""
    speakers = [normalize_label(line.speaker) for line in lines if line.speaker and line.text]
    # If consecutive lines repeat the same label, a cue or row without a label has an unknown speaker.
    always_labeled = sum(a == b for a, b in pairwise(speakers)) > len(speakers) / 10 and (
        len(speakers) > len(lines) * 0.7
    )
    has_labels = any(line.speaker for line in lines)
    has_paragraphs = sum(line.starts_paragraph for line in lines) > 2
    turn, parts = Line("", 0), list[str]()
    for line in lines:
        text, trailing_seconds = strip_timestamps(line.text)
        speaker = turn.speaker if line.speaker is None else line.speaker
        if line.speaker is None and always_labeled and (line.is_table_row or line.end is not None):
            speaker = None
        if not parts:  # a label or timestamp on a separate line applies to the next text
            starts_new_turn = line.speaker is not None and turn.speaker is not None and turn.starts_paragraph
            start, end = (
                (line.start, line.end)
                if line.start is not None or starts_new_turn
                else (turn.start, turn.end)
            )
            turn = replace(line, speaker=speaker, start=start, end=end if line.end is None else line.end)
        elif _is_continuation(
            turn, parts[-1], line, speaker, has_labels or (has_paragraphs and not line.starts_paragraph)
        ):
            turn.end = line.end
        else:
            yield replace(turn, text=collapse_whitespace(" ".join(parts)))
            turn, parts = replace(line, speaker=speaker), []
        turn.starts_paragraph = line.speaker is not None
        if text.strip():
            parts.append(text)
        if trailing_seconds is not None and turn.end is None:
            turn.end = trailing_seconds
    if parts:
        yield replace(turn, text=collapse_whitespace(" ".join(parts)))


def _is_continuation(
    turn: Line, previous_text: str, line: Line, speaker: str | None, joins_lines: bool
) -> bool:
    if line.is_table_row or speaker != turn.speaker:
        return False
    if line.start is None:
        return line.speaker is None and (joins_lines or (turn.start is not None and turn.end is None))
    if turn.start is None or turn.end is None or line.end is None or ends_sentence(previous_text):
        return False
    return (
        0 <= line.start - turn.end <= _MAX_MERGE_GAP_SECONDS
        and line.end - turn.start <= _MAX_MERGED_SECONDS
        and (bool(speaker) or line.text[:1].islower())
    )


def _drop_invalid_times(turns: list[Line], log: ParseLog) -> list[Line]:
    for turn in turns:
        turn.speaker = None if not turn.speaker or is_unknown_label(turn.speaker) else turn.speaker
    if next((turn.start for turn in turns if turn.start is not None), 0) > MAX_FIRST_TIMESTAMP_SECONDS:
        log.warnings.append(TIMES_OF_DAY_WARNING)
        return [replace(turn, start=None, end=None) for turn in turns]
    inverted = [turn for turn in turns if turn.end is not None and turn.end < (turn.start or 0)]
    for turn in inverted:
        turn.end = None
    log.add_warning(
        N_("An end before its start is left out: {locations}."), [turn.number for turn in inverted]
    )
    return turns
