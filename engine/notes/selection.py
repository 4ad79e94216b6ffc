"""Chooses the statements of a draft within its word limit."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from engine.core.session import Utterance
from engine.notes.statements import REPORT_CATEGORIES, Candidate, quotes_overlap
from engine.notes.terms import (
    STEM_LENGTH,
    collect_quoted_terms,
    count_fragments,
    count_hedges,
    extract_terms,
    is_small_talk,
)

MAX_DRAFT_WORDS = 400
# The words for key sentences grow with the session, between these bounds.
MIN_SENTENCE_BUDGET = 110
MAX_SENTENCE_BUDGET = 300
BUDGET_WORDS_PER_SESSION_WORD = 0.025
MIN_DRAFT_WORDS = 90  # below it, MIN_GAIN does not apply
MIN_GAIN = 0.02
MIN_NEW_TERM_SHARE = 0.5
# A long session has enough important sentences, so importance counts for more beside the terms.
MIN_IMPORTANCE_EXPONENT = 0.2
FULL_IMPORTANCE_WORDS = 8000  # the session length at which the exponent reaches 1
STATEMENT_COST = 2  # in terms
HEDGE_COST = 6  # in terms; a sentence with many hedges is rambling
FRAGMENT_COST = 4  # in terms, for each sign that a quotation is broken off or garbled
SMALL_TALK_COST = 30  # in terms
BASE_TERM_ODDS = 0.1  # for each utterance that contains the term
IMPORTANCE_ODDS = 0.4  # for each candidate that contains the term, times its importance
ENTITY_ODDS_RATIO = 2
SHARED_ODDS_RATIO = 2.5  # for a term that both speakers use
LATE_TERM_DECAY = 1.6  # in log odds over the session: what brings the client is said early
SPECIFIC_ODDS_RATIO = 1.5  # for numbers and long words
REFERENCE_SESSION_WORDS = 1000  # a longer session repeats more, so its odds are scaled down
MAX_PLAN_STATEMENTS = {"appointment": 1, "agreement": 4}
MAX_PLAN_WORDS = 120
MIN_WORDS_BESIDE_PLAN = 100
# The best statement of each group is always selected, so that no part of the note is crowded out.
# The value is the group's share of the shortlist.
KIND_GROUPS = {REPORT_CATEGORIES: 0.5, ("intervention",): 0.35, ("response",): 0.15}
SHORTLIST_WORDS = 1000


def count_words(candidates: Sequence[Candidate]) -> int:
    return sum(candidate.statement.word_count for candidate in candidates)


def select_statements(
    findings: Sequence[Candidate],
    facts: Sequence[Candidate],
    sentences: Sequence[Candidate],
    utterances: Sequence[Utterance],
    term_weights: dict[str, float],
) -> list[Candidate]:
    """Return what fits beside all `findings`: `facts` other than marks, then `sentences`, then marks."""
    selected = list(findings)
    append_within_limit(selected, [fact for fact in facts if fact.statement.kind != "mark"])
    session_word_count = count_spoken_words(utterances)
    available_words = MAX_DRAFT_WORDS - count_words(selected)
    selector = _GreedySelector(
        _create_shortlist(sentences),
        term_weights,
        min(MAX_PLAN_WORDS, available_words),
        min(max(session_word_count / FULL_IMPORTANCE_WORDS, MIN_IMPORTANCE_EXPONENT), 1),
    )
    # The plan comes first, and may repeat a finding or a medication.
    for kind, max_count in MAX_PLAN_STATEMENTS.items():
        selector.select_most_important(kind, max_count)
    budget = MIN_SENTENCE_BUDGET + round(BUDGET_WORDS_PER_SESSION_WORD * session_word_count)
    budget = max(min(budget, MAX_SENTENCE_BUDGET), count_words(selector.selected) + MIN_WORDS_BESIDE_PLAN)
    selector.word_limit = min(budget, available_words)
    selector.cover_terms(selected)
    selector.select_most_important("complaint", 1)
    for kinds in KIND_GROUPS:
        selector.select_best(kinds)
    other_kinds = [kind for kinds in KIND_GROUPS for kind in kinds]
    while selector.select_best(other_kinds, MIN_GAIN * (count_words(selector.selected) >= MIN_DRAFT_WORDS)):
        pass
    selected += selector.selected
    append_within_limit(selected, [fact for fact in facts if fact.statement.kind == "mark"])
    return selected[len(findings) :]


def count_spoken_words(utterances: Sequence[Utterance]) -> int:
    return sum(len(utterance.text.split()) for utterance in utterances)


def _create_shortlist(sentences: Sequence[Candidate]) -> list[Candidate]:
    """Return the most important sentences of each group within SHORTLIST_WORDS, and those of the plan.

    Term weights alone would prefer a long session's small talk, whose words are all new.
    """
    shortlist = [c for c in sentences if c.statement.kind in MAX_PLAN_STATEMENTS]
    for kinds, share in KIND_GROUPS.items():
        ranking = sorted((c for c in sentences if c.statement.kind in kinds), key=lambda c: -c.importance)
        offsets = accumulate((candidate.statement.word_count for candidate in ranking), initial=0)
        shortlist += (
            c for c, offset in zip(ranking, offsets, strict=False) if offset <= share * SHORTLIST_WORDS
        )
    return shortlist


def append_within_limit(selected: list[Candidate], candidates: Sequence[Candidate]) -> None:
    for candidate in candidates:
        if count_words([*selected, candidate]) <= MAX_DRAFT_WORDS:
            selected.append(candidate)


class _Option(NamedTuple):
    candidate: Candidate
    terms: set[str]
    cost: float  # in terms


class _GreedySelector:
    """Ranks sentences by their importance and the mean weight of their new terms."""

    def __init__(
        self,
        sentences: Sequence[Candidate],
        term_weights: dict[str, float],
        word_limit: int,
        importance_exponent: float,
    ) -> None:
        self.selected: list[Candidate] = []
        self._term_weights, self.word_limit = term_weights, word_limit
        self._importance_exponent = importance_exponent
        self._covered_terms: set[str] = set()
        self._remaining = [_Option(c, collect_quoted_terms([c]), _compute_cost(c)) for c in sentences]

    def cover_terms(self, candidates: Iterable[Candidate]) -> None:
        self._covered_terms |= collect_quoted_terms(candidates)

    def select_most_important(self, kind: str, max_count: int) -> None:
        for _ in range(max_count):
            options = self._list_options([kind])
            if options:
                self._select(max(options, key=lambda option: option.candidate.importance))

    def select_best(self, kinds: Collection[str], min_gain: float = 0) -> bool:
        """Select the sentence of `kinds` with the highest gain. Return False if none exceeds `min_gain`."""
        best = max(self._list_options(kinds), key=self._compute_gain, default=None)
        if best is None or self._compute_gain(best) <= min_gain:
            return False
        self._select(best)
        return True

    def _list_options(self, kinds: Collection[str]) -> list[_Option]:
        """Return the options of `kinds` that are not redundant and keep the selection within `word_limit`."""
        available_words = self.word_limit - count_words(self.selected)
        return [
            option
            for option in self._remaining
            if option.candidate.statement.kind in kinds
            and option.candidate.statement.word_count <= available_words
            and len(option.terms - self._covered_terms) >= MIN_NEW_TERM_SHARE * len(option.terms)
        ]

    def _select(self, option: _Option) -> None:
        self.selected.append(option.candidate)
        self._covered_terms |= option.terms
        self._remaining = [o for o in self._remaining if not quotes_overlap(o.candidate, [option.candidate])]

    def _compute_gain(self, option: _Option) -> float:
        new_terms = option.terms - self._covered_terms
        content = math.fsum(self._term_weights.get(term, 0) for term in new_terms)
        cost = option.cost + len(new_terms)
        return content * math.pow(option.candidate.importance, self._importance_exponent) / cost


def compute_term_weights(utterances: Sequence[Utterance], sentences: Sequence[Candidate]) -> dict[str, float]:
    """Weight each term by its frequency and position, the importance of its `sentences`, and its entities."""
    odds: defaultdict[str, float] = defaultdict(float)
    first_positions: dict[str, float] = {}  # from 0 to 1
    roles: defaultdict[str, set[str | None]] = defaultdict(set)
    for index, utterance in enumerate(utterances):
        for term in set(extract_terms(utterance.text)):
            odds[term] += BASE_TERM_ODDS
            roles[term].add(utterance.role)
            first_positions.setdefault(term, index / len(utterances))
    for candidate in sentences:
        for term in collect_quoted_terms([candidate]):
            odds[term] += IMPORTANCE_ODDS * candidate.importance
    entities = [u.text[e.start : e.end] for u in utterances for e in u.entities if e.review != "rejected"]
    for term in set(extract_terms(" ".join(entities))):
        odds[term] *= ENTITY_ODDS_RATIO
    length_factor = math.sqrt(REFERENCE_SESSION_WORDS / max(count_spoken_words(utterances), 1))
    for term, position in first_positions.items():
        is_specific = term.isdigit() or len(term) >= STEM_LENGTH
        odds[term] *= SHARED_ODDS_RATIO ** (len(roles[term]) > 1)
        odds[term] *= SPECIFIC_ODDS_RATIO**is_specific * math.exp(-LATE_TERM_DECAY * position) * length_factor
    return {term: value / (1 + value) for term, value in odds.items()}


def _compute_cost(candidate: Candidate) -> float:
    text = candidate.statement.text
    return (
        STATEMENT_COST
        + HEDGE_COST * count_hedges(text)
        + FRAGMENT_COST * count_fragments(text)
        + SMALL_TALK_COST * is_small_talk(text)
    )
