"""Finds the labels of known speakers where they are mistyped or stand inside a line."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise

from msgspec.structs import replace
from rapidfuzz.distance import OSA

from engine.transcripts.boilerplate import ends_sentence
from engine.transcripts.conservation import ParseLog
from engine.transcripts.line_prefixes import MAX_LABEL_CHARS
from engine.transcripts.raw_transcript import Line
from engine.transcripts.speaker_labels import (
    is_conventional_label,
    is_name,
    is_numbered_speaker,
    normalize_label,
    parse_role,
)
from engine.transcripts.timestamps import CLOCK_PATTERN, parse_clock_time
from localization import N_

_MAX_COMPARED_SPEAKERS = 20
_MAX_ABBREVIATION_CHARS = 4
_ADJACENT_KEYS = "LÖ"  # beside the colon on English and German keyboards
_SEPARATOR = re.compile(rf"\s?(?P<mark>;\s?|[.,_>=)\"'–—-]\s|(?<=\w)[{_ADJACENT_KEYS}](?=\s))|\s")
_LABEL_END = re.compile(rf"(?:\s?[\[(](?P<time>{CLOCK_PATTERN})[\])])?:(?:\s|$|(?=[A-ZÄÖÜ]))")
_TURN_BOUNDARY = re.compile(
    rf"(?:^|\t|[\[(](?P<time>{CLOCK_PATTERN})[\])]\s|[.?!…][\"'”“’»«]?\s?|[-–—)\]#]\s)$"
)
_WORD_START = re.compile(r"(?<![\w'’/*-])[^\W_]")


def repair_labels(lines: list[Line], log: ParseLog) -> list[Line]:
    """Return `lines` with misspelled labels ("Pateint:") and wrong separators ("P;") corrected."""
    counts = Counter(line.speaker for line in lines if line.speaker)
    corrections = _find_misspellings(counts) | _find_abbreviations(lines, counts, log)
    speakers = {label.casefold(): label for label in counts if label not in corrections}
    turn_lines = [line for line in lines if line.starts_paragraph]
    has_paragraphs = len(turn_lines) > 2
    turn_lines = turn_lines if has_paragraphs else lines
    labels_every_turn = sum(bool(line.speaker and line.text) for line in turn_lines) >= len(turn_lines) * 0.6
    repaired, repaired_numbers, current_speaker = [], [], None
    for index, line in enumerate(lines):
        if line.speaker in corrections:
            log.omit_text(line.number, line.speaker)
            line = replace(line, speaker=corrections[line.speaker])
            repaired_numbers.append(line.number)
        elif line.speaker is None and speakers and not line.is_table_row:
            may_start_turn = line.starts_paragraph or (
                not has_paragraphs and ends_sentence(lines[index - 1].text)
            )
            if label_and_text := _split_mistyped_label(
                line.text, speakers, current_speaker, may_start_turn and labels_every_turn
            ):
                log.omit_text(line.number, line.text.removesuffix(label_and_text[1]))
                line = replace(line, speaker=label_and_text[0], text=label_and_text[1])
                repaired_numbers.append(line.number)
        current_speaker = line.speaker or current_speaker
        repaired.append(line)
    log.add_warning(N_("Read as a mistyped speaker label: {locations}."), repaired_numbers)
    return repaired


def _find_misspellings(counts: Counter[str]) -> dict[str, str]:
    """Map each rare label to the frequent label from which it differs by one letter."""
    frequent = counts.most_common(_MAX_COMPARED_SPEAKERS)
    corrections = {}
    for label, count in counts.items():
        if is_conventional_label(label):
            continue
        for name, name_count in frequent:
            has_stray_key = label[:-1] == name and label[-1] in _ADJACENT_KEYS and is_conventional_label(name)
            # Maria and Mario may be two people. A misspelled role or full name is no other person.
            is_distinctive = len(name) >= 10 or (len(name) >= 5 and parse_role(name) is not None)
            if (
                (is_distinctive or has_stray_key)
                and name_count >= max(2, count * 2)
                and OSA.distance(normalize_label(label), normalize_label(name), score_cutoff=1) == 1
                and (has_stray_key or _may_be_same_person(label, name))
            ):
                corrections[label] = name
                break
    return corrections


def _may_be_same_person(label: str, name: str) -> bool:
    """Return False if `label` and `name` differ in a number, an initial or the last letter of a name."""
    return re.findall(r"\d+|\b\w\b", label) == re.findall(r"\d+|\b\w\b", name) and (
        label[-1] == name[-1] or parse_role(name) is not None
    )


def _find_abbreviations(lines: list[Line], counts: Counter[str], log: ParseLog) -> dict[str, str]:
    """Map the rarer of a role and its abbreviation ("Client", "C") to the other, unless they converse."""
    if len(counts) < 3:  # in a dialogue of "Counsellor" and "C", they are two people
        return {}
    labels = [label for label, _ in counts.most_common(_MAX_COMPARED_SPEAKERS)]
    transitions = Counter(map(frozenset, pairwise(line.speaker for line in lines if line.speaker)))
    corrections, ambiguous_labels = {}, set()
    for label in labels:
        names = [name for name in labels if _is_abbreviation(label, name)]
        matches = [
            name
            for name in names
            if transitions[frozenset((label, name))] < min(counts[label], counts[name]) / 2
        ]
        if len(matches) == 1:
            rare, frequent = sorted((label, matches[0]), key=counts.__getitem__)
            corrections[rare] = frequent
        elif any(counts[name] >= counts[label] * 2 for name in names):
            ambiguous_labels.add(label)
    log.add_warning(
        N_("Read as another speaker, though the label may be short for a known one: {locations}."),
        [line.number for line in lines if line.speaker in ambiguous_labels],
    )
    return corrections


def _is_abbreviation(label: str, name: str) -> bool:
    short, full, role = normalize_label(label), normalize_label(name), parse_role(name)
    if not role or not (
        short.isalpha() and full.isalpha() and len(short) <= _MAX_ABBREVIATION_CHARS < len(full)
    ):
        return False
    return (short[0] == full[0] and parse_role(label) == role) or (
        full.startswith(short) and not parse_role(label)
    )


def _split_mistyped_label(
    text: str, speakers: Mapping[str, str], current_speaker: str | None, expects_label: bool
) -> tuple[str, str] | None:
    """Return the label and the speech if `text` starts with one of `speakers` and a wrong separator.

    `speakers` maps each casefolded label to its spelling.
    """
    for separator in reversed(list(_SEPARATOR.finditer(text, 0, MAX_LABEL_CHARS))):
        label, speech, mark = (
            text[: separator.start()],
            text[separator.end() :].lstrip(),
            (separator["mark"] or "").strip(),
        )
        if label.casefold() not in speakers or not speech:
            continue
        if mark == ";" or (
            mark.isalpha() and label in speakers.values() and (expects_label or speech[0].isupper())
        ):
            return speakers[label.casefold()], speech
        if not expects_label or label != speakers[label.casefold()] or label == current_speaker:
            continue
        # "Anna, I think" addresses a person, and "I think" is a sentence.
        is_abbreviation = is_conventional_label(label) and (len(label) <= 3 or is_numbered_speaker(label))
        if mark in (".", ","):
            is_label = is_abbreviation or (mark == "." and is_conventional_label(label))
        else:
            is_label = bool(mark) or (speech[0].isupper() and label not in ("I", "A"))
        if is_label:
            return label, speech
    return None


def split_inline_labels(lines: list[Line], log: ParseLog) -> list[Line]:
    """Split each line at a speaker's label that follows the end of a sentence."""
    speakers = {line.speaker for line in lines if line.speaker}
    if len(speakers) < 2:
        speakers |= _detect_inline_speakers(lines, speakers)
    is_punctuated = any(ends_sentence(line.text) for line in lines)
    split, ambiguous_numbers = [], []
    for line in lines:
        if not speakers or line.is_table_row or ":" not in line.text:
            split.append(line)
            continue
        fragment, position = line, 0
        for label, start, label_end, boundary in _find_inline_labels(line.text):
            is_speaker = label in speakers or (label[-1].isdigit() and is_numbered_speaker(label))
            starts_overlap = line.text.endswith("// ", 0, start)
            if start < position or starts_overlap or not is_speaker:
                continue
            if not boundary and is_punctuated and not is_numbered_speaker(label):
                ambiguous_numbers.append(line.number)
                continue
            time = label_end["time"] or (boundary and boundary["time"])
            text_end = boundary.start() if boundary and boundary["time"] else start
            split.append(replace(fragment, text=line.text[position:text_end].strip(), end=None))
            fragment = replace(line, speaker=label, start=parse_clock_time(time) if time else None)
            position = label_end.end()
        split.append(replace(fragment, text=line.text[position:]))
    log.add_warning(
        N_("Read as speech, though it contains a speaker's label: {locations}."), ambiguous_numbers
    )
    return split


def _find_inline_labels(text: str) -> Iterator[tuple[str, int, re.Match[str], re.Match[str] | None]]:
    """Yield (label, index, terminator, preceding turn boundary) for the last words before each colon."""
    window_start = 0
    for label_end in _LABEL_END.finditer(text):
        window_start = max(window_start, label_end.start() - MAX_LABEL_CHARS)
        for word in list(_WORD_START.finditer(text, window_start, label_end.start()))[-8:]:
            start = word.start()
            boundary = _TURN_BOUNDARY.search(text, max(0, start - 20), start)
            yield text[start : label_end.start()], start, label_end, boundary
        window_start = label_end.end()


def _detect_inline_speakers(lines: list[Line], speakers: set[str]) -> set[str]:
    """Return the labels of a conversation that is written without a line break between its turns."""
    counts, opening_labels = Counter[str](), set(speakers)
    for line in lines:
        labels = {
            label_end.start(): (label, start)
            for label, start, label_end, boundary in reversed(list(_find_inline_labels(line.text)))
            if boundary and (is_conventional_label(label) or is_name(label))
            if not re.match(r"\w{3,}[.?!…]\s", label) or label.startswith(("Mrs", "Prof"))
        }
        counts.update(label for label, _ in labels.values())
        opening_labels.update(label for label, start in labels.values() if start == 0)
    detected = {
        label
        for label, count in counts.items()
        if parse_role(label) or is_numbered_speaker(label) or count + (label in speakers) > 1
    }
    return detected if len(detected | speakers) > 1 and opening_labels & (detected | speakers) else set()
