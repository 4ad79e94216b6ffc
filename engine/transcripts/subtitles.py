"""Converts subtitle cues (VTT, SRT, SBV, and Teams' older DOCX) to lines with timestamps."""

import html
import re
from collections import Counter
from itertools import pairwise

from msgspec.structs import replace

from engine.core.sanitization import collapse_whitespace
from engine.transcripts.boilerplate import ends_sentence
from engine.transcripts.conservation import ParseLog
from engine.transcripts.line_prefixes import LineParse, parse_line
from engine.transcripts.raw_transcript import Line, normalize_line
from engine.transcripts.speaker_labels import is_conventional_label, is_speech_fragment, is_standalone_name
from engine.transcripts.timestamps import CLOCK_PATTERN, parse_time_cell
from localization import N_

_TIMING = re.compile(
    rf"(?:\d+\s)?(?P<start>{CLOCK_PATTERN})(?:\s?(?:-{{1,2}}>|→)\s?|,(?=\d+:))(?P<end>{CLOCK_PATTERN})"
    r"(?P<rest>[\sa-z].*)?"
)
_MALFORMED_TIMING = re.compile(r"(?P<start>[^\s\[(]{0,24}\d\S{0,9})\s?-->\s?(?P<end>\S{0,24})(?P<rest>\s.*)?")
# Settings are often malformed, so only the first one has to be recognizable.
_SETTINGS = re.compile(r"\s?(align|line|position|size|vertical|region)(\s?[:=].*|$)|(\s\w+[:=]\S+)*+")
_IDENTIFIER = re.compile(r"\d+|[0-9a-f-]{20,}(/[\d-]+)?", re.I)
_NAMED_IDENTIFIER = re.compile(r'\d+\s"(.{1,90})"\s\(\d+\)')  # Webex
_SETTINGS_LINE = re.compile(r"((align|line|position|size|vertical|region):\S+\s?)+")
_VOICE_TAG = re.compile(r"<v(?:\.[^\s>]{1,60})?\s([^>]{0,100})>", re.I)
_TAG = re.compile(r"</?(?:[vcibu]|font|ruby|rt|lang)(?:[\s.][^<>]{0,200})?>|<\d[\d:.]+>|\{\\an?\d\}", re.I)
_METADATA_BLOCK = re.compile(r"(NOTE|STYLE|REGION|(?i:WEBVTT)|Kind:|Language:|X-TIMESTAMP-MAP=\S+)(\s|$)")


def is_subtitle_file(lines: list[Line]) -> bool:
    return _is_vtt(lines) or any(_match_timing(line.text, False) for line in lines)


def parse_cues(lines: list[Line], log: ParseLog) -> list[Line]:
    """Return one line per cue and speaker."""
    is_vtt = _is_vtt(lines)
    timings = {
        index: match for index, line in enumerate(lines) if (match := _match_timing(line.text, is_vtt))
    }
    if not timings:  # a VTT file with only its header, notes and styles
        return []
    boundaries = [*timings, len(lines)]
    bodies = [_extract_cue_body(lines, first + 1, last, is_vtt, log) for first, last in pairwise(boundaries)]
    names = _detect_name_lines(bodies)
    labels = {parse.label for body in bodies if body and (parse := _parse_label(body[0].text))}
    cue_lines = [
        replace(line, text=strip_markup(line.text))
        for line in _extract_cue_body(lines, 0, boundaries[0], is_vtt, log)
    ]
    invalid_numbers = []
    for (index, timing), body in zip(timings.items(), bodies, strict=True):
        start, end = parse_time_cell(timing["start"]), parse_time_cell(timing["end"])
        cue, texts = Line("", lines[index].number, start=start, end=end), [line.text for line in body]
        if start is None or end is None:
            invalid_numbers.append(cue.number)
        rest = timing["rest"] or ""
        log.omit_text(cue.number, lines[index].text.removesuffix(rest))
        if _SETTINGS.fullmatch(rest) and (texts or not ends_sentence(rest)):
            log.omit_text(cue.number, rest)
        elif not texts or len(rest.split()) > 3:  # otherwise it is left to the conservation check to report
            texts.insert(0, rest.strip())
        if texts[1:] and _SETTINGS_LINE.fullmatch(texts[0]):
            log.omit_text(cue.number, texts.pop(0))
        if index and (identifier := _NAMED_IDENTIFIER.fullmatch(lines[index - 1].text)):
            cue.speaker = identifier[1]
        elif texts and texts[0] in names:
            log.omit_text(cue.number, texts[0])
            cue.speaker = texts.pop(0)
        cue_lines += _split_by_speaker(cue, texts, labels)
    log.add_warning(N_("Times that cannot be read are left out: {locations}."), invalid_numbers)
    return cue_lines


def _is_vtt(lines: list[Line]) -> bool:
    return bool(lines) and lines[0].text.upper().startswith("WEBVTT")


def _match_timing(text: str, is_vtt: bool) -> re.Match[str] | None:
    """Match a timing line. Outside VTT, a line with speech after its times is not a cue."""
    match = _TIMING.fullmatch(text)
    if not match and "-->" in text and (is_vtt or re.match(r"\S{0,9}\d[:：]", text)):
        match = _MALFORMED_TIMING.fullmatch(text)
    return match if match and (is_vtt or _SETTINGS.fullmatch(match["rest"] or "")) else None


def _detect_name_lines(bodies: list[list[Line]]) -> set[str]:
    """Return the speakers of an older Teams transcript, which has each on the first line of a cue."""
    counts = Counter(body[0].text for body in bodies if len(body) > 1)
    names = {
        text
        for text, count in counts.items()
        if ":" not in text and "<" not in text
        if is_standalone_name(text) or (count > 2 and len(text.split()) <= 4 and not is_speech_fragment(text))
    }
    named_count = sum(counts[name] for name in names)
    return set() if named_count < len(bodies) * 0.6 or len(names) > max(2, named_count / 2) else names


def _parse_label(text: str) -> LineParse | None:
    parse = parse_line(Line(text, 0))[1]
    return parse if parse and parse.style == "colon" and not parse.is_tight else None


def _extract_cue_body(lines: list[Line], first: int, last: int, is_vtt: bool, log: ParseLog) -> list[Line]:
    body = lines[first:last]
    if (
        last < len(lines)
        and body
        and not lines[last].starts_paragraph
        and body[-1].starts_paragraph
        and is_vtt
    ):
        body = body[:-1]  # the next cue's identifier
    elif last < len(lines) and _IDENTIFIER.fullmatch(body[-1].text if body else ""):
        is_spoken_number = len(body) == 1 and not body[0].starts_paragraph
        body = (
            body
            if is_spoken_number or (lines[last].starts_paragraph and not body[-1].starts_paragraph)
            else body[:-1]
        )
    log.omit_lines(lines[first + len(body) : last])
    speech_lines, in_metadata = [], False
    for line in body:
        if line.starts_paragraph:
            in_metadata = is_vtt and bool(_METADATA_BLOCK.match(line.text))
        if in_metadata:
            log.omit_text(line.number, strip_markup(line.text))
        else:
            speech_lines.append(line)
    return speech_lines


def _split_by_speaker(cue: Line, body: list[str], labels: set[str]) -> list[Line]:
    """Join the wrapped lines of `body`, and split them where another speaker starts."""
    parts: list[list[str]] = []
    for text in body:
        parse = _parse_label(text)
        has_label = parse and (parse.label in labels or is_conventional_label(parse.label))
        if not parts or has_label or text.startswith(("- ", ">> ")):
            parts.append([])
        parts[-1].append(text)
    lines = []
    for part in parts:
        untagged_text, *tagged_parts = _VOICE_TAG.split(" ".join(part))
        for speaker, text in [
            (cue.speaker, untagged_text),
            *zip(tagged_parts[::2], tagged_parts[1::2], strict=True),
        ]:
            if speech := strip_markup(text):
                lines.append(replace(cue, text=speech, speaker=speaker and strip_markup(speaker)))
    return lines


def strip_markup(markup: str) -> str:
    if not re.search("[<&{]", markup):
        return collapse_whitespace(markup)
    # Unescape only complete character references: "R&D" and "fish&notes" are literal text.
    return collapse_whitespace(
        normalize_line(re.sub(r"&#?\w{1,8};", lambda match: html.unescape(match[0]), _TAG.sub("", markup)))
    )
