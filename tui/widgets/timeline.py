"""A horizontal timeline of a session, with lanes for the speakers, the silences and each signal topic."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from engine.core.formatting import PRIORITY_SIGNAL_LABELS, ROLE_NAMES, SIGNAL_TOPICS, format_timestamp
from engine.core.session import Role, Session
from engine.insight import SessionSummary, SignalPassage, Silence
from localization import _
from tui.widgets.tags import ROLE_STYLES

TimelineEvent = SignalPassage | Silence
LANE_ROLES: tuple[Role, ...] = ("therapist", "patient")
BAR_GLYPHS = " ▁▂▃▄▅▆▇"


def format_topic(label: str) -> str:
    return f"{'!' if label in PRIORITY_SIGNAL_LABELS else '≈'} {_(SIGNAL_TOPICS[label])}"


class Timeline(Widget):
    DEFAULT_CSS = "Timeline { height: auto; text-wrap: nowrap; }"

    @dataclass
    class Picked(Message):
        event: TimelineEvent

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self.border_title = _("Timeline")
        self.session = Session()
        self.lanes: dict[str, list[TimelineEvent]] = {}
        self.selected: TimelineEvent | None = None
        self._label_width = 0  # of the lane names, in cells
        self._duration_seconds: float | None = None  # None: no timestamps, so the axis counts turns
        self._speaker_lane_cache: tuple[int, list[Content]] = (0, [])

    def set_session(
        self, session: Session, summary: SessionSummary, passages: list[SignalPassage], max_lanes: int
    ) -> None:
        self.session, self._speaker_lane_cache = session, (0, [])
        starts = [utterance.start for utterance in session.utterances if utterance.start is not None]
        has_timestamps = len(starts) >= 0.9 * len(session.utterances)
        end_time = max(
            [*starts, *(utterance.end or 0 for utterance in session.utterances), session.duration or 0]
        )
        self._duration_seconds = end_time if has_timestamps and end_time else None
        self.lanes = defaultdict(list, {_("Silences"): list(summary.silences)} if summary.silences else {})
        topics = [label for label in SIGNAL_TOPICS if any(passage.label == label for passage in passages)]
        exceeds_max_lanes = len(self.lanes) + len(topics) > max_lanes
        for label in topics:
            is_merged = exceeds_max_lanes and label not in PRIORITY_SIGNAL_LABELS
            self.lanes[f"≈ {_('other topics')}" if is_merged else format_topic(label)] += [
                topic_passage for topic_passage in passages if topic_passage.label == label
            ]
        self._label_width = max(map(len, [*(_(ROLE_NAMES[role]) for role in LANE_ROLES), *self.lanes])) + 1
        self.refresh(layout=True)

    def select_event(self, event: TimelineEvent | None) -> None:
        self.selected = event
        self.refresh()

    def get_content_height(self, *_arguments: object) -> int:
        return 3 + len(self.lanes)

    @property
    def _column_count(self) -> int:
        return max(1, self.size.width - self._label_width - 1)

    def _get_column(self, index: int, seconds: float | None) -> int:
        fraction = (
            seconds / self._duration_seconds if self._duration_seconds and seconds is not None else None
        )
        fraction = index / len(self.session.utterances) if fraction is None else fraction
        return max(0, min(int(fraction * self._column_count), self._column_count - 1))

    def render(self) -> Content:
        if self._speaker_lane_cache[0] != self._column_count:
            self._speaker_lane_cache = self._column_count, self._render_speaker_lanes()
        axis_labels = (
            ("00:00", format_timestamp(self._duration_seconds))
            if self._duration_seconds
            else (_("first turn"), _("last turn"))
        )
        axis = (
            " " * (self._label_width + 1)
            + axis_labels[0]
            + axis_labels[1].rjust(self._column_count - len(axis_labels[0]))
        )
        lanes = [self._render_event_lane(name, lane_events) for name, lane_events in self.lanes.items()]
        return Content("\n").join([*self._speaker_lane_cache[1], *lanes, Content.styled(axis, "$muted")])

    def _render_speaker_lanes(self) -> list[Content]:
        """Return a lane for each speaker that shows their share of the characters in each column."""
        char_counts: dict[int, Counter[str | None]] = defaultdict(Counter)
        for index, utterance in enumerate(self.session.utterances):
            start = self._get_column(index, utterance.start)
            if self._duration_seconds:
                end = start if utterance.end is None else self._get_column(index, utterance.end) + 1
            else:
                end = (index + 1) * self._column_count // len(self.session.utterances)
            columns = range(start, max(start + 1, end))
            for column in columns:
                char_counts[column][utterance.role] += len(utterance.text) // len(columns) + 1
        lanes = []
        for role in LANE_ROLES:
            shares = (
                char_counts[column][role] / (char_counts[column].total() or 1)
                for column in range(self._column_count)
            )
            bars = "".join(BAR_GLYPHS[round(share * (len(BAR_GLYPHS) - 1))] for share in shares)
            lanes.append(
                Content.styled(f"{_(ROLE_NAMES[role]):<{self._label_width}} {bars}", ROLE_STYLES[role])
            )
        return lanes

    def _render_event_lane(self, name: str, lane_events: list[TimelineEvent]) -> Content:
        style = {"!": "$warning", "≈": "$foreground"}.get(name[0], "$muted")
        cells = [("·", "$line")] * self._column_count
        for event in lane_events:
            cells[self._get_column(event.index, event.start)] = (
                "●" if isinstance(event, SignalPassage) else "○",
                style,
            )
        if self.selected is not None and self.selected in lane_events:
            cells[self._get_column(self.selected.index, self.selected.start)] = ("◆", "bold reverse $accent")
        return Content.assemble((f"{name:<{self._label_width}} ", style), *cells)

    def on_click(self, click: events.Click) -> None:
        offset = click.get_content_offset(self)
        if offset and 0 <= offset.y - 2 < len(self.lanes):
            lane_events, column = list(self.lanes.values())[offset.y - 2], offset.x - self._label_width - 1
            self.post_message(
                self.Picked(
                    min(
                        lane_events,
                        key=lambda event: abs(self._get_column(event.index, event.start) - column),
                    )
                )
            )
