"""The search screen: incremental search of transcripts, notes, concepts and client names."""

from asyncio import to_thread
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.timer import Timer
from textual.widgets import Input, Static

from engine.core.excerpts import build_excerpt
from engine.core.formatting import ROLE_NAMES, format_timestamp
from engine.services.search import PUBLIC_SOURCES, VaultSearch
from engine.vault import SearchHit
from engine.vault.search import SearchSource
from localization import N_, _, format_date, ngettext
from tui.dialogs.common import SelectDialog
from tui.shell.base_screen import BaseScreen, run_as_worker
from tui.shell.routes import BriefingRoute, GoalsRoute, HistoryRoute, NoteRoute, RecordRoute
from tui.widgets.table import Cells, Column, Table

MAX_HITS = 200
DEBOUNCE_SECONDS = 0.12
EMPTY_QUERY_MESSAGE = N_(
    "Type a word, or a part of one. Case and accents do not matter.\n"
    'Use quotation marks for exact words: "my son".'
)
NO_HITS_MESSAGE = N_("Nothing contains all these words.\nTry fewer, or only a part of a word.")
SOURCE_NAMES: dict[SearchSource, str] = {
    "transcript": N_("Transcript"),
    "concept": N_("Concept"),
    "note": N_("Note"),
    "private_note": N_("Private"),
    "goals": N_("Goals"),
    "client": N_("Name"),
}
CLIENT_ROUTES: dict[SearchSource, type[RecordRoute]] = {
    "client": BriefingRoute,
    "goals": GoalsRoute,
    "concept": HistoryRoute,
}


class SearchScreen(BaseScreen):
    TITLE = N_("Search")
    DEFAULT_CSS = "SearchScreen #passage { height: 5; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter", "open_hit", N_("Open"), id="search.open", tooltip=N_("Open the result"), priority=True
        ),
        Binding(
            "ctrl+o",
            "select_client",
            N_("Client"),
            id="search.client",
            tooltip=N_("Search one client, or all"),
        ),
        Binding(
            "ctrl+n",
            "toggle_private_notes",
            N_("Private notes"),
            id="search.private_notes",
            tooltip=N_("Include or exclude your private notes"),
        ),
        Binding("up", "move_cursor(-1)"),
        Binding("down", "move_cursor(1)"),
    ]

    def __init__(self, client_id: str | None = None, suggested_client_id: str | None = None) -> None:
        """`client_id` limits the search. `suggested_client_id` is preselected in the client dialog."""
        super().__init__()
        self.client_id, self.suggested_client_id = client_id, suggested_client_id
        self.include_private_notes = False
        self.current_query = ""
        self.clients = {client.id: client for client in self.vault.clients.all()}
        columns = [
            Column(_("Date"), 10),
            Column(_("Client"), max(12, self.app.size.width // 6)),
            Column(_("In"), 10),
            Column(_("Text")),
        ]
        self.table = Table(columns, self._format_row)
        self.table.can_focus = False
        self._search = VaultSearch(self.vault, signals=self.settings.signals)
        self._search_generation = 0
        self._debounce_timer: Timer | None = None

    def compose_body(self) -> ComposeResult:
        yield Input(placeholder=_("Search transcripts, notes, goals, concepts and names"))
        yield self.table
        yield Static(id="passage", classes="panel")

    def on_mount(self) -> None:
        self.set_focus(self.query_one(Input))  # at once, for keys that are already queued
        self.table.set_items([], empty_message=_(EMPTY_QUERY_MESSAGE))
        self._update_scope()
        self._preload_documents()

    @run_as_worker
    async def _preload_documents(self) -> None:
        await to_thread(self._search.load_documents, PUBLIC_SOURCES)

    def _update_scope(self) -> None:
        self.sub_title = " · ".join(
            [
                self.clients[self.client_id].name if self.client_id else _("All clients"),
                _("with private notes") if self.include_private_notes else _("without private notes"),
            ]
        )

    def on_input_changed(self) -> None:
        self._search_generation += 1
        if self._debounce_timer:
            self._debounce_timer.stop()
        self._debounce_timer = self.set_timer(DEBOUNCE_SECONDS, self.run_search)

    @run_as_worker
    async def run_search(self, cursor: int = 0) -> None:
        self._search_generation = generation = self._search_generation + 1
        query = self.query_one(Input).value
        sources = (*PUBLIC_SOURCES, "private_note") if self.include_private_notes else PUBLIC_SOURCES
        hits = await to_thread(self._search.find_hits, query, MAX_HITS, sources, self.client_id)
        if generation != self._search_generation:  # the query or its scope changed during the search
            return
        self.current_query = query
        self.table.set_items(
            hits, empty_message=_(NO_HITS_MESSAGE if query.strip() else EMPTY_QUERY_MESSAGE), cursor=cursor
        )
        truncation_notice = _("{count} of many results: add a word to see others", count=MAX_HITS)
        self.table.border_subtitle = (
            truncation_notice
            if len(hits) == MAX_HITS
            else ngettext("{count:,} result", "{count:,} results", len(hits)) * bool(hits)
        )

    def _highlight_matches(self, hit: SearchHit, leading_chars: int) -> Content:
        text, matches = build_excerpt(hit.text, self.current_query, leading_chars)
        content = Content(text)
        for start, end in matches:
            content = content.stylize("bold underline $accent", start, end)
        return Content.assemble((f"{hit.concept}: ", "$accent"), content) if hit.concept else content

    def _format_row(self, hit: SearchHit) -> Cells:
        client = self.clients.get(hit.client_id)
        return (
            Content.styled(format_date(hit.date) if hit.date else "", "$muted"),
            client.name if client else "",
            Content.styled(_(SOURCE_NAMES[hit.source]), "$muted"),
            self._highlight_matches(hit, self.size.width // 8),
        )

    def on_table_moved(self) -> None:
        passage, hit = self.query_one("#passage", Static), self.table.selected_item
        passage.display = hit is not None
        if hit:
            title = _(SOURCE_NAMES[hit.source]) if hit.index is None else _(ROLE_NAMES[hit.role])
            passage.border_title = title + ("" if hit.start is None else f" · {format_timestamp(hit.start)}")
            passage.update(self._highlight_matches(hit, self.size.width))

    def action_move_cursor(self, step: int) -> None:
        self.table.action_move(step)

    @run_as_worker
    async def action_select_client(self) -> None:
        options = [(_("All clients"), ""), *((client.name, client.id) for client in self.clients.values())]
        current = "" if self.client_id else self.suggested_client_id
        client_id = await self.show_dialog(SelectDialog(_("Search in"), options, current=current))
        if client_id is not None:
            self.client_id = client_id or None
            self._update_scope()
            self.run_search()

    def action_toggle_private_notes(self) -> None:
        self.include_private_notes = not self.include_private_notes
        self._update_scope()
        self.run_search()

    @run_as_worker
    async def action_open_hit(self) -> None:
        from tui.screens.review.screen import ReviewScreen

        if not (hit := self.table.selected_item) or not self.is_active:
            return
        if hit.session_id is None:
            await self.push_route_wait(CLIENT_ROUTES[hit.source](hit.client_id))
        elif hit.index is None:
            await self.push_route_wait(NoteRoute(hit.session_id, hit.source == "private_note"))
        else:
            await self.show_dialog(ReviewScreen(hit.session_id, hit.index))
        self._search.clear_cache()  # the user may have edited a note
        self.run_search(self.table.cursor)

    def on_table_opened(self) -> None:
        self.action_open_hit()
