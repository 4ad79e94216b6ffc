"""Training rows of the tagging tasks."""

from typing import Literal

from msgspec import Struct

from models.text.rows import NonBlankText


class LabeledSpan(Struct, frozen=True):
    start: int
    end: int
    label: str
    status: Literal["present", "denied", "other"] = "present"


class TaggedText(Struct, frozen=True):
    text: NonBlankText
    spans: tuple[LabeledSpan, ...]
    lang: str = "all"

    def __post_init__(self) -> None:
        previous_end = 0
        for span in sorted(self.spans, key=lambda span: span.start):
            if not previous_end <= span.start < span.end <= len(self.text):
                raise ValueError(f"the span {span.start}-{span.end} is empty, overlaps or leaves the text")
            previous_end = span.end
