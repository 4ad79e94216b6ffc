"""Filters the candidate labels of a file by their spelling and their position in it."""

import re
from collections import Counter
from itertools import pairwise

from engine.transcripts.boilerplate import ends_sentence
from engine.transcripts.line_prefixes import LineParse
from engine.transcripts.raw_transcript import Line
from engine.transcripts.speaker_labels import (
    is_annotation,
    is_conventional_label,
    is_display_name,
    is_numbered_speaker,
    is_speech_fragment,
    is_standalone_name,
    normalize_label,
    parse_role,
)

Candidates = dict[int, LineParse]  # by line index

_LENGTHENED_WORD = re.compile(r"[^\W\d_](?:::|:(?!in)[a-zäöüß]|:[.,?])")
_MIN_LABELED_RATIO = 0.8
_MAX_TITLE_LINES = 3


def select_candidates(lines: list[Line], parses: list[tuple[LineParse, LineParse | None]]) -> Candidates:
    """Return the labeled parses that may name a speaker."""
    candidates = {index: candidate for index, (_, candidate) in enumerate(parses) if candidate}
    unlabeled_parses = [unlabeled for unlabeled, _ in parses]
    _mark_regular_labels(lines, candidates)
    candidates = {index: candidate for index, candidate in candidates.items() if _is_plausible(candidate)}
    rejected = _find_lengthened_words(candidates, unlabeled_parses)
    rejected |= _find_dangling_colons(lines, candidates)
    rejected |= _find_lone_words(lines, candidates, unlabeled_parses)
    return {index: candidate for index, candidate in candidates.items() if index not in rejected}


def _mark_regular_labels(lines: list[Line], candidates: Candidates) -> None:
    """Set `is_regular` if nearly every turn starts with a recurring prefix. Its spelling is then free."""
    indices = [index for index, line in enumerate(lines) if line.starts_paragraph]
    has_paragraphs = len(indices) > 2
    prefixes = [
        (index, candidate)
        for index in (indices if has_paragraphs else range(len(lines)))
        if (candidate := candidates.get(index)) and candidate.style in ("colon", "bracket", "header")
        if is_display_name(candidate.label) or not is_speech_fragment(candidate.label)
        if not is_annotation(candidate.label)
    ]
    counts = Counter((candidate.label, candidate.style) for _, candidate in prefixes)
    recurring_count = sum(count for count in counts.values() if count > 1)
    turn_count = len(indices if has_paragraphs else lines)
    if len(prefixes) < turn_count * _MIN_LABELED_RATIO or recurring_count < turn_count / 2:
        # A chat log's messages may span many lines. It starts with one of several recurring identifiers.
        prefixes = [(i, c) for i, c in prefixes if c.style == "bracket" and counts[c.label, c.style] > 1]
        if len({candidate.label for _, candidate in prefixes}) < 2 or prefixes[0][0] > _MAX_TITLE_LINES:
            return
    for index, candidate in prefixes:
        count = counts[candidate.label, candidate.style]
        if candidate.style == "bracket" or lines[index].end is not None:
            # In a chat log or a meeting's captions, a participant may speak only once.
            is_frequent = count > 1 or (len(prefixes) == turn_count and len(candidate.label.split()) <= 4)
        else:
            is_frequent = count >= (2 if has_paragraphs else max(2, turn_count / 7))
        candidate.is_regular = is_frequent and not candidate.is_tight


def _is_plausible(candidate: LineParse) -> bool:
    label = candidate.label
    if candidate.is_regular:
        return True
    if is_conventional_label(label):
        return candidate.style != "alone" or label[-1] != "." or parse_role(label) is not None
    if candidate.style in ("alone", "bracket", "gap"):  # "Okay." and "[laughs]" recur as well
        return is_standalone_name(label) and not (candidate.style == "bracket" and is_annotation(label))
    return is_display_name(label) or (
        len(label.split()) <= 6 and not is_speech_fragment(label) and "," not in label
    )


def _find_lengthened_words(candidates: Candidates, unlabeled_parses: list[LineParse]) -> set[int]:
    """Return the indices at which the colon is part of a word: "bu:t", "so:: I", "Kolleg:innen"."""
    colon_candidates = {index: c for index, c in candidates.items() if c.style == "colon"}
    spaced_counts = Counter(c.label for c in candidates.values() if not c.is_tight and c.style != "alone")
    tight_counts = Counter(c.label for c in colon_candidates.values() if c.is_tight)
    frequent_count = max(2, len(candidates) / 4)
    frequent_labels = {label for label, count in tight_counts.items() if count >= frequent_count}
    indices = {
        index
        for index, candidate in colon_candidates.items()
        if candidate.is_tight and spaced_counts and candidate.label not in spaced_counts
        if candidate.label.islower()
        or not (
            parse_role(candidate.label) or (len(spaced_counts) < 2 and candidate.label in frequent_labels)
        )
    }
    texts = (candidates.get(index, parse).text for index, parse in enumerate(unlabeled_parses))
    has_lengthening = len(indices) + sum(bool(_LENGTHENED_WORD.search(text)) for text in texts) > 1
    capitalized = {label.casefold() for label in spaced_counts + tight_counts if not label.islower()}
    if has_lengthening and len(capitalized) > 1:  # then a colon also lengthens the last sound of a word
        indices.update(
            index
            for index, candidate in colon_candidates.items()
            if (candidate.label.islower() and candidate.label not in capitalized)
            or (candidate.label == "I" and spaced_counts["I"] < frequent_count and len(capitalized) > 2)
        )
    return indices


def _find_dangling_colons(lines: list[Line], candidates: Candidates) -> set[int]:
    """Return the indices of cues and rows such as "Summary:", whose label never has speech after it."""
    labels = {candidate.label for candidate in candidates.values() if candidate.text}
    return {
        index
        for index, candidate in candidates.items()
        if lines[index].is_speech
        and candidate.label not in labels
        and not is_conventional_label(candidate.label)
    }


def _find_lone_words(lines: list[Line], candidates: Candidates, parses: list[LineParse]) -> set[int]:
    """Return the indices of candidates that fill their line but introduce no turn, such as a wrapped "D"."""
    lone = {index: c for index, c in candidates.items() if not c.text and c.style != "colon"}
    rejected = {
        index for index in lone if lines[index].is_speech and not is_numbered_speaker(lone[index].label)
    }
    lone = {index: candidate for index, candidate in lone.items() if index not in rejected}
    if not lone:
        return rejected
    counts = Counter(normalize_label(candidate.label) for candidate in lone.values())
    use_counts = {index: counts[normalize_label(candidate.label)] for index, candidate in lone.items()}
    texts = [parse.text for index, parse in enumerate(parses) if parse.text and index not in lone]
    followers = [parses[index + 1].text for index in lone if index + 1 < len(lines)]
    is_capitalized = sum(text[:1].islower() for text in followers) < len(followers) / 2
    is_punctuated = sum(map(ends_sentence, texts)) > len(texts) / 4
    paragraph_count = sum(lines[index].starts_paragraph for index in lone if index)
    uses_paragraphs = paragraph_count > len(lone) / 3

    def introduces_turn(index: int) -> bool:
        if index + 1 == len(lines):
            return False
        following = parses[index + 1]
        if lone[index].style == "header":  # a timestamp before the next line would make this line a turn
            return parses[index].start is None or following.start is None
        if index and not parses[index - 1].text:  # below a timestamp
            return bool(following.text)
        if use_counts.get(index - 1, 0) > 1 or use_counts.get(index + 1, 0) > use_counts[index]:
            return False  # the speech between two labels, such as a signature
        if lines[index].starts_paragraph:
            return not (len(lone[index].label) == 1 and is_capitalized and following.text[:1].islower())
        is_inside_sentence = is_punctuated and not ends_sentence(parses[index - 1].text)
        return not (
            uses_paragraphs or is_inside_sentence or (is_capitalized and following.text[:1].islower())
        )

    turn_indices = set(filter(introduces_turn, lone))
    names = [normalize_label(candidate.label) for index, candidate in lone.items() if index in turn_indices]
    speakers = set(names)
    changes_speaker = any(first != second for first, second in pairwise(names))
    follows_speech = any(ends_sentence(parse.text) for parse in parses[: min(lone)])
    follows_question = any(parse.text.endswith("?") for parse in parses[: min(lone)])
    for index, candidate in lone.items():
        label = candidate.label
        if is_numbered_speaker(label):
            continue
        # In a file that starts with an unlabeled question, a line of one word is an answer.
        is_answer = follows_question and not (
            uses_paragraphs or " " in label or candidate.style == "header" or parse_role(label)
        )
        # One word is the only speaker's label if it starts the file and has a time or names a role.
        may_be_only_speaker = " " in label or (
            not follows_speech and (candidate.style == "header" or parse_role(label))
        )
        is_wrapped_letter = len(label) == 1 and uses_paragraphs and not lines[index].starts_paragraph
        if (
            normalize_label(label) not in speakers
            or not (changes_speaker or may_be_only_speaker)
            or is_answer
            or (is_wrapped_letter and index not in turn_indices)
        ):
            rejected.add(index)
    return rejected
