"""The home screen: the client sidebar, the session list and navigation to all other screens."""

from asyncio import to_thread
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from engine.core.paths import parse_paths
from engine.jobs import JobUpdate
from engine.services.caseload import Caseload, DueReason, get_backup_notice, load_caseload
from engine.vault import Client, SessionInfo
from localization import N_, _
from tui.core.keymap import get_active_actions
from tui.core.messages import format_message
from tui.dialogs.common import SelectDialog, format_option_labels
from tui.screens.home import hints
from tui.screens.home.actions import CLIENT_ACTIONS, SESSION_ACTIONS, ClientWorkflow, SessionWorkflow
from tui.screens.home.bindings import HOME_BINDINGS
from tui.shell.base_screen import BaseScreen, run_as_worker
from tui.shell.routes import AuditLogRoute, NoteRoute, SettingsRoute
from tui.widgets.caseload import SessionList, Sidebar
from tui.widgets.table import Table
from tui.workflows import clients, sessions


class HomeScreen(BaseScreen):
    TITLE = N_("Home")
    AUTO_FOCUS = "Sidebar"
    BINDINGS: ClassVar[list[BindingType]] = HOME_BINDINGS
    DEFAULT_CSS = """
    HomeScreen #hint { height: 2; padding: 0 2; color: $muted; text-wrap: nowrap; text-overflow: ellipsis; }
    HomeScreen #notice { height: auto; padding: 0 2; color: $warning; display: none; }
    """

    def __init__(self) -> None:
        super().__init__()
        self.title_action_ids = ["app.commands", *["app.lock"] * (not self.shell.demo), "app.quit"]
        self.caseload = Caseload({}, [], {})
        self.sidebar = Sidebar()
        self.session_list = SessionList(self.shell.job_progress, lambda: self.caseload, self.get_due_reason)
        self._load_generation = 0
        self._pending_selection: tuple[str | None, str | None] = None, None

    def compose_body(self) -> ComposeResult:
        yield Static(id="notice", markup=False)
        yield Horizontal(self.sidebar, self.session_list)
        yield Static(id="hint")

    def on_mount(self) -> None:
        self.shell.job_updates.subscribe(self, self._handle_job_update)

    def on_screen_resume(self) -> None:
        self.reload_caseload()

    @run_as_worker
    async def reload_caseload(self, client_id: str | None = None, session_id: str | None = None) -> None:
        """Reload the caseload and select `client_id` and `session_id`. Stale loads are discarded.

        While another screen hides this one, the load is left to `on_screen_resume`.
        """
        self._load_generation = generation = self._load_generation + 1
        self._pending_selection = (
            client_id or self._pending_selection[0],
            session_id or self._pending_selection[1],
        )
        if next((s for s in reversed(self.app.screen_stack) if isinstance(s, BaseScreen)), None) is not self:
            return
        caseload, notice = await to_thread(lambda: (load_caseload(self.vault), get_backup_notice(self.vault)))
        if generation == self._load_generation:
            (client_id, session_id), self._pending_selection = self._pending_selection, (None, None)
            self.caseload = caseload
            self.sidebar.load(caseload, client_id, signals=self.settings.signals)
            self._update_session_list(session_id)
            self._show_notice(notice)

    def _show_notice(self, backup_warning: str) -> None:
        notice = (
            _(
                "{warning} Press {key} to back up.",
                warning=format_message(backup_warning),
                key=self.get_key_label("home.backup"),
            )
            if backup_warning
            else ""
        )
        if self.shell.demo:
            quit_key = self.get_key_label("home.quit")
            notice = _(
                "This is a sample vault. Nothing in it is kept when you leave with {quit_key}.",
                quit_key=quit_key,
            )
        notice_widget = self.query_one("#notice", Static)
        if notice_widget.content != notice:
            notice_widget.update(notice)
            notice_widget.display = bool(notice)

    def _update_session_list(self, session_id: str | None = None) -> None:
        if sidebar_item := self.sidebar.selected_item:
            self.session_list.load(sidebar_item, hints.format_empty_message(self, sidebar_item), session_id)

    def _handle_job_update(self, update: JobUpdate) -> None:
        if update.state != "running":
            self.reload_caseload()
        self.session_list.refresh()
        self._update_hint()

    def on_table_moved(self, event: Table.Moved) -> None:
        if event.table is self.sidebar and self.sidebar.selected_item is not self.session_list.sidebar_item:
            self._update_session_list()
        self._update_hint()
        self.refresh_bindings()

    def on_descendant_focus(self) -> None:
        self._update_hint()

    def _update_hint(self) -> None:
        self.query_one("#hint", Static).update(hints.format_selection_hint(self), layout=False)

    @property
    def selected_session(self) -> SessionInfo | None:
        return self.session_list.selected_item if self.focused is self.session_list else None

    @property
    def selected_client(self) -> Client | None:
        if self.selected_session:
            return self.caseload.clients[self.selected_session.client_id]
        return self.sidebar.selected_item.client if self.sidebar.selected_item else None

    @property
    def _sidebar_client(self) -> Client | None:
        """The client for new sessions: the sidebar selection, never the client of a highlighted session."""
        return self.sidebar.selected_item.client if self.sidebar.selected_item else None

    @property
    def is_due_view(self) -> bool:
        return self.sidebar.selected_item is not None and self.sidebar.selected_item.id == "due"

    def get_due_reason(self, session: SessionInfo) -> DueReason | None:
        return self.caseload.get_due_reason(session, signals=self.settings.signals)

    def opens_note(self, session: SessionInfo) -> bool:
        """Return True if the open action leads to the note of `session`, and False for its review."""
        return self.get_due_reason(session) != "unread_risk" and (
            self.is_due_view or not session.has_client_speech
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "run_workflow" and (session_action := SESSION_ACTIONS.get(str(parameters[0]))):
            return self.selected_session is not None and session_action.is_enabled(self.selected_session)
        return (
            self.selected_client is not None
            if action in ("run_workflow", "show_menu", "add_score")
            else action != "back"
        )

    def action_run_workflow(self, binding_id: str) -> None:
        if binding_id in SESSION_ACTIONS:
            self._run_session_workflow(SESSION_ACTIONS[binding_id].workflow)
        else:
            self._run_client_workflow(CLIENT_ACTIONS[binding_id])

    @run_as_worker
    async def _run_session_workflow(self, workflow: SessionWorkflow) -> None:
        if self.selected_session:
            await workflow(self, self.selected_session)
            self.reload_caseload()

    @run_as_worker
    async def _run_client_workflow(self, workflow: ClientWorkflow) -> None:
        if self.selected_client:
            self.reload_caseload(await workflow(self, self.selected_client))

    def action_focus_list(self, selector: str) -> None:
        self.query_one(selector).focus()

    def action_open_selection(self) -> None:
        if not self.selected_session:
            self.set_focus(self.session_list if self.session_list.items else self.sidebar)
        elif self.selected_session.state == "recording":
            self.action_record_session()
        elif self.selected_session.state == "queued":
            self.notify(_("This session opens once it is analysed. You can go on working meanwhile."))
        elif self.selected_session.state != "ready":
            self._run_session_workflow(sessions.retry_analysis)
        elif self.selected_session.kind == "questionnaire":
            self.action_add_score()
        elif self.opens_note(self.selected_session):
            self._run_session_workflow(sessions.open_note)
        else:
            self._run_session_workflow(sessions.open_review)

    def on_table_opened(self) -> None:
        self.action_open_selection()

    @run_as_worker
    async def action_show_menu(self) -> None:
        assert self.selected_client
        id_prefix, title = (
            ("session.", _("Session of {date}", date=self.selected_session.date))
            if self.selected_session
            else ("client.", _("Client"))
        )
        menu_actions = [action for action in get_active_actions(self) if action.id.startswith(id_prefix)]
        labels = format_option_labels([(action.description, action.tooltip) for action in menu_actions])
        if action := await self.show_dialog(
            SelectDialog(
                f"{title}: {self.selected_client.name}", list(zip(labels, menu_actions, strict=True))
            )
        ):
            await action.run()

    @run_as_worker
    async def action_add_client(self) -> None:
        if client := await clients.prompt_new_client(self):
            self.sidebar.focus()
            self.reload_caseload(client.id)

    @run_as_worker
    async def action_record_session(self) -> None:
        from tui.screens.recording import record_session

        if session_id := await record_session(self, self._sidebar_client):
            self.select_session(session_id)

    @run_as_worker
    async def action_add_entry(self) -> None:
        from tui.workflows import entries

        client = self._sidebar_client or await clients.select_client(self, _("New entry for"))
        if not client or not (kind := await entries.select_entry_kind(self, client)):
            return
        if kind == "dictation":
            from tui.screens.recording import record_session

            if session_id := await record_session(self, client, kind):
                self.select_session(session_id)
        elif session_id := await entries.prompt_entry(self, client, kind):
            self.select_session(session_id)
            self.push_route(NoteRoute(session_id))

    def action_add_score(self) -> None:
        from tui.workflows import scores

        if self.selected_session:
            self._run_session_workflow(scores.prompt_session_score)
        else:
            self._run_client_workflow(scores.prompt_client_score)

    @run_as_worker
    async def action_import_files(self, pasted_text: str = "") -> None:
        from tui.workflows.importing import import_files

        if session_id := await import_files(self, self._sidebar_client, parse_paths(pasted_text)):
            self.select_session(session_id)

    def on_paste(self, event: events.Paste) -> None:
        self.action_import_files(event.text)

    def select_session(self, session_id: str) -> None:
        self.reload_caseload(self.vault.sessions.get_info(session_id).client_id, session_id)
        self.session_list.focus()

    async def action_open_search(self) -> None:
        from tui.screens.search import SearchScreen

        await self.app.push_screen(
            SearchScreen(None, self.selected_client.id if self.selected_client else None)
        )

    def action_open_settings(self) -> None:
        self.push_route(SettingsRoute())

    def action_open_audit_log(self) -> None:
        self.push_route(AuditLogRoute())

    @run_as_worker
    async def action_create_backup(self) -> None:
        from tui.workflows.maintenance import run_backup

        await run_backup(self)
        self.reload_caseload()

    @run_as_worker
    async def action_verify_vault(self) -> None:
        from tui.workflows.maintenance import run_verification

        await run_verification(self)

    async def action_quit(self) -> None:
        await self.app.action_quit()
