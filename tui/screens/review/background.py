"""Background workers of the review screen: reanalysis of edited utterances and speaker refitting."""

from __future__ import annotations

import asyncio

from engine.core.errors import describe_error
from engine.review import speakers
from engine.review.edit_history import StaleSessionError
from engine.vault.kinds import DocumentKind
from localization import _
from tui.core.messages import format_message
from tui.screens.review.base import BaseReviewScreen


class BackgroundAnalysis:
    def __init__(self, screen: BaseReviewScreen) -> None:
        self.screen, self.review, self.shell = screen, screen.review, screen.shell
        self.suggestions: list[speakers.SpeakerSuggestion] = []
        self._worker_group = f"analyze-{screen.session_id}"
        self._is_analyzing = False
        # Cancel the worker of an earlier screen for this session; this instance resumes its pending work.
        self.shell.workers.cancel_group(self.shell, self._worker_group)

    def start_reanalysis(self) -> None:
        """Start reanalysis if any is pending. The app owns the worker, so it outlives the screen."""
        if not self._is_analyzing and self.review.edit_history.build_analysis_batch():
            self._is_analyzing = True
            self.shell.run_worker(self._reanalyze_pending(), group=self._worker_group)

    def start_speaker_refit(self) -> None:
        self.screen.run_worker(self._refit_speakers(), group="refit", exclusive=True)

    def clear_suggestions(self) -> None:
        self.screen.workers.cancel_group(self.screen, "refit")
        self.suggestions = []

    async def _reanalyze_pending(self) -> None:
        edit_history, cursor = self.review.edit_history, self.review.cursor
        try:
            while pending := edit_history.build_analysis_batch():
                options = self.shell.settings.build_analysis_options()
                analyzed = await asyncio.to_thread(self.shell.jobs.text_worker.analyze_text, pending, options)
                was_on_entity = cursor.entity is not None
                edit_history.apply_analysis(pending, analyzed)
                if was_on_entity:
                    cursor.move_to(cursor.selection.index, cursor.selection.start)
                self._redraw_screen()
        except StaleSessionError:
            self._redraw_screen()
        except Exception as error:
            advice = _("Your changes are saved, and will be analysed at the next edit or visit.")
            self.shell.notify(
                f"{format_message(describe_error(error))} {advice}", severity="error", timeout=12
            )
        finally:
            self._is_analyzing = False

    async def _refit_speakers(self) -> None:
        vault, utterances = self.screen.vault, tuple(self.review.utterances)

        def compute_suggestions() -> list[speakers.SpeakerSuggestion]:
            features = vault.documents.get(self.screen.session_id, DocumentKind.VOICES)
            return speakers.compute_suggestions(features, utterances) if features else []

        try:
            self.suggestions = await asyncio.to_thread(compute_suggestions)
        except Exception as error:
            self.screen.show_error(error)
        self._redraw_screen()

    def _redraw_screen(self) -> None:
        if self.screen.is_attached:
            self.screen.redraw_view(scroll_to_cursor=False)
