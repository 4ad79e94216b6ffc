"""The home screen's sidebar and session list."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from textual.content import Content

from engine.core.session_kinds import SESSION_KIND_NAMES
from engine.jobs import JobUpdate
from engine.services.caseload import Caseload, DueReason
from engine.vault import Client, SessionInfo
from localization import N_, _, format_date, format_number
from tui.core.formatting import format_length, render_progress_bar
from tui.core.status import MAX_DISPLAYED_FRACTION
from tui.widgets.table import Cells, Column, Table

DUE_LABELS: dict[DueReason, tuple[str, str, str]] = {  # symbol, text and style; most urgent first
    "unread_risk": ("▲", N_("Risk: unread"), "bold $warning"),
    "no_note": ("○", N_("No note"), "$accent"),
    "draft": ("◐", N_("Draft"), "$secondary"),
}


def format_due_reason(reason: DueReason) -> Content:
    symbol, text, style = DUE_LABELS[reason]
    return Content.styled(f"{symbol} {_(text)}", style)


@dataclass(frozen=True)
class SidebarItem:
    """A row of the sidebar: a client, or a view across clients."""

    id: str
    name: str
    sessions: Sequence[SessionInfo]
    client: Client | None = None
    due_reason: DueReason | None = None  # the most urgent among `sessions`


class Sidebar(Table[SidebarItem]):
    DEFAULT_CSS = "Sidebar { width: 30%; min-width: 26; max-width: 36; }"

    def __init__(self) -> None:
        super().__init__([Column(), Column(width=5, align_right=True)], self._format_row, title=_("Clients"))

    def load(self, caseload: Caseload, selected_id: str | None, *, signals: bool) -> None:
        def create_item(
            id_: str, name: str, sessions: list[SessionInfo], client: Client | None
        ) -> SidebarItem:
            reasons = {caseload.get_due_reason(session, signals=signals) for session in sessions}
            return SidebarItem(
                id_, name, sessions, client, next((r for r in DUE_LABELS if r in reasons), None)
            )

        clients = sorted(caseload.clients.values(), key=lambda client: client.archived)
        items = [
            SidebarItem("all", _("All sessions"), caseload.active_sessions),
            create_item("due", _("Due"), caseload.list_due_sessions(signals=signals), None),
            SidebarItem("queue", _("Queue"), caseload.queued_sessions),
            *(
                create_item(client.id, client.name, caseload.sessions_by_client[client.id], client)
                for client in clients
            ),
        ]
        selected_id = selected_id or (self.selected_item.id if self.selected_item else None)
        self.set_items(
            items, cursor=next((index for index, item in enumerate(items) if item.id == selected_id), 0)
        )

    @staticmethod
    def _format_row(item: SidebarItem) -> Cells:
        session_count = Content.styled(str(len(item.sessions) or ""), "$muted")
        if item.due_reason:
            symbol, _text, style = DUE_LABELS[item.due_reason]
            session_count = Content.assemble(session_count, (symbol, style))
        else:
            session_count += " "
        if not item.client:
            return Content.styled(f"≡ {item.name}", "$secondary"), session_count
        if item.client.archived:
            return Content.styled(f"({item.name})", "italic $muted"), session_count
        return item.name, session_count


class SessionList(Table[SessionInfo]):
    DEFAULT_CSS = "SessionList { width: 1fr; }"

    def __init__(
        self,
        job_progress: Mapping[str, JobUpdate],
        get_caseload: Callable[[], Caseload],
        get_due_reason: Callable[[SessionInfo], DueReason | None],
    ) -> None:
        super().__init__([], self._format_row)
        self.job_progress, self.get_caseload = job_progress, get_caseload
        self.get_due_reason = get_due_reason
        self.sidebar_item: SidebarItem | None = None

    def load(self, item: SidebarItem, empty_message: str, selected_id: str | None = None) -> None:
        is_same_item = self.sidebar_item is not None and self.sidebar_item.id == item.id
        selected_id = selected_id or (self.selected_item.id if is_same_item and self.selected_item else None)
        self.sidebar_item, self.border_title = item, Content(item.name)
        second_column = Column(_("Kind") if item.client else _("Client"), max_width=40)
        self.columns = [
            Column(_("Date"), 10),
            second_column,
            *[Column(_("Length"), 7, align_right=True)] * self._has_length_column,
            Column(_("State"), 14),
        ]
        matching_indices = (index for index, session in enumerate(item.sessions) if session.id == selected_id)
        self.set_items(
            item.sessions,
            empty_message=empty_message,
            cursor=next(matching_indices, self.cursor if is_same_item else 0),
        )

    @property
    def _has_length_column(self) -> bool:
        """The due view omits it, so that the kind of an entry fits beside the client's name."""
        return self.sidebar_item is None or self.sidebar_item.id != "due"

    def _format_row(self, session: SessionInfo) -> Cells:
        entry_name = "" if session.kind == "session" else _(SESSION_KIND_NAMES[session.kind])
        if self.sidebar_item and self.sidebar_item.client:
            second_cell = Content.styled(
                entry_name or (_("Recording") if session.has_audio else _("Transcript")), "$muted"
            )
        else:
            client_name = self.get_caseload().clients[session.client_id].name
            second_cell = Content.assemble(client_name, (entry_name and f" · {entry_name}", "$muted"))
        duration = Content.styled(format_length(session.duration) if session.duration else "", "$muted")
        return (
            format_date(session.date),
            second_cell,
            *[duration] * self._has_length_column,
            self._format_state(session),
        )

    def _format_state(self, session: SessionInfo) -> Content:
        if session.state == "queued" and session.id in self.job_progress:
            if not 0 < (fraction := self.job_progress[session.id].fraction) < MAX_DISPLAYED_FRACTION:
                return Content.styled(_("… Analysing"), "$primary")
            filled, unfilled = render_progress_bar(fraction, 9)
            return Content.assemble(
                (filled, "$primary"), (unfilled, "$line"), format_number(fraction, ".0%").rjust(5)
            )
        reason = self.get_due_reason(session)
        if reason and (session.state == "ready" or reason == "unread_risk"):
            return format_due_reason(reason)
        is_signed = self.get_caseload().note_states.get(session.id) == "signed"
        return Content.styled(
            *{
                "recording": (_("● Recording"), "$error"),
                "queued": (_("… Waiting"), "$muted"),
                "failed": (_("! Failed"), "$error"),
                "cancelled": (_("× Cancelled"), "$muted"),
                "ready": (_("✓ Signed"), "$success") if is_signed else ("", "$muted"),
            }[session.state]
        )
