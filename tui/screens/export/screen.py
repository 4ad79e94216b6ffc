"""The export screen: selects the purpose, sessions, formats, encryption and output path of a bundle."""

from asyncio import to_thread
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os.path import expanduser
from pathlib import Path
from typing import Any, ClassVar

from platformdirs import user_documents_path
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static

from engine.export import FORMATS, PURPOSES, ExportOptions, generate_filename, group_by_client
from engine.export.encryption import check_output_path, parse_recipients
from engine.export.options import IDENTIFYING_FORMATS
from engine.export.selection import select_sessions
from engine.services.exports import export_linkage_table, export_sessions, require_neutral_name
from localization import N_, _, format_date, format_number, ngettext
from tui.dialogs.common import ConfirmDialog, InputDialog, MessageDialog, SelectDialog
from tui.dialogs.progress import run_with_progress, show_progress
from tui.screens.export.passphrase_dialog import PassphraseDialog
from tui.screens.export.pseudonyms import PseudonymScreen
from tui.shell.base_screen import BaseScreen, run_as_worker
from tui.widgets.table import Cells, Column, Table

OPTION_HELP: dict[str, str] = {
    N_("For"): N_(
        "Sets the other choices. Supervision and research are pseudonymised, "
        "and leave out clients who withdrew consent."
    ),
    N_("Sessions"): N_("These, all of the client's, or the whole vault."),
    N_("Names"): N_(
        "Pseudonyms replace names, places, dates and numbers; you check them first. A life story can still "
        "identify a person."
    ),
    N_("Notes"): N_("The note for the file, with its addenda."),
    N_("Private notes"): N_("Your own notes. They are left out unless you ask."),
    N_("Rejected tags"): N_("Tags that you rejected, marked as such."),
    N_("Removed text"): N_("Text that was removed or corrected in review. It may concern other people."),
    N_("Encryption"): N_(
        "A zip opens in 7-Zip or Keka with a generated passphrase. "
        "With the recipient's age key, no passphrase has to travel."
    ),
    N_("File"): N_("{output_path}\nA file's name is not encrypted, so keep it neutral."),
}


@dataclass(frozen=True)
class OptionRow:
    name: str
    value: str
    edit_value: Callable[[], Awaitable[None]]


class ExportScreen(BaseScreen):
    TITLE = N_("Export")
    DEFAULT_CSS = """
    ExportScreen #options { width: 1fr; }
    ExportScreen #formats { width: 32; }
    ExportScreen #help { height: 5; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "e", "write_bundle", N_("Export"), id="export.write", tooltip=N_("Write the encrypted bundle")
        ),
        Binding(
            "enter,space", "change_option", N_("Change"), id="export.change", tooltip=N_("Change this row")
        ),
        Binding(
            "tab,left,right",
            "app.focus_next",
            N_("Other list"),
            id="export.list",
            tooltip=N_("Choices or contents"),
        ),
        Binding(
            "p",
            "preview_pseudonyms",
            N_("Pseudonyms"),
            id="export.preview",
            tooltip=N_("Check and add to what is replaced"),
        ),
        Binding(
            "l",
            "write_linkage",
            N_("Linkage"),
            id="export.linkage",
            tooltip=N_("Write the table that joins codes to clients"),
        ),
    ]

    def __init__(self, session_ids: Sequence[str], purpose: str = "record") -> None:
        super().__init__()
        self.initial_session_ids = self.session_ids = list(session_ids)
        self.options = ExportOptions(purpose=purpose)
        documents_directory = user_documents_path()
        self.output_directory = documents_directory if documents_directory.is_dir() else Path.home()
        self.default_filename = generate_filename()
        self.custom_path: Path | None = None
        self.is_preview_confirmed = False
        name_width = max(len(_(name)) for name in OPTION_HELP)
        self.option_table = Table[OptionRow](
            [Column(width=name_width), Column()], self._format_option_row, title=_("Choices"), id="options"
        )
        self.format_table = Table[str](
            [Column()], self._format_content_row, title=_("Contents"), id="formats"
        )

    def compose_body(self) -> ComposeResult:
        yield Horizontal(self.option_table, self.format_table)
        yield Static(id="help", classes="panel", markup=False)

    def on_mount(self) -> None:
        self.option_table.focus()
        self._update_options()
        first_session = self.vault.sessions.get_info(self.initial_session_ids[0])
        client_name = self.vault.clients.get(first_session.client_id).name
        self._initial_sub_title = self.sub_title = (
            client_name
            if self.initial_session_ids[1:]
            else f"{client_name} · {format_date(first_session.date)}"
        )

    @property
    def output_path(self) -> Path:
        return self.custom_path or self.output_directory / (
            self.default_filename + ".age" * bool(self.options.recipients)
        )

    def _update_options(self, **changes: Any) -> None:
        options = replace(self.options, **changes)
        resolved, self.options = options.resolve_purpose(), options

        def create_toggle_row(name: str, field: str, is_included: bool) -> OptionRow:
            return OptionRow(
                name,
                _("Included") if is_included else _("Left out"),
                partial(self._apply_changes, **{field: not is_included}),
            )

        rows = [
            OptionRow(N_("For"), _(resolved.description), self._choose_purpose),
            OptionRow(
                N_("Sessions"),
                ngettext("{count:,} session", "{count:,} sessions", len(self.session_ids)),
                self._choose_sessions,
            ),
            OptionRow(
                N_("Names"),
                _("Pseudonymised") if resolved.pseudonymise else _("Real names"),
                self._toggle_pseudonymization,
            ),
            create_toggle_row(N_("Notes"), "notes", resolved.notes),
            create_toggle_row(N_("Private notes"), "private_notes", options.private_notes),
            create_toggle_row(N_("Rejected tags"), "rejected", resolved.rejected),
            create_toggle_row(N_("Removed text"), "removed_text", resolved.removed_text),
            OptionRow(
                N_("Encryption"),
                _("age public key") if options.recipients else _("Zip with a passphrase"),
                self._prompt_recipients,
            ),
            OptionRow(N_("File"), self.output_path.name, self._prompt_output_path),
        ]
        self.option_table.set_items(rows)
        self.format_table.set_items(list(FORMATS))

    def _format_option_row(self, option_row: OptionRow) -> Cells:
        return Content.styled(_(option_row.name), "$muted"), option_row.value

    def _format_content_row(self, name: str) -> Cells:
        resolved = self.options.resolve_purpose()
        row = Content(f"{'✓' if name in resolved.formats else '·'} {_(FORMATS[name].title)}")
        return [row.stylize("" if name in resolved.formats else "$muted")]

    def on_table_moved(self) -> None:
        name, option_row = self.format_table.selected_item, self.option_table.selected_item
        if name and option_row:
            self.query_one("#help", Static).update(
                _(FORMATS[name].help)
                if self.format_table.has_focus
                else _(OPTION_HELP[option_row.name], output_path=self.output_path)
            )

    def on_descendant_focus(self) -> None:
        self.on_table_moved()

    def on_table_opened(self) -> None:
        self.action_change_option()

    @run_as_worker
    async def action_change_option(self) -> None:
        if self.format_table.has_focus:
            formats = tuple({*self.options.resolve_purpose().formats} ^ {self.format_table.selected_item})
            self._update_options(
                formats=formats, removed_text=self.options.removed_text if "history" in formats else None
            )
        elif self.option_table.selected_item:
            await self.option_table.selected_item.edit_value()

    async def _apply_changes(self, **changes: Any) -> None:
        self._update_options(**changes)

    async def _choose_purpose(self) -> None:
        options = [(_(purpose.description), name) for name, purpose in PURPOSES.items()]
        if purpose := await self.show_dialog(
            SelectDialog(_("Export for"), options, current=self.options.purpose)
        ):
            self.options = ExportOptions(purpose=purpose, recipients=self.options.recipients)
            self.is_preview_confirmed = False  # the purpose determines which clients are included
            self._update_options()

    async def _choose_sessions(self) -> None:
        all_sessions = await to_thread(self.vault.sessions.all)
        sessions_by_client = await to_thread(group_by_client, self.vault, self.initial_session_ids)
        scopes = {
            _("As chosen"): self.initial_session_ids,
            _("All of this client"): [
                info.id for info in all_sessions if info.client_id in sessions_by_client
            ],
            _("The whole vault"): [info.id for info in all_sessions],
        }
        options = [(f"{name} ({format_number(len(ids))})", ids) for name, ids in scopes.items()]
        if ids := await self.show_dialog(SelectDialog(_("Sessions"), options, current=self.session_ids)):
            self.session_ids, self.is_preview_confirmed = ids, False
            self.sub_title = (
                self._initial_sub_title
                if ids == self.initial_session_ids
                else ngettext("{count:,} session", "{count:,} sessions", len(ids))
            )
            self._update_options()

    async def _toggle_pseudonymization(self) -> None:
        formats = tuple(name for name in self.options.formats or () if name not in IDENTIFYING_FORMATS)
        self._update_options(
            pseudonymise=not self.options.resolve_purpose().pseudonymise,
            formats=formats or None,
            removed_text=None,
        )

    async def _prompt_recipients(self) -> None:
        def split_recipients(text: str) -> tuple[str, ...]:
            return tuple(filter(None, map(str.strip, text.split(","))))

        message = _(
            "The recipient's public key, or several with commas. Leave it empty for a zip with a passphrase."
        )
        value = ", ".join(self.options.recipients)
        dialog = InputDialog(
            _("Encryption"),
            message,
            value=value,
            placeholder="age1…",
            validate=lambda text: parse_recipients(split_recipients(text)),
        )
        if (answer := await self.show_dialog(dialog)) is not None:
            self._update_options(recipients=split_recipients(answer))

    async def _prompt_output_path(self) -> None:
        def resolve_path(text: str) -> Path:
            entered_path = self.output_directory / expanduser(text.strip().strip("\"'"))  # noqa: PTH111
            return entered_path / self.output_path.name if entered_path.is_dir() else entered_path

        def validate_path(text: str) -> None:
            check_output_path(resolve_path(text), overwrite=True)
            require_neutral_name(self.vault, self.session_ids, resolve_path(text))

        if answer := await self.show_dialog(
            InputDialog(
                _("Save as"), _("A file or a folder."), value=str(self.output_path), validate=validate_path
            )
        ):
            self.output_directory = (selected_path := resolve_path(answer)).parent
            self.custom_path = None if selected_path.name.startswith(self.default_filename) else selected_path
            self._update_options()

    @run_as_worker
    async def action_preview_pseudonyms(self) -> None:
        selection = await to_thread(select_sessions, self.vault, self.session_ids, self.options)
        self.is_preview_confirmed = (
            bool(await self.show_dialog(PseudonymScreen(selection.session_ids))) or self.is_preview_confirmed
        )

    @run_as_worker
    async def action_write_bundle(self) -> None:
        session_ids, notice = await to_thread(select_sessions, self.vault, self.session_ids, self.options)
        if notice and not await self.show_dialog(
            ConfirmDialog(_("Consent withdrawn"), notice, confirm_label=_("Export the others"))
        ):
            return
        if self.options.resolve_purpose().pseudonymise and not self.is_preview_confirmed:
            self.is_preview_confirmed = bool(await self.show_dialog(PseudonymScreen(session_ids)))
            if not self.is_preview_confirmed:
                return
        output_path, exists = self.output_path, self.output_path.exists()
        if exists and not await self.show_dialog(
            ConfirmDialog(
                _("Replace the file?"),
                _("{output_path} exists.", output_path=output_path),
                confirm_label=_("Replace"),
                danger=True,
            )
        ):
            return
        async with show_progress(
            self, _("Exporting"), _("Writing the bundle and reading it back."), cancelable=True
        ) as progress_dialog:
            passphrase = await to_thread(
                export_sessions,
                self.vault,
                session_ids,
                output_path,
                replace(self.options, overwrite=exists),
                find_names=self.jobs.text_worker.find_names,
                on_progress=lambda completed, total: progress_dialog.set_progress(completed / total),
                on_notice=self.notify,
            )
        if passphrase:
            await self._show_passphrase(output_path, passphrase, session_ids)
        else:
            await self.show_dialog(
                MessageDialog(
                    _("Exported"),
                    _(
                        "{output_path}\n\nThe recipient opens it with `age -d` and their key.",
                        output_path=output_path,
                    ),
                )
            )
        self.dismiss()

    @run_as_worker
    async def action_write_linkage(self) -> None:
        """The bundle's recipients must not open the linkage table, so it always gets its own passphrase."""
        options = ExportOptions(purpose=self.options.purpose)
        selection = await to_thread(select_sessions, self.vault, self.session_ids, options)
        output_path = self.output_directory / generate_filename().replace("export", "linkage")
        question = _(
            "It joins the codes of pseudonymised exports to names, dates and source files, and has its own "
            "passphrase. Keep it apart from the bundle.\n\n{output_path}",
            output_path=output_path,
        )
        if not await self.show_dialog(
            ConfirmDialog(_("Write the linkage table?"), question, confirm_label=_("Export"))
        ):
            return
        write_table = partial(
            export_linkage_table, self.vault, self.session_ids, output_path, options, self.notify
        )
        if passphrase := await run_with_progress(self, _("Exporting"), write_table):
            await self._show_passphrase(output_path, passphrase, selection.session_ids)

    async def _show_passphrase(self, output_path: Path, passphrase: str, session_ids: Sequence[str]) -> None:
        copy_passphrase = partial(self.shell.copy_with_audit, passphrase, *session_ids)
        await self.show_dialog(PassphraseDialog(output_path, passphrase, copy_passphrase))
