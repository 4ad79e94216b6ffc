"""Verifies that the turn parser neither loses nor duplicates a word of its input."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from engine.core.messages import UserMessage
from engine.transcripts.raw_transcript import Line, format_locations
from engine.transcripts.timestamps import TIME_PATTERN
from localization import N_

_WORD = re.compile(r"[^\W\d_]+|\d+")
_TIME = re.compile(rf"(?<!\d)(?:{TIME_PATTERN})(?!\d)s?(?:\s?[AP]M)?")


@dataclass(slots=True)
class ParseLog:
    """The warnings of one parse, and the text that its rules removed on purpose."""

    warnings: list[UserMessage] = field(default_factory=list)
    omissions: list[tuple[int, str]] = field(default_factory=list)  # (line number, text)

    def omit_text(self, number: int, text: str) -> None:
        """Record that `text` of line `number` is known boilerplate, or is covered by a warning."""
        self.omissions.append((number, text))

    def omit_lines(self, lines: Iterable[Line]) -> None:
        self.omissions += ((line.number, line.text) for line in lines)

    def add_warning(self, template: str, numbers: Sequence[int]) -> None:
        """Add `template` with `numbers` as its `locations` field. Do nothing if `numbers` is empty."""
        if numbers:
            self.warnings.append(UserMessage(template, locations=format_locations(numbers)))


def split_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def check_conservation(source: Sequence[Line], turns: Sequence[Line], log: ParseLog) -> None:
    """Warn of each word of `source` that is in no turn and is no time, speaker label or logged omission.

    Also warn of words that `turns` contain more often than `source`. A turn's `number` is its first line.
    """
    label_words = {word for label in {turn.speaker or "" for turn in turns} for word in split_words(label)}
    source_texts = _group_by_number((line.number, line.text) for line in source)
    turn_texts = _group_by_number((turn.number, turn.text) for turn in turns)
    omitted_texts = _group_by_number(log.omissions)
    _cancel_verbatim_texts(source_texts, turn_texts, omitted_texts)
    # The words that the source has yet to account for, each with the line numbers of its turns.
    speech_words: dict[str, list[int]] = defaultdict(list)
    omitted_words, time_words, lost_numbers = Counter[str](), Counter[str](), []
    for number in sorted(source_texts.keys() | turn_texts.keys() | omitted_texts.keys()):
        if number in turn_texts:
            for word in split_words(turn_texts[number]):
                speech_words[word].append(number)
        if number in omitted_texts:
            omitted_words.update(split_words(omitted_texts[number]))
        if not (text := source_texts.get(number)):
            continue
        if times := _TIME.findall(text):
            time_words.update(split_words(" ".join(times)))
            text = _TIME.sub(" ", text)
        for word in split_words(text):
            if speech_words[word]:
                speech_words[word].pop()
            elif omitted_words[word]:
                omitted_words[word] -= 1
            elif word not in label_words:
                lost_numbers.append(number)
    log.add_warning(N_("Words that could not be placed are left out: {locations}."), lost_numbers)
    log.add_warning(
        N_("Words appear more often than in the file: {locations}."),
        sorted(number for word, numbers in speech_words.items() for number in numbers[time_words[word] :]),
    )


def _cancel_verbatim_texts(
    source_texts: dict[int, str], turn_texts: dict[int, str], omitted_texts: dict[int, str]
) -> None:
    """Remove omitted lines and unchanged turns from both sides, which leaves few words to compare."""
    for number, _ in source_texts.items() & omitted_texts.items():
        del source_texts[number], omitted_texts[number]
    for number, text in list(turn_texts.items()):
        # The speech may be on the line below its label or times.
        for source_number in (number,) if number + 1 in turn_texts else (number, number + 1):
            prefix, match, suffix = source_texts.get(source_number, "").rpartition(text)
            if match and not (prefix[-1:] + suffix[:1]).strip():
                source_texts[source_number] = prefix + suffix
                del turn_texts[number]
                break


def _group_by_number(entries: Iterable[tuple[int, str]]) -> dict[int, str]:
    groups = defaultdict(list)
    for number, text in entries:
        if text:
            groups[number].append(text)
    return {number: "\n".join(texts) for number, texts in groups.items()}
