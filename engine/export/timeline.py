"""Coordinates of the report's timeline, which templates/timeline.svg renders."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Literal

from engine.core.formatting import LABEL_NAMES, ROLE_NAMES, format_timestamp
from engine.core.session import LABELS, Role, Session
from engine.export.timed_text import compute_time_ranges
from engine.insight import SessionSummary
from localization import N_

_AXIS_X, _AXIS_WIDTH = 104, 670  # SVG user units


@dataclass(frozen=True)
class Shape:
    kind: Literal["utterance", "accepted_entity", "unreviewed_entity", "signal", "mark"]
    x: float
    width: float = 0
    role: Role | None = None  # of an utterance


@dataclass(frozen=True)
class Timeline:
    rows: dict[str, list[Shape]]  # by row label; no row is empty
    ticks: list[tuple[float, str]]  # x coordinate and label
    has_timestamps: bool
    axis_x: int = _AXIS_X
    axis_width: int = _AXIS_WIDTH


def compute_timeline(session: Session, summary: SessionSummary) -> Timeline:
    """Position utterances, entities, signals and marks by time, or by word count without timestamps."""
    times = [span for span in compute_time_ranges(session) if span]
    has_timestamps = len(times) == len(session.utterances)
    if not has_timestamps:
        times = list(pairwise(accumulate((len(u.text.split()) for u in session.utterances), initial=0)))
    total = max(*(end for _start, end in times), (session.duration or 0) if has_timestamps else 0, 1)
    rows: dict[str, list[Shape]] = {
        name: [] for name in (*ROLE_NAMES.values(), *(LABEL_NAMES[label] for label in LABELS))
    }

    def compute_x(position: float) -> float:
        return round(_AXIS_X + _AXIS_WIDTH * position / total, 1)

    for utterance, (start, end) in zip(session.utterances, times, strict=True):
        width = max(0.6, round(compute_x(end) - compute_x(start), 1))
        rows[ROLE_NAMES[utterance.role]].append(Shape("utterance", compute_x(start), width, utterance.role))
        for entity in utterance.entities:
            if entity.review != "rejected":
                x = compute_x(start + (end - start) * entity.start / max(1, len(utterance.text)))
                shape = Shape("accepted_entity" if entity.review == "accepted" else "unreviewed_entity", x)
                rows[LABEL_NAMES[entity.label]].append(shape)
    rows[N_("Signal")] = [Shape("signal", compute_x(times[passage.index][0])) for passage in summary.signals]
    if has_timestamps:
        rows[N_("Marked")] = [Shape("mark", compute_x(min(mark, total))) for mark in session.marks]
    ticks = [
        (compute_x(total * n / 4), format_timestamp(total * n / 4) if has_timestamps else f"{n * 25}%")
        for n in range(5)
    ]
    return Timeline({name: shapes for name, shapes in rows.items() if shapes}, ticks, has_timestamps)
