"""Selection of files or a directory, from a list or by a typed, pasted or dropped path."""

import asyncio
import os
from datetime import datetime
from pathlib import Path
from typing import ClassVar, Literal

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input

from engine.core.errors import UserError
from engine.core.paths import DirectoryEntry, list_directory, list_drives, parse_paths
from engine.core.sanitization import collapse_whitespace, sanitize_text
from localization import N_, _
from tui.core.formatting import format_file_size, format_local_time
from tui.shell.base_screen import BaseScreen, run_as_worker
from tui.widgets.table import Cells, Column, Table

PickerMode = Literal["files", "file", "directory"]


class FilePicker(BaseScreen):
    """Dismisses with a list of paths, or None. In mode "files" the list may include directories."""

    AUTO_FOCUS = "Table"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter", "open", N_("Open"), id="picker.open", tooltip=N_("Open the folder, or choose the files")
        ),
        Binding(
            "space",
            "toggle_mark",
            N_("Select"),
            id="picker.mark",
            tooltip=N_("Select several files or folders"),
        ),
        Binding(
            "f",
            "select_directory",
            N_("Use this folder"),
            id="picker.folder",
            tooltip=N_("Choose the folder that is open"),
        ),
        Binding(
            "backspace,left", "open_parent", N_("Up"), id="picker.up", tooltip=N_("Go to the folder above")
        ),
        Binding(
            "slash",
            "focus_path",
            N_("Path"),
            id="picker.type",
            tooltip=N_("Type or paste a path"),
            priority=True,
        ),
    ]
    last_directories: ClassVar[dict[PickerMode, Path]] = {}  # not saved: a path may name a client

    def __init__(self, title: str, mode: PickerMode, purpose: str = "") -> None:
        super().__init__()
        self.title, self.sub_title, self.mode = title, purpose, mode
        self.directory = Path.home()
        self.marked_paths: list[Path] = []
        columns = [
            Column(_("Name"), max_width=70),
            Column(_("Size"), 8, align_right=True),
            Column(_("Changed"), 16),
        ]
        self.table = Table(columns, self._format_row)

    def compose_body(self) -> ComposeResult:
        yield Input(placeholder=_("Pick below, drop files on this window, or press / to type a path"))
        yield self.table

    def on_mount(self) -> None:
        if self.mode == "directory":
            self.table.border_subtitle = Content(
                _("open a folder, then press {key}", key=self.get_key_label("picker.folder"))
            )
        last_directory = self.last_directories.get(self.mode)
        self.open_directory(last_directory if last_directory and last_directory.is_dir() else self.directory)

    def _format_row(self, entry: DirectoryEntry) -> Cells:
        if entry.path == self.directory.parent:
            return Content.styled(_("↑ Folder above"), "$muted"), "", ""
        mark = ("✓ ", "bold $success") if entry.path in self.marked_paths else "  "
        if not entry.path.name:
            return Content.assemble(mark, (_("Drive {root}", root=str(entry.path)), "$secondary")), "", ""
        name = collapse_whitespace(sanitize_text(entry.path.name))
        modified = Content.styled(format_local_time(datetime.fromtimestamp(entry.modified)), "$muted")
        if entry.is_directory:
            return Content.assemble(mark, (name + os.sep, "$secondary")), "", modified
        return Content.assemble(mark, name), Content.styled(format_file_size(entry.size), "$muted"), modified

    @run_as_worker
    async def open_directory(self, directory: Path) -> None:
        directory = directory.resolve()
        entries = await asyncio.to_thread(list_directory, directory)
        is_root = directory.parent == directory
        parents = [root for root in list_drives() if root != directory] if is_root else [directory.parent]
        parent_entries = [DirectoryEntry(path, True, 0, 0) for path in parents]
        entries = parent_entries + [
            entry for entry in entries if entry.is_directory or self.mode != "directory"
        ]
        cursor_index = next(
            (index for index, child in enumerate(entries) if index and child.path == self.directory),
            len(parent_entries),
        )
        self.directory = self.last_directories[self.mode] = directory
        self.table.border_title = Content(collapse_whitespace(sanitize_text(str(directory))))
        self.table.set_items(entries, cursor=cursor_index)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"toggle_mark": self.mode == "files", "select_directory": self.mode != "file"}.get(
            action, True
        )

    def action_open(self) -> None:
        entry = self.table.selected_item
        if entry and entry.is_directory and entry.path not in self.marked_paths:
            self.open_directory(entry.path)
        elif entry:
            self.dismiss(self.marked_paths or [entry.path])

    def on_table_opened(self) -> None:
        self.action_open()

    def action_toggle_mark(self) -> None:
        entry = self.table.selected_item
        if entry and entry.path != self.directory.parent:
            self.marked_paths.remove(
                entry.path
            ) if entry.path in self.marked_paths else self.marked_paths.append(entry.path)
            self.table.border_subtitle = (
                _("{count} selected · enter opens them", count=len(self.marked_paths))
                if self.marked_paths
                else ""
            )
            if any(
                not next_entry.is_directory for next_entry in self.table.items[self.table.cursor + 1 :][:1]
            ):
                self.table.action_move(1)
            self.table.refresh()

    def action_select_directory(self) -> None:
        self.dismiss([self.directory])

    def action_open_parent(self) -> None:
        self.open_directory(self.directory.parent)

    def action_focus_path(self) -> None:
        self.set_focus(self.query_one(Input))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._submit_paths(event.value)

    def on_paste(self, event: events.Paste) -> None:
        self._submit_paths(event.text)

    def _submit_paths(self, text: str) -> None:
        try:
            paths = parse_paths(text, self.directory)
        except UserError as error:
            return self.show_error(error)
        if not paths:
            self.table.focus()
        elif len(paths) == 1 and paths[0].is_dir():
            self.query_one(Input).clear()
            self.table.focus()
            self.open_directory(paths[0])
        elif self.mode == "files" or (self.mode == "file" and len(paths) == 1):
            self.dismiss(paths)
        else:
            self.show_error(
                UserError("Enter one file here.")
                if self.mode == "file"
                else UserError("Enter one folder here.")
            )
