"""The idle lock. Screens keep running while the app is locked, but cannot cover the lock screen."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from textual import events
from textual.await_complete import AwaitComplete
from textual.screen import Screen

from tui.shell.safe_app import SafeApp

MAIN_MODE, LOCK_MODE = "work", "lock"  # each mode has its own stack of screens


class LockingApp(SafeApp):
    MODES: ClassVar[dict[str, str | Callable[[], Screen[Any]]]] = {MAIN_MODE: Screen, LOCK_MODE: Screen}
    DEFAULT_MODE = MAIN_MODE

    def __init__(self) -> None:
        super().__init__()
        self.is_locked = False
        self._deferred_notifications: list[Callable[[], object]] = []
        self.idle_timeout_seconds = 0.0  # 0 disables the lock
        self.reset_idle_timer()

    @property
    def top_main_screen(self) -> Screen[Any]:
        """The top screen of the main mode, which is visible unless the app is locked."""
        return self.get_screen_stack(MAIN_MODE)[-1]

    def reset_idle_timer(self) -> None:
        self._last_activity_time = time.time()  # the monotonic clock stops during system sleep

    @property
    def is_idle_timeout_expired(self) -> bool:
        return 0 < self.idle_timeout_seconds < abs(time.time() - self._last_activity_time)

    def record_activity(self) -> None:
        if not self.is_idle_timeout_expired:
            self.reset_idle_timer()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.MouseEvent | events.Paste):
            if self.is_idle_timeout_expired and not self.is_locked:
                return  # discard input between a wake from sleep and the next idle check
            self.record_activity()
        await super().on_event(event)

    def on_app_blur(self, event: events.AppBlur) -> None:
        """Suppress the default: Textual does not focus a screen, such as the lock, opened while blurred."""
        event.prevent_default()

    async def enter_lock_mode(self, lock_screen: Screen[Any]) -> None:
        self.is_locked = True
        self.clear_notifications()
        self.copy_to_clipboard("")
        await self.switch_mode(LOCK_MODE)
        await self.push_screen(lock_screen, mode=LOCK_MODE)

    async def exit_lock_mode(self) -> None:
        self.reset_idle_timer()
        await super().pop_screen()
        await self.switch_mode(MAIN_MODE)
        self.is_locked = False
        while self._deferred_notifications:
            self._deferred_notifications.pop(0)()

    def push_screen(self, *arguments: Any, mode: str | None = None, **options: Any) -> Any:
        return super().push_screen(*arguments, mode=mode or MAIN_MODE, **options)

    def pop_screen(self) -> AwaitComplete:
        """Pop from the main mode's stack, so that a background worker cannot pop the lock screen."""
        previous_mode, self._current_mode = self._current_mode, MAIN_MODE  # the base method takes no mode
        try:
            return super().pop_screen()
        finally:
            self._current_mode = previous_mode

    def notify(self, message: str, **options: Any) -> None:
        if self.is_locked:
            self._deferred_notifications.append(partial(self.notify, message, **options))
        else:
            super().notify(message, **options)
