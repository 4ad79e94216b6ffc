"""Actions of the coding screen. Each edit is saved immediately."""

import asyncio
from itertools import combinations
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.content import Content

from engine.coding.agreement import compute_agreement
from engine.core.given_labels import LABEL_FIELD_BY_ROLE, LABEL_VALUES
from engine.core.passages import find_sentence_span
from engine.core.session import FINAL_RATER, MAX_RATER, Session
from engine.review.navigation import TextSelection
from engine.review.state import InapplicableActionError
from localization import _
from tui.core.agreement import format_agreement
from tui.dialogs.common import MessageDialog, SelectDialog
from tui.screens.coding.bindings import CODING_BINDINGS
from tui.screens.coding.transcript import BUILT_IN_LABEL_NAMES, format_rater
from tui.screens.coding.view import UNKNOWN_RATER, CodingView
from tui.shell.base_screen import run_as_worker

FINAL_ACTIONS = {"accept_candidate", "show_agreement", "correct_label"}
CODEBOOK_ACTIONS = {"choose_code", "accept_candidate", "remove_code", "show_agreement"}


class CodingScreen(CodingView):
    BINDINGS: ClassVar[list[BindingType]] = CODING_BINDINGS

    def is_action_allowed(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ({"finish"} if self.coding.is_final else FINAL_ACTIONS):
            return False
        if action in CODEBOOK_ACTIONS and not self.coding.codebook.schemes:
            return False
        return bool(self.review.utterances) and self.coding.rater != UNKNOWN_RATER

    def on_mount(self) -> None:
        if self.is_loaded and self.review.utterances and self.coding.rater == UNKNOWN_RATER:
            self._choose_rater()

    @run_as_worker
    async def _choose_rater(self) -> None:
        used_raters = {rating.rater for utterance in self.review.utterances for rating in utterance.ratings}
        options = [
            (
                _("Rater {rater} (has begun)", rater=rater) if rater in used_raters else format_rater(rater),
                rater,
            )
            for rater in range(1, min(max(used_raters | {1}) + 1, MAX_RATER) + 1)
        ]
        options.append((_("Final codes: disagreements, proposals and behaviour"), FINAL_RATER))
        message = _("A rater sees only their own codes. Keep your number in every session.")
        rater = await self.show_dialog(SelectDialog(_("Who is coding?"), options, message))
        if rater is None:
            self.dismiss()
            return
        with self.report_and_redraw():
            self.coding.rater = rater
            self.coding.move_to_start()
            self.refresh_bindings()

    def on_key(self, event: events.Key) -> None:
        if not self.check_action("choose_code", ()) or event.key in self.list_bound_keys():
            return
        for scheme, code in self.coding.list_codes():
            if code.key and code.key == (event.character or "").lower():
                event.stop()
                with self.report_and_redraw():
                    self.coding.apply_code(scheme, code)
                return

    @run_as_worker
    async def action_choose_code(self) -> None:
        options = [
            (Content.assemble(f"{scheme.name}: {code.name}  ", (code.definition, "$muted")), (scheme, code))
            for scheme, code in self.coding.list_codes()
        ]
        choice = await self.show_dialog(SelectDialog(_("Apply a code"), options)) if options else None
        with self.report_and_redraw():
            if not options:
                raise InapplicableActionError(_("The codebook has no code for this speaker."))
            if choice:
                self.coding.apply_code(*choice)

    def action_go_to_next(self, step: int) -> None:
        with self.report_and_redraw():
            if not self.coding.move_to_next(step):
                self.status_message = Content(_("There is nothing further to code."))

    def action_accept_candidate(self, position: int) -> None:
        with self.report_and_redraw():
            self.coding.accept_candidate(position)

    def action_remove_code(self) -> None:
        with self.report_and_redraw():
            self.coding.remove_code()

    def action_resize(self, start: int, end: int) -> None:
        with self.report_and_redraw():
            self.review.resize_selection(start=start, end=end)

    def action_select_sentence(self) -> None:
        with self.report_and_redraw():
            selection, language = self.cursor.selection, self.review.edit_history.session.language
            span = find_sentence_span(self.cursor.utterance.text, selection.span, language)
            self.cursor.selection = TextSelection(selection.index, *span)

    def action_undo(self) -> None:
        with self.report_and_redraw():
            if not self.review.undo():
                raise InapplicableActionError(_("There is nothing to undo."))

    def action_redo(self) -> None:
        with self.report_and_redraw():
            if not self.review.redo():
                raise InapplicableActionError(_("There is nothing to redo."))

    def action_toggle_playback(self) -> None:
        with self.report_and_redraw():
            self.playback.toggle_playback()

    @run_as_worker
    async def action_finish(self) -> None:
        options = [(_("The whole session"), True), (_("From my first to my last coded turn"), False)]
        message = _("In this part, a turn without a code counts as “no code” when raters are compared.")
        whole_session = await self.show_dialog(SelectDialog(_("What have you finished?"), options, message))
        if whole_session is not None:
            with self.report_and_redraw():
                self.coding.finish(whole_session=whole_session)

    @run_as_worker
    async def action_correct_label(self) -> None:
        utterance, value = self.cursor.utterance, None
        if name := LABEL_FIELD_BY_ROLE.get(utterance.role):
            options = [(_(BUILT_IN_LABEL_NAMES[option]), option) for option in LABEL_VALUES[name]]
            dialog = SelectDialog(_("What is this turn?"), options, current=getattr(utterance, name))
            value = await self.show_dialog(dialog)
        with self.report_and_redraw():
            if not name:
                raise InapplicableActionError(
                    _("Only the therapist’s and the client’s turns have this label.")
                )
            if value:
                self.coding.correct_label(name, value)

    @run_as_worker
    async def action_show_agreement(self) -> None:
        self.status_line.set_lines(_("Comparing…"))  # the libraries take a second to import
        session, sections = Session(utterances=tuple(self.review.utterances)), []
        raters = {rating.rater for utterance in session.utterances for rating in utterance.ratings}
        for first, second in combinations(sorted(raters - {FINAL_RATER}), 2):
            results = await asyncio.to_thread(
                compute_agreement, [session], self.coding.codebook, (first, second)
            )
            heading = _("Raters {first} and {second}", first=first, second=second)
            sections += [f"{heading}\n{format_agreement(results)}"] if results else []
        message = "\n\n".join(sections) or _("Two raters must finish their coding of this session first.")
        await self.show_dialog(MessageDialog(_("Agreement in this session"), Content(message)))
