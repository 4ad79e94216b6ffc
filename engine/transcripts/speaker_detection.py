"""Decides which candidate labels are speakers, based on their usage in the whole file."""

import re
from collections import Counter
from collections.abc import Container

from msgspec.structs import replace

from engine.transcripts.boilerplate import ends_sentence, is_metadata_field
from engine.transcripts.conservation import ParseLog
from engine.transcripts.label_candidates import Candidates, select_candidates
from engine.transcripts.line_prefixes import LineParse, parse_line
from engine.transcripts.raw_transcript import Line
from engine.transcripts.speaker_labels import (
    is_contact,
    is_conventional_label,
    is_display_name,
    normalize_label,
    parse_role,
)
from localization import N_

_TURN_NUMBER = re.compile(r"(?<=[^\W\d])[ .-]?\d+$")


def label_lines(lines: list[Line], log: ParseLog) -> list[Line]:
    """Return `lines` with speaker labels and leading timestamps moved from the text to their fields."""
    parses = [parse_line(line) for line in lines]
    candidates = select_candidates(lines, parses)
    _strip_turn_numbers(lines, candidates, log)
    paragraphs = [index for index, line in enumerate(lines) if line.starts_paragraph]
    uses_paragraphs = len(paragraphs) > 2 and len(candidates.keys() & paragraphs) > len(paragraphs) / 2
    _reject_wrapped_words(lines, candidates, uses_paragraphs)
    accepted = _select_confident_labels(candidates, len(paragraphs) if uses_paragraphs else len(lines))
    _accept_single_use_labels(lines, candidates, accepted, log)
    has_frequent_timestamps = sum(unlabeled.start is not None for unlabeled, _ in parses) > max(
        1, len(lines) / 3
    )
    labeled_lines = []
    for index, (line, (unlabeled, _)) in enumerate(zip(lines, parses, strict=True)):
        parse = candidates[index] if index in accepted else unlabeled
        in_sentence = not line.starts_paragraph and _ends_mid_sentence(lines[index - 1])
        is_ambiguous = line.is_speech or (not has_frequent_timestamps and (parse.text or in_sentence))
        if parse.has_bare_timestamp and is_ambiguous:
            parse = LineParse(line.text)
        start, end = (parse.start, parse.end) if line.start is None else (line.start, line.end)
        speaker = parse.label or line.speaker
        labeled_lines.append(replace(line, text=parse.text, speaker=speaker, start=start, end=end))
    return labeled_lines


def _ends_mid_sentence(line: Line) -> bool:
    """Return True if `line` ends with a lowercase word or with the number of a list item."""
    return bool(re.search(r"\s[a-zäöüß]+$|[.:?!]\s\d\.$", line.text[-40:]))


def _strip_turn_numbers(lines: list[Line], candidates: Candidates, log: ParseLog) -> None:
    """Remove numeric suffixes that count turns and not speakers, as in T1, C1, T2, C2."""
    numbered = {index: c for index, c in candidates.items() if _TURN_NUMBER.search(c.label)}
    stems = {_TURN_NUMBER.sub("", candidate.label) for candidate in numbered.values()}
    if len({candidate.label for candidate in numbered.values()}) == len(numbered) > len(stems) and any(
        map(parse_role, stems)
    ):
        for index, candidate in numbered.items():
            log.omit_text(lines[index].number, candidate.label)
            candidate.label = _TURN_NUMBER.sub("", candidate.label)


def _reject_wrapped_words(lines: list[Line], candidates: Candidates, uses_paragraphs: bool) -> None:
    """Reject candidates such as "Plan:" that start a line only because of line wrapping.

    A speaker's label starts at least one turn, or is frequent.
    """
    labels = {index: c.label for index, c in candidates.items() if c.style != "alone"}
    label_counts, wrapped = (
        Counter(map(normalize_label, labels.values())),
        _find_wrapped_lines(lines, candidates),
    )
    turn_starting_labels = {
        normalize_label(label)
        for index, label in labels.items()
        if lines[index].starts_paragraph
        or not (uses_paragraphs or index in wrapped or _ends_mid_sentence(lines[index - 1]))
    }
    unwrapped_counts = Counter(
        normalize_label(label) for index, label in labels.items() if index not in wrapped
    )
    frequent_labels = {name for name, count in unwrapped_counts.items() if count > max(2, len(lines) / 10)}
    for index, label in labels.items():
        if not (
            normalize_label(label) in turn_starting_labels
            or normalize_label(label) in frequent_labels
            or is_conventional_label(label)
        ) and (uses_paragraphs or label_counts[normalize_label(label)] > 1):
            del candidates[index]


def _find_wrapped_lines(lines: list[Line], labeled_indices: Container[int]) -> set[int]:
    """In fixed-width text, return the indices of lines whose first word did not fit on the previous line."""
    continuation_indices = [index for index, line in enumerate(lines) if not line.starts_paragraph]
    unlabeled_indices = [index for index in continuation_indices if index not in labeled_indices]
    if len(unlabeled_indices) < 3:
        return set()
    width = max(len(lines[index - 1].text) for index in unlabeled_indices)
    overflow_indices = {
        i
        for i in continuation_indices
        if len(f"{lines[i - 1].text} {lines[i].text.partition(' ')[0]}") >= width
    }
    return (
        overflow_indices
        if sum(index in overflow_indices for index in unlabeled_indices) > len(unlabeled_indices) * 0.8
        else set()
    )


def _select_confident_labels(candidates: Candidates, possible_turn_count: int) -> set[int]:
    """Return the indices of conventional or recurring labels in the file's dominant label style."""
    entries = [(index, candidate.label, candidate.style) for index, candidate in candidates.items()]
    label_counts = Counter((normalize_label(label), style) for _, label, style in entries)
    plausible = [
        (index, label, style)
        for index, label, style in entries
        if is_conventional_label(label)
        or candidates[index].is_regular
        or label_counts[normalize_label(label), style]
        >= (2 if is_display_name(label) else max(2, len(entries) / 7))
    ]
    if not plausible:
        return set()
    dominant_style = Counter(style for _, _, style in plausible).most_common(1)[0][0]
    dominant_labels = [label for _, label, style in plausible if style == dominant_style]
    if not any(map(is_conventional_label, dominant_labels)):
        is_single_speaker = (
            len({normalize_label(label) for label in dominant_labels}) < 2 and dominant_style != "header"
        )
        opens_dialogue = not is_single_speaker and plausible[0][0] == 0 and plausible[0][2] == dominant_style
        if not opens_dialogue and len(dominant_labels) < possible_turn_count / (
            4 if is_single_speaker else 20
        ):
            return set()
    names = {normalize_label(label) for label in dominant_labels}
    return {
        index
        for index, label, style in plausible
        if style == dominant_style or (style in ("colon", "header") and is_conventional_label(label))
    } | {
        index
        for index, label, style in entries
        if style in ("colon", "header") and normalize_label(label) in names
    }


def _accept_single_use_labels(
    lines: list[Line], candidates: Candidates, accepted: set[int], log: ParseLog
) -> None:
    """Add a name that occurs once to `accepted` if it is formatted like the file's other labels."""
    styles = {candidates[index].style for index in accepted}
    single_use = {
        index: candidate
        for index, candidate in candidates.items()
        if index not in accepted and is_display_name(candidate.label)
        if candidate.style in (styles or ("colon", "header")) and candidate.style != "bracket"
    }
    if not accepted:
        unlabeled_count = sum(
            line.starts_paragraph for index, line in enumerate(lines) if index not in single_use
        )
        if len(single_use) >= 2 and len(single_use) > max(unlabeled_count, min(single_use)):
            accepted.update(single_use)
        return
    first_index, last_index = min(accepted), max(accepted)
    all_lines_labeled = all(
        index in accepted or index in single_use for index in range(first_index, len(lines))
    )
    uses_paragraphs = sum(lines[index].starts_paragraph for index in accepted) > len(accepted) * 0.8
    ambiguous_numbers = []
    for index, candidate in single_use.items():
        is_heading = index < first_index and not (
            candidate.style == "header" or ends_sentence(candidate.text)
        )
        is_footer_field = index > last_index and is_metadata_field(lines[index].text)
        is_numbered_heading = any(map(str.isdigit, candidate.label)) and not is_contact(candidate.label)
        if is_heading or is_numbered_heading or is_metadata_field(lines[index].text):
            is_label = False
        elif candidate.style == "header":
            is_label = True
        elif candidate.style == "alone":
            is_label = (
                lines[index].starts_paragraph and index > first_index and len(candidate.label.split()) > 1
            )
        else:
            is_label = lines[index].starts_paragraph if uses_paragraphs else all_lines_labeled
        if is_label:
            accepted.add(index)
        elif candidate.style == "colon" and index > first_index and not is_footer_field:
            ambiguous_numbers.append(lines[index].number)
    log.add_warning(
        N_("Read as speech, though it may start with a speaker's name: {locations}."), ambiguous_numbers
    )
