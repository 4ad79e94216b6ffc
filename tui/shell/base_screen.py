"""The base class of all screens: bars, access to the vault, workers and error reporting."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, ClassVar, Concatenate, cast

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import Screen
from textual.widget import Widget

from engine.core.errors import describe_error
from localization import N_, translate_deferred
from tui.core.keymap import get_all_actions
from tui.shell.base_app import BaseApp
from tui.shell.routes import KeysRoute, Route
from tui.widgets.bars import KeyBar, TextBar

if TYPE_CHECKING:
    from engine.core.settings import Settings
    from engine.jobs import JobQueue
    from engine.vault import Vault


def notify_error(widget: Widget | App[Any], error: BaseException) -> None:
    widget.app.notify(describe_error(error), severity="error", timeout=12)


def run_as_worker[W: Widget | App[Any], **P](
    method: Callable[Concatenate[W, P], Awaitable[None]],
) -> Callable[Concatenate[W, P], None]:
    """Run an async method in a worker, so that it can await dialogs and threads. Exceptions are displayed."""

    @wraps(method)
    def start_worker(self: W, /, *args: P.args, **kwargs: P.kwargs) -> None:
        async def run_method() -> None:
            try:
                await method(self, *args, **kwargs)
            except Exception as error:
                self.show_error(error) if isinstance(self, BaseScreen) else notify_error(self, error)

        self.run_worker(run_method, name=method.__name__)  # type: ignore[arg-type]

    return start_worker


class BaseScreen(Screen[Any]):
    """Subclasses yield their widgets from `compose_body`, and set `TITLE` (or `title`) and `sub_title`."""

    DEFAULT_CSS = """
    BaseScreen { background: $background; }
    BaseScreen > #body { height: 1fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", N_("Back"), id="page.back", tooltip=N_("Return to the previous page")),
        Binding(
            "question_mark,f1", "keys", N_("Keys"), id="page.keys", tooltip=N_("List and change the keys")
        ),
    ]

    title_action_ids: Sequence[str] = ()  # actions whose keys the title bar shows

    def __init__(self) -> None:
        super().__init__()
        self.title, self.sub_title = (translate_deferred(text or "") for text in (self.TITLE, self.SUB_TITLE))

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield TextBar(id="title-bar")
        with Vertical(id="body"):
            yield from self.compose_body()
        yield TextBar(id="status-bar")
        yield KeyBar()

    def on_mount(self) -> None:
        self.watch(self, "title", self._update_title_bar)
        self.watch(self, "sub_title", self._update_title_bar)
        self.watch(self.app, "status", self._update_status_bar)

    def _update_title_bar(self) -> None:
        breadcrumb = Content.assemble(
            ("therapy-tui", "bold $primary"),
            ("  ›  ", "$muted"),
            (self.title or "", "bold"),
            (f"  {self.sub_title or ''}", "$muted"),
        )
        actions = get_all_actions(self, self.settings.keys) if self.title_action_ids else []
        hints = [
            f"{action.key_label} {action.description}"
            for action_id in self.title_action_ids
            for action in actions
            if action.id == action_id
        ]
        self.query_one("#title-bar", TextBar).set_text(breadcrumb, Content.styled("  ".join(hints), "$muted"))

    def _update_status_bar(self) -> None:
        self.query_one("#status-bar", TextBar).set_text(*self.shell.status.render_segments())

    @property
    def shell(self) -> BaseApp:
        return cast(BaseApp, self.app)

    @property
    def vault(self) -> Vault:
        return self.shell.vault

    @property
    def jobs(self) -> JobQueue:
        return self.shell.jobs

    @property
    def settings(self) -> Settings:
        return self.shell.settings

    def get_key_label(self, action_id: str) -> str:
        """Return the label of the key bound to `action_id` in the user's keymap."""
        return next(
            action.key_label for action in get_all_actions(self, self.settings.keys) if action.id == action_id
        )

    def show_error(self, error: BaseException) -> None:
        notify_error(self, error)

    async def show_dialog[T](self, dialog: Screen[T]) -> T:
        """Push `dialog` and return its result. Call this from a worker (see `run_as_worker`)."""
        return await self.app.push_screen_wait(dialog)

    def push_route(self, route: Route) -> None:
        self.app.push_screen(self.shell.create_screen(route))

    async def push_route_wait(self, route: Route) -> None:
        """Open the screen for `route` and wait until it is dismissed. Call it from a worker."""
        await self.show_dialog(self.shell.create_screen(route))

    def action_back(self) -> None:
        self.dismiss()

    def action_keys(self) -> None:
        self.push_route(KeysRoute(self))
