"""The history screen: risk findings, scores, medication and concepts across a client's sessions."""

import asyncio
from functools import cache
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content, Span
from textual.style import Style

from audit.actions import AuditAction
from engine.core.concepts import get_split_id
from engine.core.errors import UserError
from engine.core.formatting import format_position
from engine.core.session import EntityLabel, get_enabled_labels
from engine.core.session_kinds import SESSION_KINDS
from engine.insight.history import ConceptHistory
from engine.insight.quotes import QuoteLoader
from engine.services import history as history_service
from engine.vault import SessionInfo
from localization import N_, _, format_date, ngettext, pgettext, translate_deferred
from tui.core.formatting import quote_text
from tui.dialogs.common import InputDialog, SelectDialog
from tui.screens.detail import DetailScreen
from tui.shell.base_screen import run_as_worker
from tui.shell.routes import HistoryRoute, NoteRoute
from tui.widgets.excerpt import format_excerpt
from tui.widgets.history_rows import ConceptRow, HistoryRow, MeasureRow, QuoteItem, build_rows
from tui.widgets.lines import LineView
from tui.widgets.table import Cells, Column, Table
from tui.widgets.tags import SHORT_LABEL_NAMES
from tui.widgets.wrapping import sanitize_inline
from tui.workflows.scores import prompt_session_score

STATUS_PREFIXES = {"present": "", "past": N_("past"), "denied": N_("denied")}
EMPTY_HISTORY_MESSAGE = N_(
    "Nothing here yet.\nWhat the client says of themselves appears once a session is analysed."
)


class HistoryScreen(DetailScreen):
    TITLE = N_("History")
    AUDIT_ACTION = AuditAction.HISTORY_VIEW
    ROUTE = HistoryRoute
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter",
            "open_quote",
            N_("Open quote"),
            id="history.open",
            tooltip=N_("Read it in the transcript"),
        ),
        Binding(
            "left",
            "move_quote_cursor(1)",
            N_("Earlier"),
            id="history.earlier",
            tooltip=N_("Go to the quote before"),
        ),
        Binding(
            "right",
            "move_quote_cursor(-1)",
            N_("Later"),
            id="history.later",
            tooltip=N_("Go to the quote after"),
        ),
        Binding("t", "cycle_label(1)", N_("Type"), id="history.type", tooltip=N_("Show the next type only")),
        Binding(
            "T",
            "cycle_label(-1)",
            N_("Previous type"),
            id="history.back",
            tooltip=N_("Show the previous type only"),
            show=False,
        ),
        Binding(
            "m", "merge", N_("Merge"), id="history.merge", tooltip=N_("Make this concept part of another")
        ),
        Binding("s", "split", N_("Split"), id="history.split", tooltip=N_("Give a wording a row of its own")),
        Binding(
            "r",
            "rename",
            N_("Rename"),
            id="history.rename",
            tooltip=N_("Rename this concept for this client"),
        ),
    ]
    DEFAULT_CSS = """
    HistoryScreen {
        #types { height: 1; padding: 0 2; margin-top: 1; }
        #entities { height: 2fr; }
        #quotes { height: 1fr; min-height: 6; }
    }
    """

    def load_data(self) -> None:
        self.sub_title = self.vault.clients.get(self.record_id).name
        self.labels = [None, *get_enabled_labels(signals=self.settings.signals)]
        self.selected_label: EntityLabel | None = None
        self.sessions: list[SessionInfo] = []
        self.rows: list[HistoryRow] = []
        self.quote_loader = QuoteLoader(self.vault, self.sessions)
        self.label_tabs = LineView(id="types")
        self.row_table: Table[HistoryRow] = Table([Column()], self._format_row, id="entities")
        self.quote_table: Table[QuoteItem] = Table(
            [Column(width=10), Column(width=7, align_right=True), Column()],
            self._format_quote_row,
            title=_("Quotes, latest first"),
            id="quotes",
        )
        self.row_table.empty_message = _("Reading the sessions…")
        self._quoted_row_key: tuple[str, str, int] | None = None

    def compose_content(self) -> ComposeResult:
        yield from (self.label_tabs, self.row_table, self.quote_table)

    @run_as_worker
    async def refresh_view(self) -> None:
        await self._reload()

    async def _reload(self, member_id: str | None = None) -> None:
        """Move the cursor to the concept that has `member_id`, or else keep it on the selected row."""
        history = await asyncio.to_thread(
            history_service.load_client_history, self.vault, self.record_id, signals=self.settings.signals
        )
        selected = self.row_table.selected_item
        member_id = member_id or (
            selected.concept.member_ids[0] if isinstance(selected, ConceptRow) else None
        )
        self.sessions, self.rows = list(history.sessions), build_rows(history)
        self.quote_loader = QuoteLoader(self.vault, self.sessions)
        self._update_row_table()
        for index, row in enumerate(self.row_table.items):
            if isinstance(row, ConceptRow) and member_id in row.concept.member_ids:
                self.row_table.move_cursor(index)
        self._update_quote_table()

    def on_resize(self) -> None:
        if self.is_loaded and self.sessions:
            self._update_row_table()

    def _update_row_table(self, cursor: int | None = None) -> None:
        tabs = (
            Content.styled(
                f" {_(SHORT_LABEL_NAMES[label]) if label else _('All')} ",
                "bold reverse $primary" if label == self.selected_label else "$muted",
            ).stylize(Style.from_meta({"type": label_index}))
            for label_index, label in enumerate(self.labels)
        )
        self.label_tabs.set_lines(Content("").join(tabs))
        session_count, max_width = len(self.sessions), self.size.width // 5
        self._sparkline_width = max(
            9, 2 * session_count if 2 * session_count <= max_width else min(session_count, max_width)
        )
        self.row_table.columns = [
            Column(_("Topic"), max_width=34),
            Column(_("Type"), 11),
            Column(_("Sessions"), self._sparkline_width),
            Column(pgettext("mention count", "Times"), 5, align_right=True),
            Column(_("Recently"), max(20, self.size.width - self._sparkline_width - 56)),
        ]
        if self.sessions:
            first_date, last_date = self.sessions[0].date, self.sessions[-1].date
            date_range = (
                _("{first} to {last}", first=first_date, last=last_date)
                if first_date != last_date
                else format_date(last_date)
            )
            held_count = sum(info.kind in SESSION_KINDS for info in self.sessions)
            self.row_table.border_title = (
                f"{ngettext('{count:,} session', '{count:,} sessions', held_count)}, {date_range}"
            )
            self.row_table.border_subtitle = _("! disclosed · ? unclear · ○ past · × denied")
        rows = [
            row
            for row in self.rows
            if not self.selected_label
            or (isinstance(row, ConceptRow) and row.concept.label == self.selected_label)
        ]
        empty_message = (
            _("The client has not spoken of anything of this type.")
            if self.rows
            else _(EMPTY_HISTORY_MESSAGE)
        )
        self.row_table.set_items(rows, empty_message=empty_message, cursor=cursor)

    def _format_row(self, row: HistoryRow) -> Cells:
        color = row.get_color(dark=self.app.current_theme.dark)
        return (
            sanitize_inline(row.name),
            Content.styled(row.type_name, color),
            self._format_sparkline(row, color),
            str(row.count),
            row.format_summary(self.row_table.columns[-1].width),
        )

    def _format_sparkline(self, row: HistoryRow, color: str) -> Content:
        """Return one cell per session, oldest first. Sessions share a cell if the column is too narrow."""
        sessions_per_cell = -(-len(self.sessions) // self._sparkline_width)
        cell_width = 1 + (self._sparkline_width >= 2 * len(self.sessions))
        quoted = self.quote_table.selected_item if row is self.row_table.selected_item else None
        glyphs: list[str] = []
        spans: list[Span] = []
        for end in reversed(range(len(self.sessions), 0, -sessions_per_cell)):
            session_indices = range(max(0, end - sessions_per_cell), end)
            glyph, style = row.get_glyph(session_indices, color)
            if quoted and quoted.session_index in session_indices and isinstance(row, ConceptRow):
                style = "$foreground"
            start = len(glyphs) * cell_width
            glyphs.append(glyph.ljust(cell_width))
            spans += (
                Span(start, start + cell_width, s) for s in (style, _create_cell_style(session_indices))
            )
        return Content("".join(glyphs), spans)

    def _format_quote_row(self, item: QuoteItem) -> Cells:
        date = format_date(self.sessions[item.session_index].date)
        if (quote := item.load_quote()) is None:
            return date, "", Content.styled(_("This session has changed. Open the history again."), "$muted")
        labels = (item.prefix, STATUS_PREFIXES[quote.status], "" if quote.is_reviewed else _("not reviewed"))
        prefix = "".join(f"{sanitize_inline(translate_deferred(label))}: " for label in labels if label)
        available_width = self.quote_table.size.width - 24 - len(prefix)
        return (
            date,
            Content.styled(
                "" if quote.utterance_index is None else format_position(quote.utterance_index, quote.start),
                "$muted",
            ),
            Content.assemble(
                (prefix, "italic $muted"), format_excerpt(quote.text, quote.phrase, available_width)
            ),
        )

    def on_table_moved(self, event: Table.Moved) -> None:
        if event.table is self.quote_table:
            self.row_table.refresh_cursor_row()
        else:
            self._update_quote_table()

    def on_click(self, event: events.Click) -> None:
        meta = event.style.meta
        if "type" in meta:
            self.action_select_label(meta["type"])
        elif "sessions" in meta:
            self._update_quote_table()
            indices = [
                index
                for index, item in enumerate(self.quote_table.items)
                if item.session_index in range(*meta["sessions"])
            ]
            if indices:
                self.quote_table.move_cursor(indices[-1])
                self.action_open_quote()

    def _update_quote_table(self) -> None:
        row = self.row_table.selected_item
        items = row.list_quotes(self.quote_loader)[::-1] if row else []
        row_key = (row.type_name, row.name, len(items)) if row else None
        self.quote_table.set_items(items, cursor=None if row_key == self._quoted_row_key else 0)
        self._quoted_row_key = row_key

    def on_table_opened(self) -> None:
        self.action_open_quote()

    def action_open_quote(self) -> None:
        if not (item := self.quote_table.selected_item) or not (quote := item.load_quote()):
            return
        session = self.sessions[item.session_index]
        if quote.utterance_index is not None:
            self.open_passage(session.id, quote.utterance_index, quote.offset)
        elif isinstance(self.row_table.selected_item, MeasureRow):
            self._edit_typed_scores(session)
        else:
            self.navigate_to(NoteRoute(session.id))

    @run_as_worker
    async def _edit_typed_scores(self, session: SessionInfo) -> None:
        await prompt_session_score(self, session)
        await self._reload()

    def action_move_quote_cursor(self, step: int) -> None:
        self.quote_table.action_move(step)

    def action_cycle_label(self, step: int) -> None:
        self.action_select_label((self.labels.index(self.selected_label) + step) % len(self.labels))

    def action_select_label(self, label_index: int) -> None:
        self.selected_label = self.labels[label_index]
        self._update_row_table(cursor=0)

    def _get_selected_concept(self) -> ConceptHistory:
        if not isinstance(row := self.row_table.selected_item, ConceptRow):
            raise UserError(
                "Only a concept can be merged, split or renamed. Correct the rest in its session."
            )
        return row.concept

    @run_as_worker
    async def action_merge(self) -> None:
        source = self._get_selected_concept()
        rows = [row for row in self.rows if isinstance(row, ConceptRow) and row.concept is not source]
        if not rows:
            raise UserError("There is no other concept to merge this one into.")
        options = [
            (Content.assemble(sanitize_inline(row.name), (f"  {row.type_name}", "$muted")), row.concept)
            for row in sorted(rows, key=lambda row: row.concept.label != source.label)
        ]
        message = _(
            "“{name}” becomes part of the concept that you choose.", name=sanitize_inline(source.name)
        )
        if target := await self.show_dialog(SelectDialog(_("Merge into"), options, message)):
            history_service.merge_concepts(self.vault, self.record_id, source, target)
            await self._reload(target.member_ids[0])

    @run_as_worker
    async def action_split(self) -> None:
        concept = self._get_selected_concept()
        options = [
            (Content.assemble(name, "  ", (_("merged concept"), "$muted")), member_id)
            for member_id, name in concept.catalog_names.items()
            if member_id != concept.member_ids[0]
        ]
        wording_counts = concept.count_wordings()
        if not concept.catalog_names and len(wording_counts) == 1:
            raise UserError("This concept has only one wording, so there is nothing to split.")
        options += [
            (
                Content.assemble(quote_text(sanitize_inline(text)), (f"  {count}×", "$muted")),
                get_split_id(text),
            )
            for text, count in wording_counts.most_common()
        ]
        message = _(
            "What you choose leaves “{name}” and gets a row of its own.", name=sanitize_inline(concept.name)
        )
        if member_id := await self.show_dialog(SelectDialog(_("Split off"), options, message)):
            history_service.split_concept(self.vault, self.record_id, member_id)
            await self._reload(member_id)

    @run_as_worker
    async def action_rename(self) -> None:
        concept = self._get_selected_concept()
        dialog = InputDialog(
            _("Rename"),
            _("The name is used in this client’s history and drafts. Leave it empty for the original name."),
            value=concept.name,
            validate=history_service.parse_concept_name,
        )
        if (name := await self.show_dialog(dialog)) not in (None, concept.name):
            history_service.rename_concept(self.vault, self.record_id, concept, name or "")
            await self._reload()


@cache
def _create_cell_style(session_indices: range) -> Style:
    """Return a style whose metadata tells `on_click` the sessions of a plot cell."""
    return Style.from_meta({"sessions": (session_indices.start, session_indices.stop)})
