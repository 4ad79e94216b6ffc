"""Actions on the statements and sections of a structured note."""

from engine.notes import NoteEdits
from engine.notes.entries import SUMMARY_SECTION_ID
from engine.notes.localization import get_note_strings
from engine.notes.store import NoteSource
from engine.notes.template import ASSESSMENT_SECTION_ID
from engine.services.access import record_view
from localization import _
from tui.dialogs.common import ConfirmDialog
from tui.screens.note.goal_reference import prompt_goal_reference
from tui.screens.note.layout import OutlineRow
from tui.screens.note.passages import list_time_ranges
from tui.screens.note.view import NoteView
from tui.shell.base_screen import run_as_worker
from tui.shell.routes import ReviewRoute

DRAFT_ACTIONS = (
    "edit_row",
    "write_in_section",
    "toggle_removal",
    "undo_edit",
    "add_goal_reference",
    "add_homework",
)


class OutlineActions(NoteView):
    def load_data(self) -> None:
        super().load_data()
        self._undo_stack: list[NoteSource] = []

    def is_outline_action_allowed(self, action: str) -> bool:
        if action == "finish_editing":
            return bool(self.outline.editing_row and self.outline.editing_row.statement)
        if not self.is_outline_active:
            return False
        if action in DRAFT_ACTIONS:
            return not self.note.finalised
        if action in ("toggle_passages", "open_review"):
            return bool(self.buffer.composer.session.utterances)
        return action != "toggle_playback" or self.session_info.has_audio

    def action_move_cursor(self, step: int) -> None:
        self.player.stop()
        self.outline.move_cursor(step)

    def action_move_section(self, step: int) -> None:
        self.player.stop()
        self.outline.move_section(step)

    def action_toggle_passages(self) -> None:
        self.are_passages_shown = not self.are_passages_shown
        try:
            if self.are_passages_shown:
                record_view(self.vault, self.session_id)
        except Exception as error:  # the turns stay readable if the disk is full
            self.show_error(error)
        self.redraw_view()

    def action_scroll_passages(self, line_count: int) -> None:
        self.passage_panel.scroll_relative(y=line_count, animate=False)

    def action_toggle_playback(self) -> None:
        try:
            if self.player.is_playing:
                self.player.stop()
            elif passages := self.get_selected_passages():
                self.player.play_ranges(list_time_ranges(self.buffer.composer.session.utterances, passages))
        except Exception as error:
            self.show_error(error)

    def action_open_review(self) -> None:
        if passages := self.get_selected_passages():
            self.open_passage(self.session_id, passages[0].utterance, passages[0].start)
        else:
            self.navigate_to(ReviewRoute(self.session_id))

    def action_edit_row(self) -> None:
        self._start_editing(self.outline.selected_row)

    def action_write_in_section(self) -> None:
        self._start_editing(OutlineRow(self.outline.selected_row.section))

    @property
    def note_language(self) -> str | None:
        return (self.note.edits and self.note.edits.template.language) or self.session_info.language

    @run_as_worker
    async def action_add_goal_reference(self) -> None:
        if reference := await prompt_goal_reference(self, self.session_info.client_id, self.note_language):
            self.append_line(reference, ASSESSMENT_SECTION_ID, SUMMARY_SECTION_ID)

    def action_add_homework(self) -> None:
        self.append_line(get_note_strings(self.note_language).homework_prefix, "plan")

    def append_line(self, line: str, *section_ids: str) -> None:
        """Append `line` to the first of `section_ids` in the note, or else the selected section. Edit it."""
        if not (edits := self.note.edits):
            return
        sections = {section.id: section for section in self.note.list_sections()}
        section_id = next(filter(sections.__contains__, section_ids), self.outline.selected_row.section.id)
        section = sections[section_id]
        self.replace_source(edits.replace_section_text(section, f"{section.text.rstrip()}\n{line}".lstrip()))
        if not self.note.finalised:
            self.outline.select_section(section_id)
            self.action_write_in_section()

    def _start_editing(self, row: OutlineRow) -> None:
        self._undo_stack.append(self.note.source)
        self.outline.start_editing(row)
        self.update_status()
        self.refresh_bindings()

    def action_finish_editing(self) -> None:
        if self.outline.editing_row:
            self.save_changes()
            self.outline.stop_editing()
            self.redraw_view()

    @run_as_worker
    async def _confirm_risk_removal(self, edits: NoteEdits) -> None:
        message = _(
            "It stays in the review and in reports. If it is wrong, dismiss it in the review instead."
        )
        dialog = ConfirmDialog(
            _("Leave this risk finding out of the note?"),
            message,
            confirm_label=_("Leave it out"),
            danger=True,
        )
        if await self.show_dialog(dialog):
            self.replace_source(edits)

    def action_toggle_removal(self) -> None:
        row, edits = self.outline.selected_row, self.note.edits
        assert edits
        if (statement := row.statement) is None:
            self.replace_source(edits.replace_section_text(row.section, ""))
        elif not statement.text:
            self.replace_source(edits.replace_statement_text(statement, statement.draft_text))
        elif statement.kind == "risk":
            self._confirm_risk_removal(edits.replace_statement_text(statement, ""))
        else:
            self.replace_source(edits.replace_statement_text(statement, ""))

    def replace_source(self, source: NoteSource) -> None:
        """Save the current note as a version, then replace it. A finalized note is not replaced."""
        if self.save_changes() and not self.note.finalised:
            self._undo_stack.append(self.note.source)
            self._apply_source(source)

    def action_undo_edit(self) -> None:
        while self._undo_stack:
            if (source := self._undo_stack.pop()) != self.note.source:
                self._apply_source(source)
                return
        self.notify(_("There is nothing to undo. Earlier changes are under Versions."))

    def _apply_source(self, source: NoteSource) -> None:
        self.buffer.set_source(source)
        self.redraw_view()
        self.save_changes()
        self.update_status()
