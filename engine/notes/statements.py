"""The structure of a draft note."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from engine.core.session import Entity, KeySentence, Measure, Medication, NoteCategory, RiskMention
from engine.core.words import spans_overlap
from models.salience.categories import PLAN_CATEGORIES

StatementKind = Literal[NoteCategory, "risk", "topics", "medication", "measure", "mark"]
REPORT_CATEGORIES: tuple[NoteCategory, ...] = ("complaint", "history", "goal")  # what the client reported
# The kinds that can become prose. Risk, medication, scores, agreements and marks are always quoted.
PARAGRAPH_TOPICS: dict[StatementKind, str] = {
    **dict.fromkeys(REPORT_CATEGORIES, "report"),
    "intervention": "intervention",
    "response": "response",
}


class Quote(Struct, frozen=True):
    """`text` is the span from `start` to `end` of utterance `utterance`, as the statement quotes it."""

    utterance: int
    start: int
    end: int
    text: str


class Statement(Struct, frozen=True):
    text: str
    utterances: tuple[int, ...]  # the indices of the cited utterances
    kind: StatementKind
    quotes: tuple[Quote, ...] = ()

    @property
    def word_count(self) -> int:
        return len(self.text.split())


class Section(Struct, frozen=True):
    id: str
    heading: str
    statements: tuple[Statement, ...] = ()


class Draft(Struct, frozen=True):
    template: str
    sections: tuple[Section, ...]
    model: str | None = None  # the language model that wrote the prose; None for a quoted draft


class DraftSource(NamedTuple):
    utterance: int
    annotation: RiskMention | Medication | Measure | KeySentence | Entity


class Candidate(NamedTuple):
    """A statement with the annotations from which it was built."""

    statement: Statement
    sources: tuple[DraftSource, ...] = ()
    importance: float = 1.0


def is_proposal(source: DraftSource) -> bool:
    """True for a sentence that the model assigned to the plan, whether or not it was agreed."""
    return isinstance(source.annotation, KeySentence) and source.annotation.category in PLAN_CATEGORIES


def get_position(candidate: Candidate) -> tuple[tuple[int, ...], list[int]]:
    return candidate.statement.utterances, [quote.start for quote in candidate.statement.quotes]


def quotes_overlap(candidate: Candidate, others: Sequence[Candidate]) -> bool:
    return any(
        a.utterance == b.utterance and spans_overlap((a.start, a.end), (b.start, b.end))
        for other in others
        for a in candidate.statement.quotes
        for b in other.statement.quotes
    )
