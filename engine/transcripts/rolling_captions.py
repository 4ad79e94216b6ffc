"""Removes the repetition in live captions, where each cue starts with the end of the previous one."""

from itertools import groupby, pairwise

from msgspec.structs import replace

from engine.transcripts.conservation import ParseLog
from engine.transcripts.raw_transcript import Line

_MAX_OVERLAP_WORDS = 200
_MIN_OVERLAPPING_CUE_RATIO = 0.4
_MAX_CONTIGUOUS_GAP_SECONDS = 0.5


def strip_rolling_repeats(lines: list[Line], log: ParseLog) -> list[Line]:
    """Return `lines` without repeated words if their cues roll. In other files, a repetition is speech."""
    cues = [list(group) for _, group in groupby(lines, lambda line: (line.start, line.end, line.number))]
    overlaps = [_count_repeated_words(previous, cue) for previous, cue in pairwise(cues)]
    if sum(count > 1 for count in overlaps) < max(2, len(overlaps) * _MIN_OVERLAPPING_CUE_RATIO):
        return lines
    stripped = list(cues[0])
    for cue, remaining_count in zip(cues[1:], overlaps, strict=True):
        for line in cue:
            words = line.text.split()
            log.omit_text(line.number, " ".join(words[:remaining_count]))
            if words[remaining_count:]:
                stripped.append(replace(line, text=" ".join(words[remaining_count:])))
            remaining_count = max(0, remaining_count - len(words))
    return stripped


def _count_repeated_words(previous: list[Line], cue: list[Line]) -> int:
    """Return the length of the longest prefix of `cue` that is a suffix of `previous`."""
    start, previous_end, speaker = cue[0].start, previous[-1].end, cue[0].speaker
    if start is None or previous_end is None:
        return 0
    if speaker and previous[0].speaker and all(line.speaker != speaker for line in previous):
        return 0  # another speaker echoes the words
    suffix, prefix = _list_words(previous)[-_MAX_OVERLAP_WORDS:], _list_words(cue)[:_MAX_OVERLAP_WORDS]
    min_count = 1 if start - previous_end <= _MAX_CONTIGUOUS_GAP_SECONDS else 2
    counts = range(min(len(suffix), len(prefix)), min_count - 1, -1)
    return next((n for n in counts if suffix[-n] == prefix[0] and suffix[-n:] == prefix[:n]), 0)


def _list_words(cue: list[Line]) -> list[str]:
    # A later cue may revise case and punctuation.
    return [word.strip(".,;:?!…") for line in cue for word in line.text.casefold().split()]
