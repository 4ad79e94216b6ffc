"""The input and the stored output of the language model."""

import hashlib
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from engine.core.session import Language

SpeakerRole = Literal["patient", "therapist"]


class Turn(NamedTuple):
    role: SpeakerRole
    text: str


class SourcePassage(Struct, frozen=True):
    """A key sentence of `role` with its context, such as the question that it answers."""

    language: Language
    role: SpeakerRole
    turns: tuple[Turn, ...]

    @property
    def text(self) -> str:
        return " ".join(turn.text for turn in self.turns)

    @property
    def word_count(self) -> int:
        return len(self.text.split())

    @property
    def key(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:32]


class Prose(Struct, frozen=True):
    model: str
    sentences: dict[str, str | None] = {}  # by passage key; None if the sentence failed the check
