"""The training rows of the risk task."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from models.risk.labels import RISK_TOPICS, SEGMENT_CLASSES, RiskTopic, SegmentClass
from models.text.rows import NonBlankText
from models.text.segments import Segment


class RiskTurn(Struct, frozen=True):
    text: NonBlankText
    role: Literal["therapist", "patient"]
    risk: dict[RiskTopic, SegmentClass] = field(default_factory=dict)

    def to_segment(self) -> Segment:
        return Segment.from_text(self.text, self.role)

    def get_class_indices(self) -> list[int]:
        return [SEGMENT_CLASSES.index(self.risk.get(topic, "none")) for topic in RISK_TOPICS]


class RiskExcerpt(Struct, frozen=True):
    turns: Annotated[tuple[RiskTurn, ...], Meta(min_length=1)]
    lang: str = "all"
    background: bool = False  # everyday talk, as opposed to a look-alike

    @property
    def is_relevant(self) -> bool:
        return any(turn.risk for turn in self.turns)

    def get_statuses(self) -> dict[RiskTopic, SegmentClass]:
        """Return each topic's status: "disclosed" overrides "unclear", which overrides "denied"."""
        return {
            topic: segment_class
            for status in ("denied", "unclear", "disclosed")
            for turn in self.turns
            for topic, segment_class in turn.risk.items()
            if segment_class == status
        }
