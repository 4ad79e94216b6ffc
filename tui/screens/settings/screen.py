"""The settings screen, including vault maintenance tasks. Each change is saved immediately."""

from asyncio import to_thread
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from engine.core.sanitization import collapse_whitespace
from engine.finetuning import has_finetuned_weights
from engine.maintenance.backup import get_last_backup_time
from engine.model_management import downloads
from localization import LOCALES, N_, _, translate_deferred
from tui.core.formatting import LANGUAGE_NAMES, format_file_size
from tui.dialogs.common import SelectDialog
from tui.screens.settings.key_rotation import ChangePassphraseScreen, ReplaceRecoveryKeyScreen
from tui.screens.setup import SIGNALS_DESCRIPTION
from tui.shell.base_screen import BaseScreen, run_as_worker
from tui.shell.routes import HomeRoute, SettingsRoute
from tui.widgets.table import Cells, Column, Table
from tui.workflows import maintenance, preferences


@dataclass(frozen=True)
class SettingsItem:
    """A row that edits the `Settings` field `name` if it has `choices`, and otherwise starts a task."""

    name: str
    label: str
    help: str
    choices: Mapping[Any, str] = field(default_factory=dict)


SETTINGS_ITEMS = (
    SettingsItem(
        "theme", N_("Theme"), N_("The colours of every page."), {"dark": N_("Dark"), "light": N_("Light")}
    ),
    SettingsItem(
        "interface_language",
        N_("Interface language"),
        N_("The language of screens, messages and reports. Notes follow the language of their session."),
        {None: N_("As the system"), **{code: locale.name for code, locale in LOCALES.items()}},
    ),
    SettingsItem(
        "idle_lock_minutes",
        N_("Lock when idle"),
        N_("Hides the screen until the passphrase is typed. Recording and analysis continue."),
        {
            2: N_("After 2 minutes"),
            5: N_("After 5 minutes"),
            10: N_("After 10 minutes"),
            30: N_("After 30 minutes"),
            0: N_("Never"),
        },
    ),
    SettingsItem(
        "microphone", N_("Microphone"), N_("Which device records. You can also switch during a recording.")
    ),
    SettingsItem(
        "language",
        N_("Session language"),
        N_("The language spoken in new sessions. Automatic detects it in each one."),
        LANGUAGE_NAMES,
    ),
    SettingsItem(
        "signals",
        N_("Risk findings and signals"),
        N_("{signals_description} Earlier sessions keep theirs until analysed again."),
        {True: N_("On"), False: N_("Off")},
    ),
    SettingsItem(
        "prose",
        N_("Prose drafts"),
        N_(
            "A language model on this computer turns the draft's quotations into sentences, in some minutes. "
            "It is a download of 6.2 GB, and needs 8 GB of memory."
        ),
        {None: N_("If the model is installed"), True: N_("On"), False: N_("Off")},
    ),
    SettingsItem(
        "asr",
        N_("Speech model"),
        N_("Larger models make fewer mistakes and take longer. Automatic picks by language and device."),
        {
            None: N_("Automatic"),
            **{
                name: f"{name} ({format_file_size(size_mb * 1e6)})"
                for name, size_mb in downloads.list_speech_models()
            },
        },
    ),
    SettingsItem(
        "device",
        N_("Device"),
        N_("What runs the models. Automatic takes an NVIDIA graphics card if there is one."),
        {"auto": N_("Automatic"), "cpu": N_("Processor"), "cuda": N_("Graphics card")},
    ),
    SettingsItem(
        "models",
        N_("Models"),
        N_("Missing models are offered at the next start, before the network is switched off."),
    ),
    SettingsItem(
        "learning",
        N_("Learn from my review"),
        N_("Improve the suggested tags from your decisions. What is learnt stays in the vault."),
    ),
    SettingsItem(
        "passphrase",
        N_("Passphrase"),
        N_("Set a new passphrase. The old one stops working, except for older backups."),
    ),
    SettingsItem(
        "recovery",
        N_("Recovery key"),
        N_("Replace a lost or leaked recovery key. The passphrase stays the same."),
    ),
    SettingsItem(
        "backup", N_("Backup"), N_("Write the whole vault to one encrypted file, best on another drive.")
    ),
    SettingsItem(
        "verify",
        N_("Verify the vault"),
        N_("Check every file and record against the audit log, and repair damage."),
    ),
    SettingsItem(
        "doctor",
        N_("Check this computer"),
        N_("Network protection, models, microphone and disk. The result names no client."),
    ),
)


class SettingsScreen(BaseScreen):
    TITLE = N_("Settings")
    DEFAULT_CSS = """
    SettingsScreen Table { height: 1fr; max-height: 18; }
    SettingsScreen #help { height: 6; max-width: 100; padding: 0 2; color: $muted; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter",
            "change_setting",
            N_("Choose"),
            id="settings.change",
            tooltip=N_("Change the setting, or start the task"),
        )
    ]

    def __init__(self) -> None:
        super().__init__()
        self.table = Table([Column(width=27), Column()], self._format_row)
        self._status_by_name: dict[str, str] = {}

    def compose_body(self) -> ComposeResult:
        yield self.table
        yield Static(id="help")

    def on_mount(self) -> None:
        self.table.set_items(SETTINGS_ITEMS)
        self._load_statuses()

    @run_as_worker
    async def _load_statuses(self) -> None:
        last_backup_time = await to_thread(get_last_backup_time, self.vault)
        missing_models = await to_thread(downloads.list_missing, self.settings)
        missing_models += downloads.list_missing_optional()
        self._status_by_name = {
            "microphone": self.settings.microphone or _("The system's microphone"),
            "models": _("{count} missing", count=len(missing_models))
            if missing_models
            else _("All installed"),
            "learning": _("Has learnt")
            if await to_thread(has_finetuned_weights, self.vault)
            else _("Start…"),
            "passphrase": _("Change…"),
            "recovery": _("Replace…"),
            "backup": _("Last on {date}", date=last_backup_time.astimezone().date())
            if last_backup_time
            else _("None yet"),
            "verify": _("Start…"),
            "doctor": _("Start…"),
        }
        self.table.refresh()

    def _format_row(self, item: SettingsItem) -> Cells:
        if not item.choices:
            return _(item.label), Content.styled(self._status_by_name.get(item.name, ""), "$secondary")
        value = getattr(self.settings, item.name)
        return _(item.label), Content.styled(
            translate_deferred(item.choices.get(value, str(value))), "$secondary"
        )

    def on_table_moved(self) -> None:
        self.query_one("#help", Static).update(
            _(
                SETTINGS_ITEMS[self.table.cursor].help,
                signals_description=collapse_whitespace(_(SIGNALS_DESCRIPTION)),
            )
        )

    def on_table_opened(self) -> None:
        self.action_change_setting()

    @run_as_worker
    async def action_change_setting(self) -> None:
        item = SETTINGS_ITEMS[self.table.cursor]
        if item.choices:
            await self._choose_value(item)
        elif item.name == "passphrase":
            needs_recovery_key = await to_thread(self.vault.needs_recovery_key_to_rotate)
            await self.show_dialog(ChangePassphraseScreen(needs_recovery_key=needs_recovery_key))
        elif item.name == "recovery":
            await self.show_dialog(ReplaceRecoveryKeyScreen())
        else:
            workflows: dict[str, Callable[[BaseScreen], Awaitable[object]]] = {
                "microphone": preferences.select_microphone,
                "models": partial(preferences.schedule_download, include_optional=True),
                "learning": preferences.manage_finetuning,
                "backup": maintenance.run_backup,
                "verify": maintenance.run_verification,
                "doctor": maintenance.show_diagnostics,
            }
            await workflows[item.name](self)
        self._load_statuses()

    async def _choose_value(self, item: SettingsItem) -> None:
        # Each value is wrapped, because None is a valid one.
        options = [(translate_deferred(label), (value,)) for value, label in item.choices.items()]
        if selection := await self.show_dialog(
            SelectDialog(_(item.label), options, current=(getattr(self.settings, item.name),))
        ):
            self.shell.update_settings(**{item.name: selection[0]})
            if item.name in ("asr", "device", "prose"):
                await preferences.schedule_download(self)
                await self.shell.update_device_status()
            elif item.name == "interface_language":
                self.app.call_later(self.shell.reopen_screens, HomeRoute(), SettingsRoute())
