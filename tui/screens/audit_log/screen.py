"""The audit log screen, newest entry first. Entries hold only ids; names are resolved for display."""

from asyncio import to_thread
from datetime import datetime
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from audit.chain import AuditEntry
from engine.services.access import AuditLogView
from engine.services.caseload import load_caseload
from localization import N_, _, ngettext
from tui.core.formatting import format_local_time
from tui.dialogs.common import SelectDialog
from tui.screens.audit_log.descriptions import describe_entry
from tui.shell.base_screen import BaseScreen, run_as_worker
from tui.widgets.table import Cells, Column, Table
from tui.workflows import maintenance

INITIAL_ENTRY_LIMIT = 2000
FILTER_LABELS = {
    "": N_("Everything"),
    "view": N_("Views"),
    "edit": N_("Corrections"),
    "export": N_("Exports"),
    "copy": N_("Copies"),
    "erase": N_("Erasures"),
    "consent": N_("Consent"),
    "unlock": N_("Unlocking"),
}


class AuditLogScreen(BaseScreen):
    TITLE = N_("Audit log")
    DEFAULT_CSS = "AuditLogScreen #entry { height: 3; padding: 0 2; color: $muted; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "v",
            "verify_vault",
            N_("Verify"),
            id="log.verify",
            tooltip=N_("Check the log, and the vault against it"),
        ),
        Binding("f", "choose_filter", N_("Filter"), id="log.filter", tooltip=N_("Show one kind of entry")),
    ]

    def __init__(self, session_id: str | None = None) -> None:
        super().__init__()
        self.record_ids = [session_id] if session_id else []
        self.sub_title = _("of one session") if session_id else ""
        self.filtered_action, self.entry_limit = "", INITIAL_ENTRY_LIMIT
        self.names_by_id: dict[str, str] = {}
        columns = [Column(_("When"), 16), Column(_("What")), Column(_("About"))]
        self.table = Table(columns, self._format_row)

    def compose_body(self) -> ComposeResult:
        yield self.table
        yield Static(id="entry", markup=False)

    def on_mount(self) -> None:
        self._log_view = AuditLogView(self.vault, self.record_ids)
        self._load_entries()

    @run_as_worker
    async def _load_entries(self) -> None:
        entries = await to_thread(
            self._log_view.read_entries, action=self.filtered_action, last=self.entry_limit
        )
        self.names_by_id = (await to_thread(load_caseload, self.vault)).labels
        self.table.border_title = _(FILTER_LABELS[self.filtered_action])
        self.table.set_items(
            entries[::-1],
            empty_message=_(
                "No entries of this kind.\nPress {key} for others.", key=self.get_key_label("log.filter")
            ),
        )

    def _format_row(self, entry: AuditEntry) -> Cells:
        timestamp = Content.styled(format_local_time(datetime.fromisoformat(entry.time)), "$muted")
        is_alert = entry.action.startswith("alarm") or entry.action.endswith((".fail", ".erase"))
        subject = (
            self.names_by_id.get(entry.ids[0]) or Content.styled(entry.ids[0], "$muted") if entry.ids else ""
        )
        if entry.action == "search":
            subject = ngettext("{count:,} session", "{count:,} sessions", len(entry.ids))
        return timestamp, Content.styled(describe_entry(entry), "$error" if is_alert else ""), subject

    def on_table_moved(self) -> None:
        entry = self.table.selected_item
        self.query_one("#entry", Static).update(_format_details(entry) if entry else "")
        if self.table.cursor == self.entry_limit - 1:
            self.entry_limit *= 2
            self._load_entries()

    @run_as_worker
    async def action_choose_filter(self) -> None:
        action = await self.show_dialog(
            SelectDialog(
                _("Show"),
                [(_(label), action) for action, label in FILTER_LABELS.items()],
                current=self.filtered_action,
            )
        )
        if action is not None:
            self.filtered_action, self.entry_limit, self.table.cursor = action, INITIAL_ENTRY_LIMIT, 0
            self._load_entries()

    @run_as_worker
    async def action_verify_vault(self) -> None:
        await maintenance.run_verification(self)
        self._load_entries()


def _format_details(entry: AuditEntry) -> str:
    """Repeat the description, which a narrow table truncates."""
    heading = _(
        "Entry {number:,} by {user} · SHA-256 {hash}…",
        number=entry.number,
        user=entry.user,
        hash=entry.hash[:16],
    )
    return f"{heading}\n{describe_entry(entry)}  {_(entry.detail)}"
