"""The training rows of the talk type task."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from models.talk_type.labels import TalkType
from models.text.rows import NonBlankText
from models.text.segments import Segment


class TalkTypeTurn(Struct, frozen=True):
    text: NonBlankText
    role: Literal["therapist", "patient"]
    talk_type: TalkType | None = None

    def to_segment(self) -> Segment:
        return Segment.from_text(self.text, self.role)


class TalkTypeDialogue(Struct, frozen=True):
    turns: Annotated[tuple[TalkTypeTurn, ...], Meta(min_length=1)]
    lang: str = "all"
