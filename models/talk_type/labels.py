"""The output space of the talk-type model. The app imports it, so this module loads no model library."""

from typing import Literal, get_args

TalkType = Literal["change", "sustain", "neutral"]
TALK_TYPES: tuple[TalkType, ...] = get_args(TalkType)
