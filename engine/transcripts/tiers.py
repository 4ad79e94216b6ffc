"""Converts the time-aligned tiers of ELAN and Praat to lines, with one tier of speech for each speaker."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from engine.core.messages import UserMessage
from engine.core.sanitization import collapse_whitespace
from engine.transcripts.conservation import split_words
from engine.transcripts.raw_transcript import (
    Line,
    RawTranscript,
    check_line_count,
    format_locations,
    normalize_line,
)

_NAME_PART = re.compile(r"[^\W_]+")
_SPEECH_TIER = re.compile(
    r"utterances?|utt|text|tx|trans[ck]ript(ion)?|speech|orth?o?(graphy)?|sentences?|phrases?|turns?|"
    r"default|verbal|äußerung(en)?|rede"
)
_WORD_TIER = re.compile(r"words?|wörter|worte?|tokens?")
_SPEAKER_TIER = re.compile(r"speakers?|sprecher(in)?")
_ANNOTATION_TIER = re.compile(
    r"comments?|notes?|codes?|coding|gestures?|gaze|translation|gloss(es)?|pos|ref|phones?|phonemes?|"
    r"syllables?|mau|kan|events?|noises?|nonverbal|nv|emotions?|topics?|pauses?|silences|"
    r"kommentare?|notiz(en)?|kodierung|gest(ik|en)|blick|übersetzung|silben|geräusche|pausen|them(a|en)"
)
_SILENCE = re.compile(r"<(p:|sil|eps)>|sil|sp|silent|\W*|_")


class Interval(NamedTuple):
    start: float | None
    end: float | None
    text: str


@dataclass(slots=True)
class Tier:
    name: str
    intervals: list[Interval]
    participant: str = ""
    is_dependent: bool = False  # it annotates another tier


def convert_tiers(tiers: list[Tier]) -> RawTranscript:
    """Return the speech of `tiers` in the order of time, and warn of every other tier that has text."""
    check_line_count(sum(len(tier.intervals) for tier in tiers))
    for tier in tiers:
        intervals = (i._replace(text=collapse_whitespace(normalize_line(i.text))) for i in tier.intervals)
        tier.intervals = [interval for interval in intervals if not _SILENCE.fullmatch(interval.text)]
    indices = [index for index, tier in enumerate(tiers) if tier.intervals]
    label_index = next((i for i in indices if _SPEAKER_TIER.fullmatch(tiers[i].name.casefold())), None)
    indices_by_speaker = defaultdict(list)
    for index in indices:
        if index != label_index and not _has_name_part(tiers[index], _ANNOTATION_TIER):
            indices_by_speaker[extract_speaker(tiers[index])].append(index)
    selected = {
        max(group, key=lambda index: _rank_tier(tiers[index])): speaker
        for speaker, group in indices_by_speaker.items()
    }
    labels = {} if label_index is None else {i.start: i.text for i in tiers[label_index].intervals}
    entries = []
    for index, speaker in selected.items():
        sort_time = 0.0  # an interval without a start stays behind its predecessor
        for interval in tiers[index].intervals:
            sort_time = sort_time if interval.start is None else interval.start
            unnamed_speaker = "" if len(selected) > 1 else None  # a single tier may hold labels in its text
            entries.append((sort_time, speaker or labels.get(interval.start, unnamed_speaker), interval))
    entries.sort(key=lambda entry: entry[0])
    transcript = RawTranscript(
        [
            Line(interval.text, number, speaker=speaker, start=interval.start, end=interval.end)
            for number, (_, speaker, interval) in enumerate(entries, 1)
        ]
    )
    if omitted := [index + 1 for index in indices if index not in selected and index != label_index]:
        transcript.warnings.append(
            UserMessage(
                "Taken for annotations of the speech and left out: {locations}.",
                locations=format_locations(omitted, "tier"),
            )
        )
    return transcript


def extract_speaker(tier: Tier) -> str:
    """Return the participant of `tier`, or its name without the tier type: "Anna - words", "tx@Anna"."""

    def strip_tier_type(part: re.Match[str]) -> str:
        patterns = _SPEECH_TIER, _WORD_TIER, _ANNOTATION_TIER
        return "" if any(pattern.fullmatch(part[0].casefold()) for pattern in patterns) else part[0]

    name = _NAME_PART.sub(strip_tier_type, tier.name.rpartition("@")[2])
    name = tier.participant or name.replace("()", "").replace("[]", "").strip(" -_")
    return collapse_whitespace(normalize_line(name))


def _has_name_part(tier: Tier, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.fullmatch, _NAME_PART.findall(tier.name.casefold())))


def _rank_tier(tier: Tier) -> tuple[bool, bool, bool, int]:
    """Return a sort key that is highest for the tier with a speaker's utterances."""
    vocabulary = {word for interval in tier.intervals for word in split_words(interval.text)}
    is_word_tier = _has_name_part(tier, _WORD_TIER)
    return not is_word_tier, not tier.is_dependent, _has_name_part(tier, _SPEECH_TIER), len(vocabulary)
