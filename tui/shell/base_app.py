"""The app state that screens use: the vault, job queue, recording and settings."""

from __future__ import annotations

from asyncio import Lock, to_thread
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from textual.message import Message
from textual.reactive import var
from textual.screen import Screen
from textual.signal import Signal

from engine.core.settings import load_settings, save_settings
from localization import _, detect_system_language, set_language
from tui.core.status import AppStatus, describe_device
from tui.core.themes import DARK_THEME, THEMES
from tui.shell.locking import MAIN_MODE, LockingApp
from tui.shell.routes import Route

if TYPE_CHECKING:
    from engine.jobs import JobQueue, JobUpdate, ProseUpdate
    from engine.services.recording import LiveSession
    from engine.vault import Vault


@dataclass(frozen=True)
class RepairRequest:
    """A request to repair the vault at the next unlock."""

    backup: Path | None = None


@dataclass
class JobUpdated(Message):
    update: JobUpdate


@dataclass
class ProseUpdated(Message):
    update: ProseUpdate


class BaseApp(LockingApp):
    """Imports no screen; subclasses implement `create_screen`."""

    status = var(AppStatus())
    vault: Vault
    jobs: JobQueue

    def __init__(self, *, demo: bool) -> None:
        super().__init__()
        self.demo = demo
        self.restart_request: RepairRequest | Literal["demo"] | None = None
        self.is_vault_open = False
        self.recording: LiveSession | None = None
        self.recording_lock = Lock()
        self.exit_stack = ExitStack()  # resources that the app owns
        self.job_progress: dict[str, JobUpdate] = {}  # of running jobs, by session id
        self.job_updates: Signal[JobUpdate] = Signal(self, "job-updates")
        self.prose_session_id: str | None = None  # of the running prose job
        self.prose_updates: Signal[ProseUpdate] = Signal(self, "prose-updates")
        self.settings = load_settings()
        for name in list(self.available_themes):
            self.unregister_theme(name)
        for theme in THEMES:
            self.register_theme(theme)
        self._apply_settings()

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return DARK_THEME.variables

    def create_screen(self, route: Route) -> Screen[Any]:
        raise NotImplementedError

    async def reopen_screens(self, *routes: Route) -> None:
        """Replace all open screens with new ones for `routes`, so that they use the current language."""
        with self.batch_update():
            while len(self.get_screen_stack(MAIN_MODE)) > 1:
                await self.pop_screen()
            for route in routes:
                await self.push_screen(self.create_screen(route))

    def attach_vault(self, vault: Vault) -> None:
        from engine.jobs import JobQueue

        self.vault = vault
        self.jobs = JobQueue(vault, lambda: self.settings, self._post_job_update, self._post_prose_update)
        self.is_vault_open = True
        self.reset_idle_timer()
        self._apply_settings()
        self.jobs.start()
        self.exit_stack.callback(self.jobs.stop)

    async def on_unmount(self) -> None:
        if self.recording:
            self.exit_stack.callback(self.recording.stop)
        await to_thread(self.exit_stack.close)

    def restart(self, request: RepairRequest | Literal["demo"]) -> None:
        self.restart_request = request
        self.exit()

    async def update_device_status(self) -> None:
        device, reason = await to_thread(describe_device, self.settings.device)
        self.status = replace(self.status, device=device)
        if reason:
            self.notify(reason, title=_("Device"), severity="warning", timeout=12)

    def update_settings(self, **changes: object) -> None:
        updated = msgspec.structs.replace(self.settings, **changes)
        save_settings(updated)
        self.settings = updated
        self._apply_settings()

    def _apply_settings(self) -> None:
        set_language(self.settings.interface_language or detect_system_language())
        self.theme = self.settings.theme if self.settings.theme in self.available_themes else DARK_THEME.name
        self.set_keymap(self.settings.keys)
        self.idle_timeout_seconds = (
            self.settings.idle_lock_minutes * 60 if self.is_vault_open and not self.demo else 0
        )

    async def copy_with_audit(self, text: str, *ids: str) -> None:
        """Copy `text` to the system clipboard and write an audit entry, since other programs can read it."""
        from engine.services.access import log_copy

        await to_thread(log_copy, self.vault, ids)
        await self.copy_to_system_clipboard(text)

    def _post_job_update(self, update: JobUpdate) -> None:
        self.post_message(JobUpdated(update))

    def _post_prose_update(self, update: ProseUpdate) -> None:
        self.post_message(ProseUpdated(update))

    async def stop_recording(self) -> None:
        async with self.recording_lock:
            if self.recording:
                await to_thread(self.recording.stop)
                self.recording = None
