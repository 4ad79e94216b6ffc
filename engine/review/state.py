"""Review edits at the cursor. An invalid edit raises UserError and changes nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from engine.core.errors import UserError
from engine.core.mentions import get_entity_span, normalize_mention
from engine.core.sanitization import collapse_whitespace, sanitize_line
from engine.core.session import STATUSES, Change, Entity, EntityLabel, ReviewStatus, Role, Splice, Utterance
from engine.core.speaker_names import format_speaker_name
from engine.core.words import resize_span, spans_overlap
from engine.review import speakers, text_edits
from engine.review.cursor import ReviewCursor
from engine.review.edit_history import EditHistory, build_splices
from engine.review.entity_edits import insert_entity
from engine.review.navigation import TextSelection

if TYPE_CHECKING:
    from engine.vault import Vault

MAX_UTTERANCE_CHARS = 100_000  # after a correction or a join


class InapplicableActionError(UserError):
    """The action does not apply to the current selection or session."""


class ReviewState:
    """Editing an entity also accepts it, because re-analysis replaces open entities."""

    def __init__(self, vault: Vault, session_id: str, *, signals: bool = True) -> None:
        self.edit_history = EditHistory(vault, session_id)
        self.utterances = self.edit_history.utterances
        self.cursor = ReviewCursor(self.utterances, signals=signals)
        self.cursor.move_to(0)
        self.edit_history.on_reload = self.cursor.refresh_indices

    def count_entities(self, review: ReviewStatus, label: EntityLabel | None = None) -> int:
        return sum(
            self.edit_history.entity_counts[name, review]
            for name in ([label] if label else self.cursor.labels)
        )

    def review_entity(self, review: ReviewStatus) -> None:
        self._commit_entity(
            "accept" if review == "accepted" else "reject", replace(self._require_entity(), review=review)
        )

    def review_matching_entities(self, review: ReviewStatus) -> int:
        """Apply `review` and the current label to all mentions of the same text. Return the changed count.

        Each keeps its assertion status, and accepting skips mentions that the user rejected elsewhere.
        """
        reference = self._require_entity()
        words = normalize_mention(self.cursor.utterance, reference)
        skipped_review = "rejected" if review == "accepted" and reference.review != "rejected" else None
        changes: dict[int, Utterance] = {}
        changed_count = 0
        for index, utterance in enumerate(self.utterances):
            for entity in self.cursor.get_visible_entities(utterance):
                if entity.review != skipped_review and normalize_mention(utterance, entity) == words:
                    updated = replace(entity, label=reference.label, review=review)
                    if updated != entity:
                        changes[index] = insert_entity(changes.get(index, utterance), updated)
                        changed_count += 1
        self._commit_replacements("accept-alike" if review == "accepted" else "reject-alike", changes)
        return changed_count

    def set_label(self, label: EntityLabel) -> None:
        """Relabel the entity at the cursor, or create one from the selection."""
        if label not in self.cursor.labels:
            raise InapplicableActionError("Emotion tags are switched off with the signals, in the settings.")
        if entity := self.cursor.entity:
            concept = entity.concept if label == entity.label else None
            self._commit_entity("relabel", replace(entity, label=label, concept=concept, review="accepted"))
        elif self.cursor.selection.start < self.cursor.selection.end:
            self._commit_entity("add-entity", Entity(*self.cursor.selection.span, label, review="accepted"))

    def cycle_status(self) -> None:
        entity = self._require_entity()
        status = STATUSES[(STATUSES.index(entity.status) + 1) % len(STATUSES)]
        self._commit_entity("status", replace(entity, status=status, review="accepted"))

    def toggle_past(self) -> None:
        entity = self._require_entity()
        self._commit_entity("past", replace(entity, past=not entity.past, review="accepted"))

    def resize_selection(self, *, start: int = 0, end: int = 0) -> None:
        """Move `start` or `end` of the entity or selection one word right (1) or left (-1)."""
        first, last = resize_span(
            self.cursor.utterance.text, self.cursor.selection.span, start=start, end=end
        )
        if not (entity := self.cursor.entity):
            self.cursor.selection = TextSelection(self.cursor.selection.index, first, last)
        elif (first, last) != get_entity_span(entity):
            self._commit_entity("span", replace(entity, start=first, end=last, review="accepted"))

    def correct_text(self, text: str) -> None:
        """Replace the text. Empty `text` removes the utterance; unchanged `text` confirms its words."""
        old = self.cursor.utterance
        text = _validate_length(sanitize_line(text))
        if not text:
            self._commit_splice("remove-utterance", 1, ())
        elif text == collapse_whitespace(old.text) and not old.doubtful:
            confirmed_words = tuple(replace(word, confidence=1.0) for word in old.words)
            self._commit_replacements(
                "confirm-text", {self.cursor.selection.index: replace(old, words=confirmed_words)}
            )
        else:
            self._commit_splice("correct-text", 1, (text_edits.replace_text(old, text),))

    def prepare_correction(self) -> Callable[[str], None]:
        """Return `correct_text` bound to the current utterance, even if a reload changes its index."""
        original, session = self.cursor.utterance, self.edit_history.session

        def save_correction(text: str) -> None:
            if self.edit_history.session is not session:
                key = original.text, original.start
                indices = [index for index, u in enumerate(self.utterances) if (u.text, u.start) == key]
                if len(indices) == 1:
                    self.cursor.move_to(indices[0])
                if indices != [self.cursor.selection.index]:
                    raise UserError(
                        "This turn was changed in another window. Copy your text, and open it again."
                    )
            self.correct_text(text)

        return save_correction

    def split_utterance(self) -> None:
        parts = text_edits.split_utterance(self.cursor.utterance, self.cursor.selection.start)
        if not parts:
            raise InapplicableActionError("Move to the word that should begin the new turn, then split.")
        self._commit_splice("split", 1, parts, TextSelection(self.cursor.selection.index + 1, 0, 0))

    def join_utterances(self) -> None:
        index = self.cursor.selection.index
        if index + 1 == len(self.utterances):
            raise InapplicableActionError("This is the last turn, so there is none to join it with.")
        if index + 1 not in self.cursor.visible_indices:
            raise InapplicableActionError("The filter hides the next turn. Clear the filter, then join.")
        merged = text_edits.join_utterances(*self.utterances[index : index + 2])
        _validate_length(merged.text)
        self._commit_splice("join", 2, (merged,))

    def assign_speaker(self, role: Role, speaker: str | None = None) -> None:
        """Set the utterance's role and speaker. `speaker` defaults to the primary speaker of `role`."""
        old = self.cursor.utterance
        if speaker is None:
            speaker = (
                old.speaker if role == old.role else speakers.find_primary_speaker(self.utterances, role)
            )
        self._commit_replacements(
            "speaker", {self.cursor.selection.index: speakers.assign_speaker(old, role, speaker)}
        )

    def update_speaker(self, role: Role | None, speaker: str | None) -> None:
        """Set the role and speaker of every utterance that shares both with the current one."""
        old = self.cursor.utterance
        self._commit_replacements(
            "speaker",
            speakers.build_speaker_update(self.utterances, (old.role, old.speaker), (role, speaker)),
        )

    def format_speaker_name(self, utterance: Utterance) -> str:
        return format_speaker_name(utterance, self.edit_history.speaker_counts)

    def swap_roles(self) -> None:
        self._commit_replacements("swap-roles", speakers.build_role_swap(self.utterances))

    def apply_suggestions(self, suggestions: Sequence[speakers.SpeakerSuggestion]) -> None:
        self._commit_replacements(
            "refit-speakers", speakers.build_suggested_changes(self.utterances, suggestions)
        )

    def undo(self) -> str | None:
        """Undo the last edit and return its action name, or None if there is none."""
        return self._restore_cursor(len(self.utterances), self.edit_history.undo())

    def redo(self) -> str | None:
        return self._restore_cursor(len(self.utterances), self.edit_history.redo())

    def _restore_cursor(self, previous_length: int, result: tuple[str, TextSelection] | None) -> str | None:
        if result is None:
            return None
        action, selection = result
        if previous_length != len(self.utterances):
            self.cursor.refresh_indices()
        self.cursor.move_to(selection.index, selection.start)
        return action

    def _require_entity(self) -> Entity:
        if entity := self.cursor.entity:
            return entity
        raise InapplicableActionError("There is no tag here. Move to one, or give these words a type.")

    def _commit_entity(self, action: str, entity: Entity) -> None:
        old, selection = self.cursor.utterance, self.cursor.selection
        covered = [
            e
            for e in old.entities
            if spans_overlap(get_entity_span(e), get_entity_span(entity))
            and get_entity_span(e) != selection.span
        ]
        if any(other.review == "accepted" for other in covered):
            raise InapplicableActionError(
                "That would cover an accepted tag. Reject or shrink that one first."
            )
        self._commit_replacements(
            action,
            {selection.index: insert_entity(old, entity)},
            TextSelection(selection.index, *get_entity_span(entity)),
        )

    def _commit_replacements(
        self, action: str, changes: dict[int, Utterance], after: TextSelection | None = None
    ) -> None:
        splices = build_splices(self.utterances, changes)
        stale = [new for index, new in changes.items() if new.role != self.utterances[index].role]
        if splices:
            self.edit_history.commit(
                Change(action, splices), self.cursor.selection, after or self.cursor.selection, stale
            )
        self.cursor.selection = after or self.cursor.selection

    def _commit_splice(
        self, action: str, count: int, new: tuple[Utterance, ...], after: TextSelection | None = None
    ) -> None:
        selection = self.cursor.selection
        after = after or selection
        old = tuple(self.utterances[selection.index : selection.index + count])
        self.edit_history.commit(Change(action, (Splice(selection.index, old, new),)), selection, after, new)
        if count != len(new):
            self.cursor.refresh_indices()
        self.cursor.move_to(after.index, after.start)


def _validate_length(text: str) -> str:
    if len(text) > MAX_UTTERANCE_CHARS:
        raise UserError(
            "A turn can hold {max_utterance_chars:,} characters. Split it first.",
            max_utterance_chars=MAX_UTTERANCE_CHARS,
        )
    return text
