"""Layout of the review screen: the transcript, the cursor status lines and, if wide enough, a side panel."""

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content

from engine.core.formatting import LABEL_NAMES, ROLE_NAMES
from engine.notes.draft import list_draft_sources
from engine.review.item_queue import ItemQueue
from engine.review.navigation import ReviewFilter
from engine.review.state import ReviewState
from localization import N_, _, ngettext
from tui.core.messages import format_message
from tui.screens.preferred_template import load_preferred_template
from tui.screens.review.background import BackgroundAnalysis
from tui.screens.review.playback import PlaybackController
from tui.screens.review.transcript_screen import TranscriptScreen
from tui.shell.routes import ReviewRoute
from tui.widgets.inspector import PANEL_WIDTH, Inspector
from tui.widgets.item_card import ItemCard
from tui.widgets.lines import BottomBorder, LineView
from tui.widgets.tags import TAG_REVIEW_NAMES
from tui.widgets.transcript import Transcript


class ReviewView(TranscriptScreen):
    TITLE = N_("Review")
    ROUTE = ReviewRoute
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (116, "-wide")]  # noqa: RUF012
    DEFAULT_CSS = f"""
    ReviewView {{
        #panel {{ width: {PANEL_WIDTH + 4}; height: 1fr; display: none; }}
        #status-lines {{ height: 2; padding: 0 1; }}
        &.-wide #panel {{ display: block; }}
        &.-wide #status-lines {{ height: 1; }}
        &.-wide.-items #panel {{ display: none; }}
        &.-wide.-items #status-lines {{ height: 2; }}
    }}
    """

    def __init__(self, session_id: str, index: int | None = None) -> None:
        """Open at utterance `index`, or at the first open item or entity if `index` is None."""
        super().__init__(session_id)
        self._initial_position = None if index is None else (index, 0)

    def load_data(self) -> None:
        super().load_data()
        self.review = ReviewState(self.vault, self.session_id, signals=self.settings.signals)
        self.cursor = self.review.cursor
        session = self.review.edit_history.session
        sources = list_draft_sources(session, load_preferred_template(self), signals=self.cursor.signals)
        self.item_queue = ItemQueue(self.review, sources)
        self.item_card = ItemCard(self.item_queue, session.language, self.review.format_speaker_name)
        # A session from 0.1.0 has entities only, until it is analyzed again.
        self.set_review_mode(is_full_review=not (sources or self.item_queue.items))
        if self._initial_position:
            self.cursor.move_to(*self._initial_position)
        self.transcript = Transcript(self.review)
        self.transcript_footer = BottomBorder()
        self.status_lines, self.side_panel = (
            LineView(id="status-lines"),
            LineView(id="panel", classes="panel"),
        )
        self.side_panel.border_title = _("Tags")
        self.inspector = Inspector(self.review, self, self.settings.keys)
        self.background_analysis = BackgroundAnalysis(self)
        self.playback = PlaybackController(self)

    @property
    def is_full_review(self) -> bool:
        return self.cursor.show_entities

    def set_review_mode(self, *, is_full_review: bool) -> None:
        """Switch between entity review and review by exception, and select the next open entity or item."""
        self.cursor.show_entities, self.item_card.display = is_full_review, not is_full_review
        self.set_class(not is_full_review, "-items")
        if is_full_review:
            self.cursor.move_to(self.cursor.selection.index, self.cursor.selection.start)
            if not (self.cursor.entity and self.cursor.entity.review == "open"):
                self.cursor.move_to_next_entity()
        else:
            self.cursor.set_filter(ReviewFilter())
            self.cursor.set_order(sort_by_confidence=False)
            self.item_queue.select_key(next((item.key for item in self.item_queue.open_items), None))
        self.refresh_bindings()

    def compose_content(self) -> ComposeResult:
        with Horizontal():
            with Vertical():
                yield self.item_card
                yield self.transcript
                yield self.transcript_footer
            yield self.side_panel
        yield self.status_lines

    def on_mount(self) -> None:
        if self.is_loaded:
            self.watch(self.app, "theme", lambda: self.redraw_view(scroll_to_cursor=False), init=False)
            for warning in self.review.edit_history.session.warnings[:2] if self.review.utterances else ():
                self.notify(warning, severity="warning")

    def refresh_view(self) -> None:
        self.inspector = Inspector(self.review, self, self.settings.keys)  # the keymap may have changed
        self.review.edit_history.reload_if_changed()
        self.background_analysis.start_reanalysis()
        self.redraw_view(scroll_to_cursor=False)

    def on_transcript_moved(self) -> None:
        self.status_message, self.playback.is_cursor_tracking = Content(), False
        self._update_panels()

    def go_to_passage(self, index: int, offset: int) -> None:
        self._initial_position = index, offset
        if self.is_loaded:
            self.cursor.move_to(index, offset)
            self.status_message = Content()
            self.redraw_view()

    def redraw_view(self, *, scroll_to_cursor: bool = True) -> None:
        self.transcript.redraw(scroll_to_cursor=scroll_to_cursor)
        self._update_panels()

    def _update_panels(self) -> None:
        inspector, active_filter = self.inspector, self.cursor.filter
        if not self.review.utterances:
            self.transcript.empty_messages = self._get_empty_message()
            self.status_lines.set_lines(self.status_message)
            return
        filter_names = [
            active_filter.label and _(LABEL_NAMES[active_filter.label]),
            active_filter.role and _(ROLE_NAMES[active_filter.role]),
            active_filter.review and _(TAG_REVIEW_NAMES[active_filter.review]).capitalize(),
        ]
        title = (
            _("Only: {filters}", filters=", ".join(filter(None, filter_names)))
            if any(filter_names)
            else _("Transcript")
        )
        title += f" · {_('least certain first')}" * self.cursor.sort_by_confidence
        if self.transcript.border_title != title:
            self.transcript.border_title = title
        self.transcript_footer.text = " · ".join(
            filter(None, [self.playback.status_text, self._format_progress()])
        )
        if not self.is_full_review:
            self.item_card.redraw(inspector)
            self.status_lines.set_lines(
                self.item_card.render_hints(inspector),
                self.status_message
                or self._format_suggestion_hint()
                or inspector.render_hint_line(
                    inspector.render_key_hint("note", _("open the note")),
                    ("full", _("full review of all tags")),
                ),
            )
            return
        self.status_lines.set_lines(
            self.status_message or self._format_suggestion_hint() or inspector.render_cursor_summary(),
            inspector.render_legend(),
        )
        self.side_panel.set_lines(*inspector.render_panel())

    def _format_progress(self) -> str:
        if not self.is_full_review:
            return ngettext(
                "{count:,} decision left", "{count:,} decisions left", len(self.item_queue.open_items)
            )
        mode_hint = _("{key} short review", key=self.inspector.key_labels["full"])
        return f"{mode_hint} · {self.inspector.format_progress()}"

    def _format_suggestion_hint(self) -> Content:
        if not (suggestions := self.background_analysis.suggestions):
            return Content()
        summary = ngettext(
            "{count:,} more turn may be another speaker’s too.",
            "{count:,} more turns may be another speaker’s too.",
            len(suggestions),
        )
        return self.inspector.render_hint_line(
            Content.styled(summary, "$warning"), ("refit", _("shows them"))
        )

    def _get_empty_message(self) -> list[str]:
        if self.session_info.state != "ready":
            return [_("This session has not been analysed yet."), _("Go back to see its progress.")]
        advice = _("Check that it is the right recording, or go back and erase the session.")
        warnings = list(map(format_message, self.review.edit_history.session.warnings))
        return [*(warnings or [_("This session holds no speech.")]), advice]
