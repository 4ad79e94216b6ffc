"""Base classes of the screens for one session or client: loading, audit logging and navigation."""

from typing import Any, ClassVar, Protocol, runtime_checkable

from textual.app import ComposeResult
from textual.screen import Screen
from textual.widgets import Static

from audit.actions import AuditAction
from engine.core.errors import describe_error
from engine.core.session_kinds import SESSION_KIND_NAMES
from engine.services.access import ViewAction, record_view
from localization import _, format_date
from tui.core.messages import format_message
from tui.shell.base_screen import BaseScreen
from tui.shell.routes import RecordRoute, ReviewRoute


@runtime_checkable
class PassageViewer(Protocol):
    def go_to_passage(self, index: int, offset: int) -> None:
        """Move the cursor to character `offset` of utterance `index`."""


class DetailScreen(BaseScreen):
    """If `load_data` raises, the screen shows the error and enables only the back and keys actions."""

    AUDIT_ACTION: ClassVar[ViewAction] = AuditAction.VIEW  # logged on mount
    ROUTE: ClassVar[type[RecordRoute]]

    def __init__(self, record_id: str) -> None:
        super().__init__()
        self.record_id = record_id
        self.is_loaded = False

    def load_data(self) -> None:
        raise NotImplementedError

    def compose_content(self) -> ComposeResult:
        raise NotImplementedError

    def refresh_view(self) -> None:
        """Update the widgets. Called when the screen opens and each time it becomes active again."""

    def is_action_allowed(self, action: str, parameters: tuple[object, ...]) -> bool:
        return True

    def compose_body(self) -> ComposeResult:
        try:
            self.load_data()
        except Exception as error:
            yield Static(format_message(describe_error(error)), classes="empty", markup=False)
        else:
            self.is_loaded = True
            yield from self.compose_content()

    def on_mount(self) -> None:
        try:
            record_view(self.vault, self.record_id, self.AUDIT_ACTION)
        except Exception as error:  # the record stays readable if the disk is full
            self.show_error(error)

    def on_screen_resume(self) -> None:
        try:
            if self.is_loaded:
                self.refresh_view()
        except Exception as error:
            self.show_error(error)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action in ("back", "keys") or (self.is_loaded and self.is_action_allowed(action, parameters))

    def navigate_to(self, route: RecordRoute) -> Screen[Any]:
        """Return the screen for `route`. An open one is reused, so no two screens edit the same record."""
        for screen in self.app.screen_stack:
            if isinstance(screen, DetailScreen) and screen.ROUTE(screen.record_id) == route:
                screen.pop_until_active()
                return screen
        self.app.push_screen(new_screen := self.shell.create_screen(route))
        return new_screen

    def open_passage(self, session_id: str, index: int, offset: int = 0) -> None:
        viewer = self.navigate_to(ReviewRoute(session_id))
        assert isinstance(viewer, PassageViewer)
        viewer.go_to_passage(index, offset)


class SessionDetailScreen(DetailScreen):
    @property
    def session_id(self) -> str:
        return self.record_id

    def load_data(self) -> None:
        self.session_info = self.vault.sessions.get_info(self.session_id)
        client = self.vault.clients.get(self.session_info.client_id)
        self.sub_title = f"{client.name} · {format_date(self.session_info.date)}"
        if self.session_info.kind != "session":
            self.sub_title += f" · {_(SESSION_KIND_NAMES[self.session_info.kind])}"
