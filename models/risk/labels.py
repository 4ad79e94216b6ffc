"""The output space of the risk model: one class for each topic in each segment."""

from typing import Literal, get_args

RiskTopic = Literal["suicide", "self_harm", "harm_to_others", "abuse"]
RiskStatus = Literal["disclosed", "denied", "unclear"]
# "related" marks a turn of an exchange that gives no status, such as the question.
SegmentClass = Literal["none", "related", "disclosed", "denied", "unclear"]

RISK_TOPICS: tuple[RiskTopic, ...] = get_args(RiskTopic)
SEGMENT_CLASSES: tuple[SegmentClass, ...] = get_args(SegmentClass)
NONE, RELATED, DISCLOSED, DENIED, UNCLEAR = range(len(SEGMENT_CLASSES))
