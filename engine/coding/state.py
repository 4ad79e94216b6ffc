"""One rater's coding of a session. Each edit is saved at once, and can be undone."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from msgspec.structs import replace

from engine.coding.codebook import Code, Codebook, Scheme
from engine.core.given_labels import set_given_label
from engine.core.ratings import (
    find_final_rating,
    get_rating,
    list_finished_ratings,
    list_spans,
    put_rating,
    remove_ratings,
)
from engine.core.session import FINAL_RATER, Change, CodedSpan, LabelField, Rating, Utterance
from engine.core.words import spans_overlap
from engine.review.edit_history import build_splices
from engine.review.state import InapplicableActionError, ReviewState


class PendingDecision(NamedTuple):
    """Sorts disagreements first, as spoken, and then proposals, least certain first."""

    is_proposal: bool
    confidence: float
    utterance_index: int
    scheme: str


class CodingState:
    """A rater sees only their own ratings. `FINAL_RATER` sees all finished ones, and the proposals."""

    def __init__(self, review: ReviewState, codebook: Codebook, rater: int) -> None:
        self.review, self.codebook, self.rater = review, codebook, rater
        self.cursor = review.cursor
        self.cursor.show_entities = False
        self._last_visited: PendingDecision | None = None

    @property
    def is_final(self) -> bool:
        return self.rater == FINAL_RATER

    def list_schemes(self, utterance: Utterance) -> list[Scheme]:
        return [scheme for scheme in self.codebook.schemes if scheme.applies_to(utterance)]

    def list_codes(self) -> list[tuple[Scheme, Code]]:
        return [
            (scheme, code) for scheme in self.list_schemes(self.cursor.utterance) for code in scheme.codes
        ]

    def list_visible_ratings(self, utterance: Utterance) -> list[Rating]:
        if self.is_final:
            return [rating for rating in utterance.ratings if rating.finished or rating.is_proposal]
        return [rating for rating in utterance.ratings if rating.rater == self.rater]

    def list_pending(self) -> list[PendingDecision]:
        indices = range(len(self.review.utterances))
        return sorted(pending for index in indices for pending in self.list_pending_at(index))

    def get_current_decision(self) -> PendingDecision | None:
        decisions = self.list_pending_at(self.cursor.selection.index)
        return self._last_visited if self._last_visited in decisions else min(decisions, default=None)

    def list_candidates(self) -> list[Rating]:
        """Return the differing ratings, or the proposal, of the decision at the cursor."""
        if not (decision := self.get_current_decision()):
            return []
        return [r for r in self.list_visible_ratings(self.cursor.utterance) if r.scheme == decision.scheme]

    def list_rated_indices(self) -> list[int]:
        return [index for index, u in enumerate(self.review.utterances) if self.list_visible_ratings(u)]

    def move_to_start(self) -> None:
        """Select the first pending decision, or the rater's next utterance after their last rated one."""
        self._last_visited, rated_indices = None, [] if self.is_final else self.list_rated_indices()
        self.cursor.move_to(max(rated_indices, default=0))
        if self.is_final or rated_indices or not self.list_schemes(self.cursor.utterance):
            self.move_to_next()

    def move_to_next(self, step: int = 1) -> bool:
        """Select the adjacent pending decision, or for a rater the adjacent utterance that takes codes."""
        if self.is_final and self.codebook.schemes:
            return self._move_to_decision(step)
        utterances, start = self.review.utterances, self.cursor.selection.index + step
        for index in range(start, len(utterances) if step > 0 else -1, step):
            if self.list_schemes(utterances[index]) or not self.codebook.schemes:
                self.cursor.move_to(index)
                return True
        return False

    def apply_code(self, scheme: Scheme, code: Code) -> None:
        """Code the utterance, and move on once it needs no other code; or toggle a span on the selection."""
        utterance = self.cursor.utterance
        if scheme.unit == "span":
            span = CodedSpan(*self.cursor.selection.span, scheme.name, self.rater, code.name)
            spans = self._list_own_spans(utterance, scheme.name)
            spans = [other for other in spans if other != span] if span in spans else [*spans, span]
            return self._commit_utterance("code", self._rate(utterance, scheme.name, None, spans))
        was_pending = self.get_current_decision() is not None
        self._commit_utterance("code", utterance := self._rate(utterance, scheme.name, code.name, []))
        schemes = [other for other in self.list_schemes(utterance) if other.unit == "utterance"]
        if was_pending if self.is_final else all(get_rating(utterance, s.name, self.rater) for s in schemes):
            self.move_to_next()

    def accept_candidate(self, position: int) -> None:
        """Make the rating at `position` of `list_candidates` final."""
        candidates, utterance = self.list_candidates(), self.cursor.utterance
        if position >= len(candidates):
            raise InapplicableActionError("There is no such disagreement or proposal on this turn.")
        rating = candidates[position]
        decision = Rating(rating.scheme, FINAL_RATER, rating.code, True, rating.confidence)
        self._commit_utterance("settle-code", put_rating(utterance, decision, list_spans(utterance, rating)))
        self.move_to_next()

    def remove_code(self) -> None:
        """Settle a pending decision as "no code", else remove the selected spans, else all codes."""
        utterance, selection = self.cursor.utterance, self.cursor.selection.span
        if decision := self.get_current_decision():
            self._commit_utterance("settle-code", self._rate(utterance, decision.scheme, None, []))
            self.move_to_next()
            return
        schemes = dict.fromkeys(rating.scheme for rating in utterance.ratings)
        edited = utterance
        for scheme in schemes:
            spans = self._list_own_spans(utterance, scheme)
            if (remaining := [s for s in spans if not spans_overlap((s.start, s.end), selection)]) != spans:
                edited = self._rate(edited, scheme, None, remaining)
        for scheme in schemes if edited == utterance else ():
            if (rating := self._get_own_rating(utterance, scheme)) and rating.code:
                edited = self._rate(edited, scheme, None, [])
        if edited == utterance:
            raise InapplicableActionError("There is no code here to remove.")
        self._commit_utterance("remove-code", edited)

    def finish(self, *, whole_session: bool) -> None:
        """Mark the rater's work as finished, throughout or from their first to their last rated utterance."""
        utterances, rated_indices = self.review.utterances, self.list_rated_indices()
        if not (whole_session or rated_indices):
            raise InapplicableActionError("You have not coded any turn of this session.")
        indices = range(len(utterances)) if whole_session else range(rated_indices[0], rated_indices[-1] + 1)
        changes = {index: finish_ratings(utterances[index], self.codebook, self.rater) for index in indices}
        self._commit_changes("finish-coding", changes)

    def correct_label(self, name: LabelField, value: str) -> None:
        self._commit_utterance("correct-label", set_given_label(self.cursor.utterance, name, value))

    def list_pending_at(self, index: int) -> list[PendingDecision]:
        utterance, decisions = self.review.utterances[index], []
        for scheme in dict.fromkeys(rating.scheme for rating in utterance.ratings if self.is_final):
            if find_final_rating(utterance, scheme):
                continue
            if list_finished_ratings(utterance, scheme):
                decisions.append(PendingDecision(False, 0.0, index, scheme))
            elif proposal := get_rating(utterance, scheme, FINAL_RATER):
                decisions.append(PendingDecision(True, proposal.confidence or 0.0, index, scheme))
        return decisions

    def _move_to_decision(self, step: int) -> bool:
        if not (decisions := self.list_pending()):
            return False
        position, last = 0, self._last_visited
        if last:
            position = bisect_right(decisions, last) if step > 0 else bisect_left(decisions, last) - 1
        self._last_visited = decisions[position % len(decisions)]
        self.cursor.move_to(self._last_visited.utterance_index)
        return True

    def _get_own_rating(self, utterance: Utterance, scheme: str) -> Rating | None:
        rating = get_rating(utterance, scheme, self.rater)
        return rating or (find_final_rating(utterance, scheme) if self.is_final else None)

    def _list_own_spans(self, utterance: Utterance, scheme: str) -> list[CodedSpan]:
        rating = self._get_own_rating(utterance, scheme)
        return [replace(span, rater=self.rater) for span in list_spans(utterance, rating)] if rating else []

    def _rate(self, utterance: Utterance, scheme: str, code: str | None, spans: list[CodedSpan]) -> Utterance:
        """A finished rating stays finished. An unfinished one without any code is removed."""
        previous = get_rating(utterance, scheme, self.rater)
        rating = Rating(scheme, self.rater, code, self.is_final or bool(previous and previous.finished))
        if code or spans or rating.finished:
            return put_rating(utterance, rating, spans)
        return remove_ratings(utterance, [rating])

    def _commit_utterance(self, action: str, utterance: Utterance) -> None:
        self._commit_changes(action, {self.cursor.selection.index: utterance})

    def _commit_changes(self, action: str, changes: dict[int, Utterance]) -> None:
        if splices := build_splices(self.review.utterances, changes):
            selection = self.cursor.selection
            self.review.edit_history.commit(Change(action, splices), selection, selection)


def finish_ratings(utterance: Utterance, codebook: Codebook, rater: int) -> Utterance:
    """Mark the ratings of `rater` as finished. A scheme without one gets a rating of "no code"."""
    for scheme in codebook.schemes:
        if (rating := get_rating(utterance, scheme.name, rater)) or scheme.applies_to(utterance):
            rating = replace(rating or Rating(scheme.name, rater), finished=True)
            utterance = put_rating(utterance, rating, list_spans(utterance, rating))
    return utterance
