"""Layout of the coding screen: the transcript, a status line, and the keys of the codes that apply."""

from itertools import groupby

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from engine.coding.state import CodingState
from engine.core.session import FINAL_RATER
from engine.review.state import ReviewState
from engine.services.codes import load_codebook
from localization import N_, _
from tui.core.keymap import get_active_actions
from tui.screens.coding.transcript import CodingTranscript, format_codes, format_rater
from tui.screens.review.playback import PlaybackController
from tui.screens.review.transcript_screen import TranscriptScreen
from tui.shell.routes import CodingRoute
from tui.widgets.lines import BottomBorder, LineView
from tui.widgets.wrapping import sanitize_inline

UNKNOWN_RATER = -1  # sees no codes, until the dialog is answered


class CodingView(TranscriptScreen):
    TITLE = N_("Coding")
    ROUTE = CodingRoute
    DEFAULT_CSS = """
    CodingView {
        #status-line { height: 1; padding: 0 1; }
        #legend { height: auto; min-height: 2; max-height: 30%; padding: 0 1; }
    }
    """

    def load_data(self) -> None:
        super().load_data()
        self.review = ReviewState(self.vault, self.session_id, signals=False)
        codebook = load_codebook(self.vault)
        self.coding = CodingState(self.review, codebook, UNKNOWN_RATER if codebook.schemes else FINAL_RATER)
        self.cursor = self.review.cursor
        self.transcript, self.transcript_footer = CodingTranscript(self.coding), BottomBorder()
        self.status_line, self.legend = LineView(id="status-line"), Static(id="legend")
        self.playback = PlaybackController(self)

    def compose_content(self) -> ComposeResult:
        yield from (self.transcript, self.transcript_footer, self.status_line, self.legend)

    def refresh_view(self) -> None:
        self.redraw_view()

    def on_transcript_moved(self) -> None:
        self.status_message, self.playback.is_cursor_tracking = Content(), False
        self.redraw_view()

    def list_bound_keys(self) -> set[str]:
        return {key for action in get_active_actions(self) for key in action.keys}

    def redraw_view(self, *, scroll_to_cursor: bool = True) -> None:
        if self.coding.rater == UNKNOWN_RATER or not self.review.utterances:
            return
        self.transcript.border_title = format_rater(self.coding.rater)
        self.transcript_footer.text = " · ".join(
            filter(None, [self.playback.status_text, self._format_progress()])
        )
        self.status_line.set_lines(self.status_message or self._render_candidates())
        self.legend.update(self._render_legend())
        self.transcript.redraw(scroll_to_cursor=scroll_to_cursor)

    def _format_progress(self) -> str:
        if not self.coding.codebook.schemes:
            return ""
        if self.coding.is_final:
            decisions = self.coding.list_pending()
            proposal_count = sum(decision.is_proposal for decision in decisions)
            return _(
                "disagreements: {disagreements} · proposals: {proposals}",
                disagreements=len(decisions) - proposal_count,
                proposals=proposal_count,
            )
        ratings = [self.coding.list_visible_ratings(utterance) for utterance in self.review.utterances]
        finished_count = sum(any(rating.finished for rating in group) for group in ratings)
        return _(
            "turns rated: {rated} · finished: {finished}",
            rated=sum(map(bool, ratings)),
            finished=finished_count,
        )

    def _render_candidates(self) -> Content:
        hints = [
            Content.assemble(
                (self.get_key_label(action_id), "bold $accent"),
                " ",
                format_codes(self.cursor.utterance, rating)[:30],
            )
            for action_id, rating in zip(
                ("coding.accept", "coding.accept_second"), self.coding.list_candidates(), strict=False
            )
        ]
        if not (decision := self.coding.get_current_decision()):
            return Content()
        return Content("   ").join(
            [Content.styled(f"{sanitize_inline(decision.scheme)}:", "$warning"), *hints]
        )

    def _render_legend(self) -> Content:
        """A code whose letter is bound to an action is applied with the capital letter."""
        if not self.coding.codebook.schemes:
            return Content.styled(_("For your own codes, run: therapy-tui codes load FILE"), "$muted")
        bound_keys, lines = self.list_bound_keys(), []
        for scheme, pairs in groupby(self.coding.list_codes(), key=lambda pair: pair[0]):
            hints = [
                Content.assemble(
                    (code.key.upper() if code.key in bound_keys else code.key, "bold $accent"),
                    f"\u00a0{code.name}",
                )
                for _scheme, code in pairs
            ]
            title = (
                _("{name} (selected words):", name=scheme.name)
                if scheme.unit == "span"
                else f"{scheme.name}:"
            )
            lines.append(Content("  ").join([Content.styled(title, "$muted"), *hints]))
        return Content("\n").join(lines)
