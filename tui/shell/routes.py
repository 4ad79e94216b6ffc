"""Routes name a screen without importing it. `tui.router` creates the screen for a route."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from textual.screen import Screen


@dataclass(frozen=True)
class HomeRoute:
    pass


@dataclass(frozen=True)
class SettingsRoute:
    pass


@dataclass(frozen=True)
class ReviewRoute:
    session_id: str


@dataclass(frozen=True)
class CodingRoute:
    session_id: str


@dataclass(frozen=True)
class InsightRoute:
    session_id: str


@dataclass(frozen=True)
class NoteRoute:
    session_id: str
    show_private: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class HistoryRoute:
    client_id: str


@dataclass(frozen=True)
class BriefingRoute:
    client_id: str


@dataclass(frozen=True)
class SearchRoute:
    client_id: str


@dataclass(frozen=True)
class GoalsRoute:
    client_id: str


@dataclass(frozen=True)
class ExportRoute:
    session_ids: Sequence[str]
    purpose: str = "record"


@dataclass(frozen=True)
class AuditLogRoute:
    session_id: str | None = None


@dataclass(frozen=True)
class KeysRoute:
    screen: Screen[object]


type RecordRoute = (
    ReviewRoute | CodingRoute | InsightRoute | NoteRoute | HistoryRoute | BriefingRoute | GoalsRoute
)
type Route = HomeRoute | SettingsRoute | RecordRoute | SearchRoute | ExportRoute | AuditLogRoute | KeysRoute
