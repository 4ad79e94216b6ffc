"""Training rows of the roles task."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from models.text.rows import NonBlankText


class Turn(Struct, frozen=True):
    text: NonBlankText
    role: Literal["therapist", "patient"]
    behaviour: Literal["question", "reflection", "therapist_input", "other"] | None = None


class Dialogue(Struct, frozen=True):
    turns: Annotated[tuple[Turn, ...], Meta(min_length=1)]
    lang: str = "all"
