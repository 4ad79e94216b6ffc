"""Layout and autosave of the note screen. A structured note has an outline; a plain one has an editor."""

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.timer import Timer

from audit.actions import AuditAction
from engine import notes
from engine.jobs import ProseUpdate
from engine.notes.anchors import Passage
from engine.notes.buffer import NoteBuffer, TextBuffer
from localization import N_, _, translate_deferred
from tui.screens.detail import SessionDetailScreen
from tui.screens.note.outline import NoteOutline
from tui.screens.note.passages import PassagePanel, PassagePlayer
from tui.screens.preferred_template import load_preferred_template
from tui.shell.routes import NoteRoute
from tui.widgets.editors import NoteEditor, ProseEditor
from tui.widgets.wrapping import sanitize_inline

AUTOSAVE_DELAY_SECONDS = 2.0  # measured from the first unsaved change
CONFLICT_NOTICE_SECONDS = 30
PRIVATE_HINT = N_(
    "Your own thoughts. They are kept apart from the note, and left out of exports unless you ask."
)


class NoteView(SessionDetailScreen):
    TITLE = N_("Note")
    AUDIT_ACTION = AuditAction.NOTE_VIEW
    ROUTE = NoteRoute
    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    NoteView {
        Vertical.panel { height: 1fr; }
        #note-box.panel { padding: 0; }
        #note-box.panel > NoteEditor { margin: 0 1; }
        #private-box { display: none; }
        #private-box.panel:focus-within { border: round $accent; border-title-color: $accent; }
    }
    """

    def __init__(self, session_id: str, show_private: bool = False) -> None:
        super().__init__(session_id)
        self.is_private_shown = show_private

    def load_data(self) -> None:
        super().load_data()
        template, signals = load_preferred_template(self), self.settings.signals
        self.buffer = NoteBuffer(self.vault, self.session_id, template, signals=signals)
        self.private_buffer = TextBuffer(self.vault, self.session_id)
        self.outline, self.passage_panel = NoteOutline(), PassagePanel()
        self.plain_editor = NoteEditor("" if self.note.content else self.note.full_text, id="note")
        self.private_editor = ProseEditor(
            self.private_buffer.note.text, placeholder=_(PRIVATE_HINT), id="private"
        )
        self.note_box = Vertical(self.outline, self.plain_editor, classes="panel", id="note-box")
        self.private_box = Vertical(self.private_editor, classes="panel", id="private-box")
        self.private_box.border_title = _("Private notes")
        self.player = PassagePlayer(self, self.update_status)
        self.are_passages_shown = False
        self._autosave_timer: Timer | None = None

    def compose_content(self) -> ComposeResult:
        yield from (self.note_box, self.private_box, self.passage_panel)

    @property
    def note(self) -> notes.Note:
        return self.buffer.note

    @property
    def is_outline_active(self) -> bool:
        """True if keys move the cursor, and False if they go to an editor."""
        return bool(self.note.content) and not (self.is_private_shown or self.outline.editing_row)

    @property
    def unread_finding_count(self) -> int:
        return self.session_info.open_risk_findings if self.settings.signals else 0

    def get_selected_passages(self) -> list[Passage]:
        statement = self.outline.selected_row.statement
        return self.buffer.composer.resolver.resolve_anchors(statement.passages) if statement else []

    def refresh_view(self) -> None:
        """Take in review decisions and prose. Call this when either changes while the screen is open."""
        self.read_editors()
        self.session_info = self.vault.sessions.get_info(self.session_id)
        self.buffer.reload_draft()
        self.redraw_view()

    def on_mount(self) -> None:
        self.shell.prose_updates.subscribe(self, self._handle_prose_update)

    def on_screen_resume(self) -> None:
        self.request_prose()

    def request_prose(self) -> None:
        if self.is_loaded and self.note.edits and not self.note.finalised:
            self.shell.jobs.request_prose(self.session_id)

    def _handle_prose_update(self, update: ProseUpdate) -> None:
        """An inactive screen is refreshed when it resumes."""
        if (update.session_id, update.state) == (self.session_id, "finished") and self.is_active:
            super().on_screen_resume()

    def redraw_view(self) -> None:
        """Show the buffers. Call `read_editors` before changing one, or unsaved typing is lost."""
        note = self.note
        if self.outline.editing_row and (note.finalised or not note.content):
            self.outline.stop_editing()
        self.note_box.display, self.private_box.display = not self.is_private_shown, self.is_private_shown
        self.outline.display, self.plain_editor.display = bool(note.content), not note.content
        self.passage_panel.display = (
            self.are_passages_shown and self.outline.display and self.note_box.display
        )
        self.plain_editor.read_only = bool(note.finalised)
        if note.content:
            self.outline.show_note(note, self._list_notices())
        elif self.plain_editor.text != note.full_text:
            self.plain_editor.load_text(note.full_text)
            self.plain_editor.move_cursor(self.plain_editor.document.end if note.finalised else (0, 0))
        if self.private_editor.text != self.private_buffer.note.text:
            self.private_editor.load_text(self.private_buffer.note.text)
        outline_focus = self.outline.editor if self.outline.editing_row else self.outline
        note_focus = outline_focus if note.content else self.plain_editor
        self.set_focus(self.private_editor if self.is_private_shown else note_focus, scroll_visible=False)
        self.title_action_ids = ["note.private" if note.finalised else "note.draft"]
        self._update_title_bar()
        self.update_status()
        self.refresh_bindings()

    def _list_notices(self) -> list[str]:
        if self.note.finalised or not self.note.edits:
            return []
        composer = self.buffer.composer
        draft = composer.get_draft(self.note.edits.template)
        notices = list(map(translate_deferred, notes.list_draft_notices(draft, composer.session)))
        if self.unread_finding_count:
            message = N_("▲ Unread risk findings: {count}. Press {key} to confirm or dismiss them.")
            notices.insert(
                0, _(message, count=self.unread_finding_count, key=self.get_key_label("note.review"))
            )
        return notices

    def update_status(self) -> None:
        note = self.note
        titles = [_("Note, finalised") if note.finalised else _("Note, a draft")]
        titles += [_(note.edits.template.title).partition(":")[0]] if note.edits else []
        self.note_box.border_title = Content(" · ".join(titles))
        statuses = [_("▶ playing")] if self.player.is_playing else []
        if self.outline.editing_row:
            statuses.append(_("{key} when done", key=self.get_key_label("page.back")))
        elif note.content and note.content.model:
            statuses.append(_("prose by {model}", model=sanitize_inline(note.content.model)))
        elif note.content and not note.finalised and any(s.statements for s in note.content.sections):
            statuses.append(_("quoted from the transcript"))
        if note.finalised:
            statuses.append(_("changes are addenda"))
        elif self.buffer.is_stored or self.buffer.is_modified:
            statuses.append(_("saving…") if self.buffer.is_modified else _("saved"))
        if self.is_outline_active and not note.finalised:
            names = {"note.risk": _("risk"), "note.homework": _("homework"), "note.goal": _("goal")}
            statuses += (f"{self.get_key_label(action_id)} {name}" for action_id, name in names.items())
        private_statuses = [
            _("not part of the note"),
            _("saving…") if self.private_buffer.is_modified else _("saved"),
        ]
        for box, buffer, parts in (
            (self.note_box, self.buffer, statuses),
            (self.private_box, self.private_buffer, private_statuses),
        ):
            parts += [_("edit conflict: see Versions")] * buffer.has_conflict
            box.border_subtitle = Content(" · ".join(parts))

    def on_note_outline_moved(self) -> None:
        self.refresh_bindings()
        if not self.passage_panel.display:
            return
        hints = [_("{key} play", key=self.get_key_label("note.play"))] * self.session_info.has_audio
        self.passage_panel.border_subtitle = Content(
            " · ".join([*hints, _("{key} open in the review", key=self.get_key_label("note.review"))])
        )
        if passages := self.get_selected_passages():
            self.passage_panel.show_passages(self.buffer.composer.session.utterances, passages)
        elif self.outline.selected_row.statement:
            self.passage_panel.show_message(_("The cited words are no longer in the transcript."))
        else:
            self.passage_panel.show_message(_("Your own text cites no turn."))

    def on_text_area_changed(self) -> None:
        if self._autosave_timer:
            return
        self.read_editors()
        if self.buffer.is_modified or self.private_buffer.is_modified:
            self._autosave_timer = self.set_timer(AUTOSAVE_DELAY_SECONDS, self._autosave)
            self.update_status()

    def _autosave(self) -> None:
        self._autosave_timer = None
        self.save_changes()
        self.update_status()

    def read_editors(self) -> None:
        """Copy the text of the editors to the buffers."""
        self.private_buffer.set_source(self.private_editor.text)
        edits, row, text = self.note.edits, self.outline.editing_row, self.outline.editor.text
        if self.note.finalised:
            return
        if edits is None:
            self.buffer.set_source(self.plain_editor.text)
        elif row and row.statement:
            self.buffer.set_source(edits.replace_statement_text(row.statement, text))
        elif row:
            self.buffer.set_source(edits.replace_section_text(row.section, text))

    def save_changes(self) -> bool:
        """Save the modified buffers. On failure, report the error and return False."""
        try:
            self.read_editors()
            for buffer in (self.private_buffer, self.buffer):
                if buffer.is_modified:
                    self.save_buffer(buffer)
        except Exception as error:
            self.show_error(error)
            return False
        return True

    def save_buffer(self, buffer: TextBuffer) -> None:
        if buffer.save_note():
            message = (
                _("This note was finalised in another window. What you typed here is kept under Versions.")
                if buffer.note.finalised
                else _("This note was also changed in another window. That text is kept under Versions.")
            )
            self.app.notify(message, severity="warning", timeout=CONFLICT_NOTICE_SECONDS)
        if buffer.note.finalised and self.outline.is_attached:
            self.redraw_view()

    def on_screen_suspend(self) -> None:
        if self.is_loaded:
            self.player.stop()
            self.save_changes()

    def on_unmount(self) -> None:
        self.on_screen_suspend()
