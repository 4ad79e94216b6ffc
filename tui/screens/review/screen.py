"""Actions of the review screen. Each edit is saved immediately."""

import asyncio
from collections.abc import Callable
from typing import ClassVar

from textual.binding import BindingType
from textual.content import Content

from engine.core.formatting import LABEL_NAMES, ROLE_NAMES
from engine.core.session import ROLES, EntityLabel, ReviewStatus, Role
from engine.review import speakers
from engine.review.navigation import ReviewFilter, find_uncertain_spans
from engine.review.state import InapplicableActionError
from engine.review.utterance_versions import list_earlier_versions
from localization import _, ngettext
from tui.dialogs.common import SelectDialog
from tui.screens.review import dialogs
from tui.screens.review.actions import StatusMessage, wrap_review_action
from tui.screens.review.bindings import EDIT_DESCRIPTIONS, REVIEW_BINDINGS
from tui.screens.review.speaker_actions import SpeakerActions
from tui.shell.base_screen import run_as_worker
from tui.shell.routes import CodingRoute, ExportRoute, HistoryRoute, InsightRoute, NoteRoute

FULL_REVIEW_ACTIONS = {
    "decide_matching_entities",
    "set_label",
    "toggle_past",
    "resize_span",
    "toggle_order",
    "choose_filter",
}
ITEM_ACTIONS = {"accept_suggestion", "scroll_card"}
EMPTY_TRANSCRIPT_ACTIONS = {"undo", "open_note", "open_history", "open_export"}


class ReviewScreen(SpeakerActions):
    BINDINGS: ClassVar[list[BindingType]] = REVIEW_BINDINGS

    def is_action_allowed(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "set_label" and parameters[0] not in self.cursor.labels:
            return False
        if action in (ITEM_ACTIONS if self.is_full_review else FULL_REVIEW_ACTIONS):
            return False
        if action == "add_risk_finding" and not self.cursor.signals:
            return False
        return bool(self.review.utterances) or action in EMPTY_TRANSCRIPT_ACTIONS

    def _advance_cursor(self, direction: int = 1) -> StatusMessage:
        if self.cursor.move_to_next_entity(direction):
            return None
        if self.review.count_entities("open"):
            return self.inspector.render_hint_line(
                _("Nothing more to review in this filter."), ("filter", _("change it"))
            )
        completion_message = Content.styled(_("✓ No tag is open."), "$success")
        key_hints = (
            [("doubt", _("next uncertain spot"))]
            if any(map(find_uncertain_spans, self.review.utterances))
            else []
        )
        return self.inspector.render_hint_line(
            completion_message, *key_hints, ("note", _("write the note")), ("insight", _("insight"))
        )

    @wrap_review_action
    def action_go_to_open_entity(self, direction: int) -> StatusMessage:
        if self.is_full_review:
            return self._advance_cursor(direction)
        self.playback.stop()
        self.item_queue.select_adjacent(direction)
        return None

    @wrap_review_action
    def action_go_to_low_confidence(self) -> StatusMessage:
        return None if self.cursor.move_to_next_uncertain() else _("No speaker or word is uncertain.")

    @wrap_review_action
    def action_toggle_order(self) -> None:
        self.cursor.set_order(sort_by_confidence=not self.cursor.sort_by_confidence)

    def action_choose_filter(self) -> None:
        self.app.push_screen(dialogs.FilterDialog(self.cursor.filter, self.cursor.labels), self._apply_filter)

    @wrap_review_action
    def _apply_filter(self, requested_filter: ReviewFilter | None) -> None:
        if requested_filter and not self.cursor.set_filter(requested_filter):
            raise InapplicableActionError(_("Nothing in this session matches that filter."))

    @wrap_review_action
    def action_decide_entity(self, review: ReviewStatus) -> StatusMessage:
        if not self.is_full_review:
            self.decide_item(review)
            return None
        self.review.review_entity(review)
        return self._advance_cursor()

    @wrap_review_action
    def action_decide_matching_entities(self, review: ReviewStatus) -> StatusMessage:
        count = self.review.review_matching_entities(review)
        summary = (
            ngettext("{count:,} tag accepted.", "{count:,} tags accepted.", count)
            if review == "accepted"
            else ngettext("{count:,} tag rejected.", "{count:,} tags rejected.", count)
        )
        return self._advance_cursor() or self.inspector.render_hint_line(summary, ("undo", _("undo")))

    @wrap_review_action
    def action_set_label(self, label: EntityLabel | None) -> None:
        if label:
            self.review.set_label(label)

    def action_choose_label(self) -> None:
        self.playback.stop()
        if not self.is_full_review:
            self.choose_risk_topic()
            return
        entity = self.cursor.entity
        label_options = [(_(LABEL_NAMES[label]), label) for label in self.cursor.labels]
        title = _("Change the type") if entity else _("Add a tag")
        self.app.push_screen(
            SelectDialog(title, label_options, current=entity.label if entity else None),
            self.action_set_label,
        )

    @wrap_review_action
    def action_cycle_status(self) -> None:
        if self.is_full_review:
            self.review.cycle_status()
        else:
            self.choose_risk_status()

    @wrap_review_action
    def action_toggle_past(self) -> None:
        self.review.toggle_past()

    @wrap_review_action
    def action_resize_span(self, start: int, end: int) -> None:
        self.review.resize_selection(start=start, end=end)

    @wrap_review_action
    def action_undo(self) -> StatusMessage:
        action = self._apply_history_step(self.review.undo)
        if not action:
            return _("There is nothing to undo.")
        return self.inspector.render_hint_line(
            _("Undone: {change}.", change=_(EDIT_DESCRIPTIONS[action])), ("redo", _("redo"))
        )

    @wrap_review_action
    def action_redo(self) -> StatusMessage:
        action = self._apply_history_step(self.review.redo)
        return (
            _("Redone: {change}.", change=_(EDIT_DESCRIPTIONS[action]))
            if action
            else _("There is nothing to redo.")
        )

    def _apply_history_step(self, undo_or_redo: Callable[[], str | None]) -> str | None:
        previous_items = self.item_queue.items
        action = undo_or_redo()
        if not self.is_full_review:
            self.item_queue.select_changed(previous_items)
        self._handle_edit()
        return action

    def _handle_edit(self) -> None:
        self.background_analysis.clear_suggestions()
        self.background_analysis.start_reanalysis()
        if len(self.review.utterances) < 2:
            self.refresh_bindings()

    def action_edit_text(self) -> None:
        from tui.screens.review.correction import CorrectionDialog

        self.playback.stop()
        dialog = CorrectionDialog(
            self.cursor.utterance, self.cursor.selection.span, self.review.prepare_correction()
        )
        self.app.push_screen(dialog, self._handle_correction)

    @wrap_review_action
    def _handle_correction(self, _is_saved: bool | None) -> None:
        self._handle_edit()

    @wrap_review_action
    def action_split_utterance(self) -> None:
        self.review.split_utterance()
        self._handle_edit()

    @wrap_review_action
    def action_join_utterances(self) -> None:
        self.review.join_utterances()
        self._handle_edit()

    def action_toggle_role(self) -> None:
        self._assign_speaker((speakers.OPPOSITE_ROLES.get(self.cursor.utterance.role, "patient"), None))

    def action_choose_speaker(self) -> None:
        self.playback.stop()
        known_speakers, utterance = speakers.list_speakers(self.review.utterances), self.cursor.utterance
        choices: list[tuple[str, tuple[Role, str | None]]] = [
            (_("{role} (speaker {speaker})", role=_(ROLE_NAMES[role]), speaker=speaker), (role, speaker))
            for role, speaker in known_speakers
        ]
        choices += [(_(ROLE_NAMES[role]), (role, None)) for role in ROLES if role not in dict(known_speakers)]
        if "patient" in dict(known_speakers) and (
            label := speakers.find_unused_label(self.review.utterances)
        ):
            choices.append((_("Another client"), ("patient", label)))
        current = next(
            (
                choice
                for _label, choice in choices
                if choice in ((utterance.role, utterance.speaker), (utterance.role, None))
            ),
            None,
        )
        self.app.push_screen(
            SelectDialog(_("Who spoke this turn?"), choices, current=current), self._assign_speaker
        )

    @wrap_review_action
    def _assign_speaker(self, choice: tuple[Role, str | None] | None) -> None:
        if choice:
            self.review.assign_speaker(*choice)
            self._handle_edit()
            self.background_analysis.start_speaker_refit()

    async def action_swap_roles(self) -> None:
        """Show a progress message first: swapping rewrites every utterance, which can be slow."""
        self.status_message = Content(_("Swapping…"))
        self.redraw_view()
        await self.wait_for_refresh()
        self._swap_roles()

    @wrap_review_action
    def _swap_roles(self) -> StatusMessage:
        self.review.swap_roles()
        self._handle_edit()
        return self.inspector.render_hint_line(
            _("Therapist and client are swapped throughout."), ("undo", _("undo"))
        )

    @wrap_review_action
    def action_show_speaker_suggestions(self) -> None:
        if not (suggestions := self.background_analysis.suggestions):
            raise InapplicableActionError(
                _("No other turn seems wrong. Correct a speaker, and similar voices are offered here.")
            )
        self.app.push_screen(
            dialogs.create_suggestions_dialog(suggestions, self.review.format_speaker_name),
            lambda confirmed: self._apply_suggestions(suggestions if confirmed else []),
        )

    @wrap_review_action
    def _apply_suggestions(self, suggestions: list[speakers.SpeakerSuggestion]) -> None:
        self.review.apply_suggestions(suggestions)
        self._handle_edit()

    @run_as_worker
    async def action_show_earlier_versions(self) -> None:
        utterances, index = tuple(self.review.utterances), self.cursor.selection.index
        history = self.vault.sessions.list_revisions(self.session_id)  # no thread: must match `utterances`
        if versions := await asyncio.to_thread(list_earlier_versions, utterances, index, history):
            await self.show_dialog(dialogs.create_versions_dialog(utterances[index], versions))
        else:
            self.status_message = Content(_("This turn has its original words and speaker."))
            self.redraw_view()

    @wrap_review_action
    def action_toggle_playback(self) -> None:
        self.playback.toggle_playback()

    @wrap_review_action
    def action_change_speed(self, step: int) -> None:
        self.playback.change_speed(step)

    def action_open_coding(self) -> None:
        self.navigate_to(CodingRoute(self.session_id))

    def action_open_insight(self) -> None:
        self.navigate_to(InsightRoute(self.session_id))

    def action_open_note(self) -> None:
        self.navigate_to(NoteRoute(self.session_id))

    def action_open_history(self) -> None:
        self.navigate_to(HistoryRoute(self.session_info.client_id))

    def action_open_export(self) -> None:
        self.push_route(ExportRoute([self.session_id]))
