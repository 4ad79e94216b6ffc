"""Training rows of the conditions task."""

from typing import Annotated

from msgspec import Meta, Struct

from models.text.rows import NonBlankText


class Passage(Struct, frozen=True):
    text: NonBlankText
    label: str | None  # None: used only by the source adversary
    source: str = "own"
    reliability: Annotated[float, Meta(gt=0, le=10)] = 1.0
    lang: str = "all"
    tricky: bool = False  # a denial or an idiom
