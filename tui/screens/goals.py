"""The goals screen: a client's diagnosis, treatment goals and the progress that notes record for them."""

from asyncio import to_thread
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from audit.actions import AuditAction
from engine.services import goals
from engine.services.goals import GoalProgress
from engine.vault import Vault
from engine.vault.treatment_plan import Goal, GoalStatus
from localization import N_, _, format_date
from tui.dialogs.common import ConfirmDialog, InputDialog, SelectDialog
from tui.screens.detail import DetailScreen
from tui.shell.base_screen import run_as_worker
from tui.shell.routes import GoalsRoute, NoteRoute
from tui.widgets.table import Cells, Column, Table

STATUS_LABELS: dict[GoalStatus, tuple[str, str]] = {
    "active": (N_("○ Active"), "$accent"),
    "achieved": (N_("✓ Achieved"), "$success"),
    "discontinued": (N_("× Discontinued"), "$muted"),
}


class GoalsScreen(DetailScreen):
    TITLE = N_("Goals")
    AUDIT_ACTION = AuditAction.GOALS_VIEW
    ROUTE = GoalsRoute
    AUTO_FOCUS = "#goals"
    DEFAULT_CSS = "GoalsScreen #diagnosis { height: auto; max-height: 6; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter",
            "open_selection",
            N_("Open"),
            id="goals.open",
            tooltip=N_("Go to the progress, or its note"),
        ),
        Binding("a", "add_goal", N_("Add"), id="goals.add", tooltip=N_("Add a treatment goal")),
        Binding(
            "e",
            "reword_goal",
            N_("Edit"),
            id="goals.edit",
            tooltip=N_("Reword the goal; its progress is kept"),
        ),
        Binding(
            "s", "set_status", N_("Status"), id="goals.status", tooltip=N_("Active, achieved or discontinued")
        ),
        Binding(
            "d", "edit_diagnosis", N_("Diagnosis"), id="goals.diagnosis", tooltip=N_("Enter your diagnosis")
        ),
        Binding(
            "delete", "remove_goal", N_("Remove"), id="goals.remove", tooltip=N_("Remove a mistaken goal")
        ),
    ]

    def load_data(self) -> None:
        self.sub_title = self.vault.clients.get(self.record_id).name
        self.plan = goals.load_treatment_plan(self.vault, self.record_id)
        self.goal_table = Table(
            [Column(_("Goal")), Column(_("Since"), 10), Column(_("Status"), 14)],
            self._format_goal,
            title=_("Goals"),
            id="goals",
        )
        self.progress_table = Table([Column(_("Date"), 10), Column(_("Progress"))], self._format_progress)
        self.progress_table.border_title = _("Progress in the notes")

    def compose_content(self) -> ComposeResult:
        diagnosis_panel = Static(id="diagnosis", classes="panel")
        diagnosis_panel.border_title = _("Diagnosis")
        yield from (diagnosis_panel, self.goal_table, self.progress_table)

    def refresh_view(self) -> None:
        self.note_texts = goals.list_note_texts(self.vault, self.record_id)
        self._reload_plan()

    def _reload_plan(self, cursor: int | None = None) -> None:
        self.plan = goals.load_treatment_plan(self.vault, self.record_id)
        diagnosis_hint = _(
            "None entered. Press {key} to enter yours.", key=self.get_key_label("goals.diagnosis")
        )
        self.query_one("#diagnosis", Static).update(
            Content(self.plan.diagnosis) if self.plan.diagnosis else Content.styled(diagnosis_hint, "$muted")
        )
        empty_message = _("No goals yet. Press {key} to add one.", key=self.get_key_label("goals.add"))
        self.goal_table.set_items(self.plan.goals, empty_message=empty_message, cursor=cursor)
        self.refresh_bindings()

    @staticmethod
    def _format_goal(goal: Goal) -> Cells:
        status_label, style = STATUS_LABELS[goal.status]
        return (
            goal.text,
            Content.styled(format_date(goal.created), "$muted"),
            Content.styled(_(status_label), style),
        )

    @staticmethod
    def _format_progress(progress: GoalProgress) -> Cells:
        return Content.styled(format_date(progress.session.date), "$muted"), progress.text

    def on_table_moved(self, event: Table.Moved) -> None:
        if event.table is self.goal_table:
            goal = self.goal_table.selected_item
            self.progress_table.set_items(
                goals.list_goal_progress(goal, self.note_texts) if goal else [],
                empty_message=_("No note refers to this goal yet.\nIn a note, choose Goal.") if goal else "",
                cursor=0,
            )

    def is_action_allowed(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self.plan.goals) or action in ("add_goal", "edit_diagnosis")

    def action_open_selection(self) -> None:
        if not (progress := self.progress_table.selected_item):
            return
        if self.progress_table.has_focus:
            self.navigate_to(NoteRoute(progress.session.id))
        else:
            self.progress_table.focus()

    def on_table_opened(self) -> None:
        self.action_open_selection()

    async def _save[*Ts](self, operation: Callable[[Vault, str, *Ts], object], *arguments: *Ts) -> None:
        try:
            await to_thread(operation, self.vault, self.record_id, *arguments)
        finally:
            self._reload_plan()

    @run_as_worker
    async def action_add_goal(self) -> None:
        dialog = InputDialog(
            _("New goal"),
            _("What you and the client agreed to work towards."),
            placeholder=_("Take the bus to work three days a week"),
            validate=partial(goals.require_unique_text, self.plan),
        )
        if text := await self.show_dialog(dialog):
            await self._save(goals.add_goal, text)
            self.goal_table.move_cursor(len(self.plan.goals))

    @run_as_worker
    async def action_reword_goal(self) -> None:
        if goal := self.goal_table.selected_item:
            validate = partial(goals.require_unique_text, self.plan, goal_id=goal.id)
            if text := await self.show_dialog(
                InputDialog(_("Edit the goal"), value=goal.text, validate=validate)
            ):
                await self._save(goals.reword_goal, goal.id, text)

    @run_as_worker
    async def action_set_status(self) -> None:
        if goal := self.goal_table.selected_item:
            options = [(_(label), status) for status, (label, _style) in STATUS_LABELS.items()]
            dialog = SelectDialog(_("Status of the goal"), options, goal.text, current=goal.status)
            if status := await self.show_dialog(dialog):
                await self._save(goals.set_goal_status, goal.id, status)

    @run_as_worker
    async def action_remove_goal(self) -> None:
        if goal := self.goal_table.selected_item:
            message = _(
                "“{goal}” leaves the list. Notes and earlier versions of the goals keep it.", goal=goal.text
            )
            if await self.show_dialog(
                ConfirmDialog(_("Remove the goal?"), message, confirm_label=_("Remove"), danger=True)
            ):
                await self._save(goals.remove_goal, goal.id)

    @run_as_worker
    async def action_edit_diagnosis(self) -> None:
        dialog = InputDialog(
            _("Diagnosis"),
            _("Only you fill this in. The app never suggests a diagnosis."),
            value=self.plan.diagnosis,
            validate=goals.parse_diagnosis,
        )
        if (text := await self.show_dialog(dialog)) is not None:
            await self._save(goals.set_diagnosis, text)
