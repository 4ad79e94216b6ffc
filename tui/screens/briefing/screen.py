"""The briefing screen: what to know about a client before a session."""

from asyncio import to_thread
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from audit.actions import AuditAction
from engine.insight.quotes import QuoteLoader
from engine.notes.template import Template
from engine.services.briefing import load_briefing
from engine.services.homework import HomeworkItem, set_homework_done
from engine.vault import SessionInfo
from localization import N_, _
from tui.screens.briefing.lines import Line, LineSource, PassageSource, build_lines, format_homework
from tui.screens.detail import DetailScreen
from tui.screens.preferred_template import load_preferred_template
from tui.shell.base_screen import run_as_worker
from tui.shell.routes import BriefingRoute, GoalsRoute, HistoryRoute, NoteRoute, SearchRoute
from tui.widgets.briefing_list import BriefingList
from tui.workflows import scores

EMPTY_MESSAGE = N_("Nothing here yet.\n\nNotes, goals, scores and analysed sessions fill this page.")


class BriefingScreen(DetailScreen):
    TITLE = N_("Briefing")
    AUDIT_ACTION = AuditAction.BRIEFING_VIEW
    ROUTE = BriefingRoute
    DEFAULT_CSS = "BriefingScreen .empty { display: none; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter",
            "open_source",
            N_("Open"),
            id="briefing.open",
            tooltip=N_("Open this line's source"),
            priority=True,
        ),
        Binding(
            "space",
            "toggle_homework",
            N_("Tick off"),
            id="briefing.homework",
            tooltip=N_("Mark this homework as done, or as open again"),
        ),
        Binding(
            "h",
            "open_history",
            N_("History"),
            id="briefing.history",
            tooltip=N_("Everything, session by session"),
        ),
        Binding(
            "g", "open_goals", N_("Goals"), id="briefing.goals", tooltip=N_("Diagnosis and treatment goals")
        ),
        Binding(
            "S", "add_score", N_("Score"), id="briefing.score", tooltip=N_("Type in a questionnaire score")
        ),
        Binding(
            "slash",
            "open_search",
            N_("Search"),
            id="briefing.search",
            tooltip=N_("Search this client's records"),
            priority=True,
        ),
    ]

    def load_data(self) -> None:
        self.client = self.vault.clients.get(self.record_id)
        self.sub_title = self.client.name
        self.template = load_preferred_template(self)
        self.line_list = BriefingList[LineSource]()

    def compose_content(self) -> ComposeResult:
        yield self.line_list
        yield Static(_(EMPTY_MESSAGE), classes="empty")

    @run_as_worker
    async def refresh_view(self) -> None:
        title, lines = await to_thread(self._load_lines, self.template)
        self.line_list.border_title = title
        self.line_list.display, self.query_one(".empty").display = bool(lines), not lines
        self.line_list.set_lines(lines)
        self.set_focus(self.line_list if lines else None)

    def _load_lines(self, template: Template) -> tuple[str, list[Line]]:
        briefing = load_briefing(self.vault, self.record_id, template, signals=self.settings.signals)
        loader = QuoteLoader(self.vault, briefing.history.sessions)
        dates = briefing.session_dates
        title = (
            _(
                "Sessions: {count} · first {first} · last {last}",
                count=len(dates),
                first=dates[0],
                last=dates[-1],
            )
            if dates
            else ""
        )
        return title, build_lines(briefing, self.record_id, loader)

    @property
    def selected_source(self) -> LineSource:
        index = self.line_list.highlighted
        return None if index is None else self.line_list.lines[index].source

    def is_action_allowed(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "toggle_homework" or isinstance(self.selected_source, HomeworkItem)

    def on_option_list_option_highlighted(self) -> None:
        self.refresh_bindings()

    def on_option_list_option_selected(self) -> None:
        self.action_open_source()

    @run_as_worker
    async def action_toggle_homework(self) -> None:
        if isinstance(item := self.selected_source, HomeworkItem):
            set_homework_done(self.vault, item, not item.is_done)
            # Only this line is replaced: a reload would drop older homework before the tick can be undone.
            self.line_list.replace_highlighted(format_homework(item._replace(is_done=not item.is_done)))

    @run_as_worker
    async def action_open_source(self) -> None:
        source = self.selected_source if self.is_active else None
        if isinstance(source, PassageSource):
            self.open_passage(*source)
        elif isinstance(source, HomeworkItem):
            self.navigate_to(NoteRoute(source.session.id))
        elif isinstance(source, SessionInfo):
            await scores.prompt_session_score(self, source)
            self.refresh_view()
        elif source:
            self.navigate_to(source)

    def action_open_history(self) -> None:
        self.navigate_to(HistoryRoute(self.record_id))

    def action_open_goals(self) -> None:
        self.navigate_to(GoalsRoute(self.record_id))

    async def action_open_search(self) -> None:
        await self.app.push_screen(self.shell.create_screen(SearchRoute(self.record_id)))

    @run_as_worker
    async def action_add_score(self) -> None:
        await scores.prompt_client_score(self, self.client)
        self.refresh_view()
