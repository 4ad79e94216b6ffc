"""Actions of review by exception: risk findings, uncertain values and the draft's concepts."""

from functools import partial

from engine.core.session import Measure, Medication, ReviewStatus, RiskMention, RiskStatus, RiskTopic
from engine.review import annotation_edits, fact_edits
from engine.review.items import ReviewItem
from engine.review.state import InapplicableActionError
from localization import _
from tui.screens.review.actions import StatusMessage, wrap_review_action
from tui.screens.review.fact_dialog import FactDialog
from tui.screens.review.view import ReviewView
from tui.shell.base_screen import run_as_worker
from tui.workflows.risk import prompt_status, prompt_topic


class ItemActions(ReviewView):
    @wrap_review_action
    def action_toggle_full_review(self) -> None:
        self.playback.stop()
        self.set_review_mode(is_full_review=not self.is_full_review)

    def action_scroll_card(self, row_count: int) -> None:
        self.item_card.scroll_relative(y=row_count, animate=False)

    @wrap_review_action
    def action_accept_suggestion(self) -> None:
        annotation_edits.accept_suggestion(self.review, self._require_item())
        self._select_next_item()

    @wrap_review_action
    def action_correct_fact(self) -> None:
        self.playback.stop()
        mentions, item = fact_edits.find_fact_mentions(self.review), self.item_queue.current
        fact = mentions[0].annotation
        assert isinstance(fact, Medication | Measure)
        correct = (
            fact_edits.correct_medication if isinstance(fact, Medication) else fact_edits.correct_measure
        )
        is_current_item = not self.is_full_review and item is not None and item.mentions == mentions
        self.app.push_screen(
            FactDialog(fact, partial(correct, self.review, mentions)),
            lambda name: self._report_correction(name, select_next=is_current_item),
        )

    @wrap_review_action
    def _report_correction(self, name: str | None, *, select_next: bool) -> StatusMessage:
        if name and select_next:
            self._select_next_item()
        return name and self.inspector.render_hint_line(
            _("Recorded as {name}.", name=name), ("undo", _("undo"))
        )

    @run_as_worker
    async def action_add_risk_finding(self) -> None:
        self.playback.stop()
        if (topic := await prompt_topic(self)) and (status := await prompt_status(self)):
            self._add_risk_finding(topic, status)

    def decide_item(self, review: ReviewStatus) -> None:
        annotation_edits.review_item(self.review, self._require_item(), review)
        self._select_next_item()

    @run_as_worker
    async def choose_risk_topic(self) -> None:
        if (mention := self._get_risk_mention()) and (topic := await prompt_topic(self, mention.topic)):
            annotation_edits.set_risk_topic(self.review, self._require_unchanged_finding(mention), topic)
            self.redraw_view()

    @run_as_worker
    async def choose_risk_status(self) -> None:
        if (mention := self._get_risk_mention()) and (status := await prompt_status(self, mention.status)):
            annotation_edits.set_risk_status(self.review, self._require_unchanged_finding(mention), status)
            self.redraw_view()

    @wrap_review_action
    def _add_risk_finding(self, topic: RiskTopic, status: RiskStatus) -> None:
        finding_id = annotation_edits.add_risk_finding(self.review, topic, status)
        if not self.is_full_review:
            self.item_queue.select_key(("risk", finding_id))

    def _select_next_item(self) -> None:
        self.playback.stop()
        self.item_queue.select_next_open()

    def _require_item(self) -> ReviewItem:
        if item := self.item_queue.current:
            return item
        raise InapplicableActionError(_("There is nothing to decide here."))

    def _require_unchanged_finding(self, mention: RiskMention) -> ReviewItem:
        """Background re-analysis can replace an open finding while a dialog is shown."""
        if self._get_risk_mention() != mention:
            raise InapplicableActionError(
                _("This finding was analysed again meanwhile. Read it, and try again.")
            )
        return self._require_item()

    def _get_risk_mention(self) -> RiskMention | None:
        item = self.item_queue.current
        return item.annotation if item and isinstance(item.annotation, RiskMention) else None
