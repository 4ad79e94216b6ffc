"""Preview of an export's pseudonyms per client, where the user can exempt terms and add missed ones."""

import re
import textwrap
from asyncio import Lock, to_thread
from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from engine.export import group_by_client
from engine.pseudonyms import ClientPseudonyms, Replacement, TermKind
from engine.services.exports import preview_pseudonyms
from localization import N_, _, ngettext
from tui.dialogs.common import InputDialog, SelectDialog
from tui.dialogs.progress import show_progress
from tui.shell.base_screen import BaseScreen, run_as_worker
from tui.widgets.table import Cells, Column, Table

KIND_OPTIONS: list[tuple[str, TermKind]] = [
    (N_("A person"), "person"),
    (N_("A place"), "place"),
    (N_("An organisation"), "organisation"),
    (N_("Something else"), "name"),
]
PSEUDONYM_PATTERN = re.compile(r"\[[A-Z][a-z]+( \d+)?\]")


class PseudonymScreen(BaseScreen):
    """Dismisses with True when the user confirms the pseudonyms."""

    TITLE = N_("Pseudonyms")
    DEFAULT_CSS = "PseudonymScreen #example { height: 4; } PseudonymScreen #text { display: none; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter",
            "confirm_pseudonyms",
            N_("Continue"),
            id="pseudonyms.confirm",
            tooltip=N_("Use these pseudonyms"),
        ),
        Binding(
            "a", "add_term", N_("Add"), id="pseudonyms.add", tooltip=N_("Replace a name that was missed")
        ),
        Binding(
            "space",
            "toggle_replacement",
            N_("Keep"),
            id="pseudonyms.keep",
            tooltip=N_("Keep these words, or replace them again"),
        ),
        Binding(
            "t",
            "toggle_text",
            N_("Text"),
            id="pseudonyms.text",
            tooltip=N_("Read the text as the recipient will"),
        ),
        Binding(
            "n",
            "switch_client(1)",
            N_("Next client"),
            id="pseudonyms.next",
            tooltip=N_("Show the next client's pseudonyms"),
        ),
        Binding(
            "b",
            "switch_client(-1)",
            N_("Previous"),
            id="pseudonyms.previous",
            tooltip=N_("Show the previous client's pseudonyms"),
        ),
    ]

    def __init__(self, session_ids: Sequence[str]) -> None:
        super().__init__()
        self.session_ids = session_ids
        self.client_sessions: list[tuple[str, list[str]]] = []
        self.client_index = 0
        self.pseudonyms: ClientPseudonyms | None = None
        self._update_lock = Lock()
        columns = [
            Column(_("Found"), max_width=50),
            Column(_("Becomes"), 18),
            Column(_("Times"), 6, align_right=True),
        ]
        self.table = Table(columns, self._format_row, id="replacements")
        self.text_table = Table[str](
            [Column()], self._format_text_row, title=_("As the recipient reads it"), id="text"
        )

    def compose_body(self) -> ComposeResult:
        yield self.table
        yield self.text_table
        yield Static(id="example", classes="panel")

    def on_mount(self) -> None:
        self.table.focus()
        self.call_after_refresh(self.action_switch_client, 0)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "switch_client":
            return len(self.client_sessions) > 1
        requires_pseudonyms = action in (
            "confirm_pseudonyms",
            "add_term",
            "toggle_replacement",
            "toggle_text",
        )
        return self.pseudonyms is not None or not requires_pseudonyms

    @run_as_worker
    async def action_switch_client(self, step: int) -> None:
        def load_pseudonyms(on_progress: Callable[[float], None]) -> tuple[str, ClientPseudonyms]:
            sessions_by_client = {} if self.client_sessions else group_by_client(self.vault, self.session_ids)
            self.client_sessions += [
                (client_id, [info.id for info in infos]) for client_id, infos in sessions_by_client.items()
            ]
            self.client_index = (self.client_index + step) % len(self.client_sessions)
            client_id, session_ids = self.client_sessions[self.client_index]
            pseudonyms = preview_pseudonyms(
                self.vault, client_id, session_ids, self.jobs.text_worker.find_names, on_progress
            )
            return self.vault.clients.get(client_id).name, pseudonyms

        async with (
            self._update_lock,
            show_progress(
                self, _("Looking for names"), _("The model reads each session once."), cancelable=True
            ) as progress_dialog,
        ):
            name, self.pseudonyms = await to_thread(load_pseudonyms, progress_dialog.set_progress)
        self.sub_title = _("{name} becomes {code}", name=name, code=self.pseudonyms.client_code)
        if (client_count := len(self.client_sessions)) > 1:
            self.sub_title += (
                f" ({_('{number} of {count}', number=self.client_index + 1, count=client_count)})"
            )
        self.refresh_bindings()
        await self._update_preview(cursor=0)

    async def _update_preview(
        self,
        apply_change: Callable[[ClientPseudonyms], None] = lambda _pseudonyms: None,
        cursor: int | None = None,
    ) -> None:
        async with self._update_lock:
            if pseudonyms := self.pseudonyms:
                await to_thread(apply_change, pseudonyms)
                rows = await to_thread(pseudonyms.preview_replacements)
                rows += await to_thread(pseudonyms.preview_suspected_identifiers)
                self.table.set_items(
                    rows,
                    empty_message=_("No names were found.\nRead the text with t, and add with a."),
                    cursor=cursor,
                )
                replacement_count = sum(row.form_counts.total() for row in rows if not row.kept)
                self.table.border_subtitle = ngettext(
                    "{count:,} replacement · some names may be missed",
                    "{count:,} replacements · some names may be missed",
                    replacement_count,
                )
                if self.text_table.display:
                    self.text_table.set_items(
                        await to_thread(_wrap_pseudonymized_text, pseudonyms, self.size.width - 8),
                        cursor=cursor,
                    )

    def _format_row(self, row: Replacement) -> Cells:
        kept_label = _("kept: check it") if row.is_suspected else _("kept as it is")
        pseudonym = Content.styled(kept_label, "$warning") if row.kept else Content(row.pseudonym)
        return row.spellings, pseudonym, str(row.form_counts.total())

    def _format_text_row(self, line: str) -> Cells:
        return [Content(line).highlight_regex(PSEUDONYM_PATTERN, style="bold $accent")]

    def on_table_moved(self) -> None:
        example, row = self.query_one("#example", Static), self.table.selected_item
        example.display = row is not None and self.table.display
        if row:
            before, term, after = (re.sub(r"\s", " ", part) for part in row.example)
            example.update(Content.assemble(before, (term, "bold underline $accent"), after))

    @run_as_worker
    async def action_toggle_replacement(self) -> None:
        if self.table.display and (row := self.table.selected_item):
            if row.is_suspected:
                await self._update_preview(lambda pseudonyms: pseudonyms.add_term(row.term.text, "number"))
            else:
                await self._update_preview(lambda pseudonyms: pseudonyms.set_kept(row.term, not row.kept))

    @run_as_worker
    async def action_add_term(self) -> None:
        term = await self.show_dialog(
            InputDialog(
                _("Replace as well"), _("A name or phrase. Inflected and similar forms are found too.")
            )
        )
        options = [(_(label), kind) for label, kind in KIND_OPTIONS]
        if term and (kind := await self.show_dialog(SelectDialog(_("What is it?"), options))):
            await self._update_preview(lambda pseudonyms: pseudonyms.add_term(term, kind))

    @run_as_worker
    async def action_toggle_text(self) -> None:
        self.table.display, self.text_table.display = self.text_table.display, self.table.display
        (self.table if self.table.display else self.text_table).focus()
        await self._update_preview()

    def action_confirm_pseudonyms(self) -> None:
        if self.is_active and not self._update_lock.locked():
            self.dismiss(True)


def _wrap_pseudonymized_text(pseudonyms: ClientPseudonyms, width: int) -> list[str]:
    texts = map(pseudonyms.pseudonymize_text, pseudonyms.iter_texts())
    return [line for text in texts for line in textwrap.wrap(text, max(width, 20), subsequent_indent="  ")]
