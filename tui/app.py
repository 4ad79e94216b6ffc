"""The app: start-up, routing, status updates and the global key bindings."""

from __future__ import annotations

from asyncio import to_thread
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from engine.core.errors import UserError
from localization import N_, _
from tui import router
from tui.core.keymap import get_active_actions
from tui.core.status import describe_analysis, describe_recording
from tui.shell.base_app import BaseApp, JobUpdated, ProseUpdated, RepairRequest
from tui.shell.base_screen import BaseScreen, run_as_worker
from tui.shell.routes import Route
from tui.startup.sequence import run_startup

if TYPE_CHECKING:
    from engine.jobs import JobUpdate
    from engine.vault import Vault


class TherapyApp(BaseApp):
    """Starts with `vault` if given; otherwise unlocks or creates one in `vault_directory`."""

    TITLE = "therapy-tui"
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "ctrl+p",
            "command_palette",
            N_("Commands"),
            False,
            id="app.commands",
            tooltip=N_("Find an action by name"),
            priority=True,
        ),
        Binding(
            "ctrl+r",
            "recording",
            N_("Recording"),
            False,
            id="app.recording",
            tooltip=N_("Back to the running recording"),
        ),
        Binding(
            "ctrl+l",
            "lock",
            N_("Lock"),
            False,
            id="app.lock",
            tooltip=N_("Hide the screen; recording and analysis continue"),
            priority=True,
        ),
        Binding(
            "ctrl+q",
            "quit",
            N_("Quit"),
            False,
            id="app.quit",
            tooltip=N_("Close the vault and leave"),
            priority=True,
        ),
    ]

    def __init__(
        self,
        vault: Vault | None = None,
        *,
        vault_directory: Path | None = None,
        passphrase: str | None = None,
        repair: RepairRequest | None = None,
        demo: bool = False,
    ) -> None:
        super().__init__(demo=demo)
        self._had_call_error = False
        self._startup_arguments = vault, vault_directory, passphrase, repair

    def create_screen(self, route: Route) -> BaseScreen:
        return router.create_screen(route)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for action in get_active_actions(screen):
            if action.enabled and action.id not in ("app.commands", "home.quit"):
                help_text = f"{action.tooltip} ({action.key_label})"
                yield SystemCommand(action.description, help_text, action.run)

    def action_command_palette(self) -> None:
        from tui.dialogs.palette import TranslatedCommandPalette

        self.push_screen(TranslatedCommandPalette())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "recording":
            return self.recording is not None and not self.is_locked
        if action == "lock":
            return self.is_vault_open and not self.is_locked and not self.demo
        if action == "command_palette":
            return self.is_vault_open and not self.is_locked and not self.screen.is_modal
        return True

    def on_mount(self) -> None:
        self.run_worker(run_startup(self, *self._startup_arguments))
        del self._startup_arguments
        self.set_interval(0.5, self._poll_status)

    def on_job_updated(self, message: JobUpdated) -> None:
        update = message.update
        if update.state == "running":
            self.job_progress[update.session_id] = update
        else:
            self.job_progress.pop(update.session_id, None)
        if update.state == "failed":
            self._handle_job_failure(update)
        self.job_updates.publish(update)

    def on_prose_updated(self, message: ProseUpdated) -> None:
        update = message.update
        self.prose_session_id = update.session_id if update.state == "running" else None
        if update.error and not self.recording:
            self.notify(update.error, severity="warning", timeout=12)
        self.prose_updates.publish(update)

    @run_as_worker
    async def _handle_job_failure(self, update: JobUpdate) -> None:
        from engine.model_management import downloads

        if not self.recording:  # a client is present; the home screen shows the error later
            self.notify(update.error or "", title=_("An analysis failed"), severity="error", timeout=12)
        if await to_thread(downloads.list_missing, self.settings):
            self.update_settings(download_at_start=True)

    async def _poll_status(self) -> None:
        if not self.is_vault_open:
            return
        if self.is_idle_timeout_expired and not self.is_locked:
            await self.action_lock()
        recording, prose_status = self.recording, _("Writing prose…") if self.prose_session_id else ""
        self.status = replace(
            self.status,
            vault=_("Sample vault") if self.demo else _("Locked") if self.is_locked else _("Unlocked"),
            recording=describe_recording(recording.capture) if recording else "",
            analysis="" if recording else describe_analysis(self.job_progress.values()) or prose_status,
        )
        has_call_error = bool(
            recording and recording.capture.has_system_audio and recording.capture.current_error
        )
        if has_call_error and not self._had_call_error:
            self.bell()  # the call's window may cover the terminal
        self._had_call_error = has_call_error

    async def action_lock(self) -> None:
        from tui.screens.unlock import LockScreen

        await self.enter_lock_mode(LockScreen())
        await self._poll_status()

    def action_recording(self) -> None:
        from tui.screens.recording import RecordingScreen

        if self.recording and not any(isinstance(screen, RecordingScreen) for screen in self.screen_stack):
            self.push_screen(RecordingScreen(self.recording))

    def action_help_quit(self) -> None:
        keys = [action.key_label for action in get_active_actions(self.screen) if action.id == "app.quit"]
        self.notify(_("Press {key} to quit.", key=keys[0]) if keys else _("Press esc to close this."))

    async def action_quit(self) -> None:
        from tui.dialogs.common import ConfirmDialog

        if not self.recording:
            self.exit()
        elif isinstance(self.screen, BaseScreen) and self.is_locked:
            self.screen.show_error(UserError("A recording is running. Unlock first to stop it."))
        else:
            dialog = ConfirmDialog(
                _("A recording is running"),
                _("It is saved, and analysed when you next start."),
                confirm_label=_("Stop and quit"),
            )
            self.push_screen(dialog, lambda confirmed: self._stop_and_quit() if confirmed else None)

    @run_as_worker
    async def _stop_and_quit(self) -> None:
        await self.stop_recording()
        self.exit()
