"""The note screen's actions on the whole note: template, versions, signing and export."""

from typing import ClassVar

from msgspec.structs import replace
from textual.binding import BindingType

from engine import notes
from engine.notes.localization import get_note_strings
from engine.notes.template import ASSESSMENT_SECTION_ID, describe_template
from engine.notes.written_findings import format_finding_prefix
from localization import _, translate_deferred
from tui.dialogs.common import ConfirmDialog, SelectDialog
from tui.screens.note.addendum import AddendumDialog
from tui.screens.note.bindings import NOTE_BINDINGS
from tui.screens.note.outline_actions import OutlineActions
from tui.screens.note.versions import NoteVersionsScreen
from tui.shell.base_screen import run_as_worker
from tui.shell.routes import ExportRoute, ReviewRoute
from tui.workflows.risk import prompt_status, prompt_topic


class NoteScreen(OutlineActions):
    BINDINGS: ClassVar[list[BindingType]] = NOTE_BINDINGS

    def is_action_allowed(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action:
            case "toggle_private_note" | "show_versions":
                return True
            case _ if self.is_private_shown:
                return False
            case "copy_note" | "export_note":
                return True
            case "finalize_note" | "choose_template":
                return not self.note.finalised
            case "add_risk_finding":
                return bool(self.note.finalised) or self.is_outline_active
            case "add_addendum":
                return bool(self.note.finalised)
        return self.is_outline_action_allowed(action)

    def action_back(self) -> None:
        if self.is_loaded and self.outline.editing_row and not self.is_private_shown:
            self.action_finish_editing()
        else:
            self._leave_screen()

    @run_as_worker
    async def _leave_screen(self) -> None:
        confirmation = ConfirmDialog(
            _("Not saved"),
            _("Leave, and lose what you last typed?"),
            confirm_label=_("Leave"),
            cancel_label=_("Stay"),
            danger=True,
        )
        if self.is_loaded and not self.save_changes() and not await self.show_dialog(confirmation):
            return
        self.dismiss()

    def action_toggle_private_note(self) -> None:
        self.read_editors()
        self.player.stop()
        self.is_private_shown = not self.is_private_shown
        self.redraw_view()

    @run_as_worker
    async def action_choose_template(self) -> None:
        self.action_finish_editing()
        edits = self.note.edits
        message = (
            _("What you wrote, edited or removed is kept.")
            if edits
            else _("A new draft replaces this text, which stays under Versions.")
        )
        options = [(translate_deferred(describe_template(name)), name) for name in notes.list_templates()]
        current = edits.template.name if edits else self.settings.note_template
        if name := await self.show_dialog(SelectDialog(_("Template"), options, message, current=current)):
            template = notes.load_template(name)
            self.replace_source(replace(edits, template=template) if edits else notes.NoteEdits(template))
            self.shell.update_settings(note_template=name)
            self.request_prose()

    @run_as_worker
    async def action_show_versions(self) -> None:
        self.action_finish_editing()
        self.save_changes()
        buffer = self.private_buffer if self.is_private_shown else self.buffer
        if not (versions := buffer.list_versions()):
            self.notify(_("No version has been saved yet."))
        elif version := await self.show_dialog(NoteVersionsScreen(versions, self.sub_title or "")):
            if buffer.note.finalised:
                self.action_add_addendum(version.text)
            elif self.save_changes():
                buffer.set_source(version.edits or version.text)
                self.redraw_view()
                self.save_buffer(buffer)
                self.update_status()

    @run_as_worker
    async def action_finalize_note(self) -> None:
        self.action_finish_editing()
        if not self.save_changes() or self.note.finalised:
            return
        if self.unread_finding_count:
            message = _("Confirm or dismiss each risk finding, then finalise the note.")
            if await self.show_dialog(
                ConfirmDialog(_("A risk finding is unread"), message, confirm_label=_("Open the review"))
            ):
                self.navigate_to(ReviewRoute(self.session_id))
            return
        displayed_text, is_incomplete = self.note.text, notes.lacks_assessment(self.note.list_sections())
        message = _(
            "It is signed as {user} and can no longer be edited. Later changes are addenda.",
            user=self.vault.user,
        )
        is_confirmed = await self.show_dialog(
            ConfirmDialog(
                _("Finalise the note?"),
                f"{_('The assessment is still empty.')}\n\n{message}" if is_incomplete else message,
                confirm_label=_("Finalise"),
                cancel_label=_("Write it") if is_incomplete else _("Cancel"),
                default_to_cancel=is_incomplete,
            )
        )
        if is_confirmed:
            self._finalize_text(displayed_text)
        elif is_confirmed is False and is_incomplete and self.is_outline_active:
            self.outline.select_section(ASSESSMENT_SECTION_ID)
            self.action_write_in_section()

    def _finalize_text(self, displayed_text: str) -> None:
        try:
            self.buffer.finalize_note(displayed_text)
        finally:
            self.redraw_view()
        self._scroll_to_signature()

    @run_as_worker
    async def action_add_risk_finding(self) -> None:
        if (topic := await prompt_topic(self)) and (status := await prompt_status(self)):
            line = f"{format_finding_prefix(topic, status, get_note_strings(self.note_language))} "
            if self.note.finalised:
                self.action_add_addendum(line)
            else:
                self.append_line(line, self.note.list_sections()[0].id)  # every template begins with risk

    def action_add_addendum(self, initial_text: str = "") -> None:
        dialog = AddendumDialog(self.buffer.add_addendum, initial_text)
        self.app.push_screen(dialog, lambda is_added: self._scroll_to_signature() if is_added else None)

    def _scroll_to_signature(self) -> None:
        if self.note.content:
            self.outline.move_cursor_to(len(self.outline.rows))

    def action_export_note(self) -> None:
        if self.save_changes():
            self.push_route(ExportRoute([self.session_id], purpose="note"))

    @run_as_worker
    async def action_copy_note(self) -> None:
        message = _("Other programs can read the clipboard, and some keep its history. The copy is logged.")
        if await self.show_dialog(ConfirmDialog(_("Copy the note?"), message, confirm_label=_("Copy"))):
            self.read_editors()
            await self.shell.copy_with_audit(self.note.full_text, self.session_id)
