"""The saved versions of a note, with a preview of the selected one."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content

from engine.core.diffs import diff_text
from engine.notes import NoteVersion
from localization import N_, _, format_datetime
from tui.shell.base_screen import BaseScreen
from tui.widgets.editors import NoteEditor
from tui.widgets.table import Cells, Column, Table


class NoteVersionsScreen(BaseScreen):
    """Dismisses with the version to restore, or None. `versions` is newest first and not empty."""

    TITLE = N_("Versions")
    AUTO_FOCUS = "#versions"
    DEFAULT_CSS = "NoteVersionsScreen { #versions { height: 9; } #preview { height: 1fr; } }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter",
            "restore_version",
            N_("Restore"),
            id="versions.restore",
            tooltip=N_("Bring this version back"),
            priority=True,
        ),
    ]

    def __init__(self, versions: Sequence[NoteVersion], sub_title: str) -> None:
        super().__init__()
        self.versions, self.sub_title = versions, sub_title
        columns = [
            Column(_("Saved"), 19),
            Column(_("By"), max_width=24),
            Column(_("Characters"), 15),
            Column("", 14),
        ]
        self.table = Table(columns, self._format_row, id="versions")
        self.preview = NoteEditor()
        self.preview.read_only = True

    def compose_body(self) -> ComposeResult:
        yield self.table
        with Vertical(self.preview, classes="panel", id="preview") as panel:
            panel.border_title, panel.border_subtitle = _("Preview"), _("tab to scroll")

    def on_mount(self) -> None:
        self.table.set_items(range(len(self.versions)))

    def _get_previous_text(self, index: int) -> str:
        return self.versions[index + 1].text if index + 1 < len(self.versions) else ""

    def _format_row(self, index: int) -> Cells:
        version = self.versions[index]
        hunk = diff_text(self._get_previous_text(index), version.text)
        size_change = f"+{len(hunk.replacement)} -{hunk.end - hunk.start}"
        status = (
            Content.styled(_("edit conflict"), "$warning")
            if version.conflict
            else ""
            if index
            else _("current")
        )
        return format_datetime(version.time.astimezone(), seconds=True), version.user, size_change, status

    def on_table_moved(self) -> None:
        """Scroll the preview to the first difference from the previous version."""
        text = self.versions[self.table.cursor].text
        offset = diff_text(self._get_previous_text(self.table.cursor), text).start
        self.preview.load_text(text)
        self.preview.move_cursor((text.count("\n", 0, offset), 0), center=True)

    def action_restore_version(self) -> None:
        if self.is_active:
            self.dismiss(self.versions[self.table.cursor])
