"""The rows of the history table: a risk topic, a questionnaire, a drug or a concept across sessions."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from textual.content import Content

from engine.core.session import Measure, Medication, RiskStatus, SessionKind, TypedScore
from engine.core.session_kinds import SESSION_KIND_NAMES
from engine.insight.history import AnyFinding, ClientHistory, ConceptHistory, Fact, list_current_findings
from engine.insight.quotes import Quote, QuoteLoader
from engine.vault import SessionInfo
from localization import _, format_date
from tui.widgets.risk import RISK_STATUS_NAMES, RISK_TOPIC_NAMES
from tui.widgets.tags import SHORT_LABEL_NAMES, get_label_color

BAR_CHARS = "▂▄▆█"
SCORE_BAR_CHARS = "▁▂▃▄▅▆▇█"
MAX_LISTED_VALUES = 3
RECENT_SESSION_COUNT = 10  # a drug that none of them mentions is listed after the concepts
RISK_GLYPHS: dict[RiskStatus, tuple[str, str]] = {  # in order of precedence
    "disclosed": ("!", "bold $error"),
    "unclear": ("?", "$warning"),
    "denied": ("×", "$muted"),
}
EMPTY_GLYPH = "·", "$muted"


class QuoteItem(NamedTuple):
    session_index: int
    load_quote: Callable[[], Quote | None]
    prefix: str = ""


class HistoryRow(ABC):
    def __init__(self, sessions: Sequence[SessionInfo], type_name: str, count: int) -> None:
        self.sessions, self.type_name, self.count = sessions, type_name, count

    @property
    @abstractmethod
    def name(self) -> str: ...

    def get_color(self, *, dark: bool) -> str:
        return "$foreground"

    @abstractmethod
    def get_glyph(self, session_indices: range, color: str) -> tuple[str, str]:
        """Return the character and style of the plot cell that covers `session_indices`."""

    @abstractmethod
    def format_summary(self, max_width: int) -> Content:
        """Parts that exceed `max_width` are omitted whole, since a truncated date or dose misleads."""

    @abstractmethod
    def list_quotes(self, loader: QuoteLoader) -> list[QuoteItem]:
        """Return the quotes, oldest first."""


class ConceptRow(HistoryRow):
    def __init__(self, history: ClientHistory, concept: ConceptHistory) -> None:
        super().__init__(history.sessions, _(SHORT_LABEL_NAMES[concept.label]), concept.mention_count)
        self.history, self.concept = history, concept

    @property
    def name(self) -> str:
        return self.concept.name

    def get_color(self, *, dark: bool) -> str:
        return get_label_color(self.concept.label, dark)

    def get_glyph(self, session_indices: range, color: str) -> tuple[str, str]:
        if mention_count := sum(self.concept.mentions.get(index, 0) for index in session_indices):
            mean_count = math.ceil(mention_count / len(session_indices))
            return BAR_CHARS[min(mean_count, len(BAR_CHARS)) - 1], color
        if any(index in self.concept.past_mentions for index in session_indices):
            return "○", color
        is_denied = any(index in self.concept.denials for index in session_indices)
        return ("×", "$muted") if is_denied else EMPTY_GLYPH

    def format_summary(self, max_width: int) -> Content:
        concept, sessions = self.concept, self.sessions
        match concept.get_trend(self.history.trend_session_count):
            case "new":
                return (
                    Content.styled(_("★ new"), "$accent")
                    if len(self.history.analyzed_indices) > 1
                    else Content()
                )
            case "again":
                return Content(_("in the last session"))
            case "past":
                return Content.styled(_("in the past"), "$muted")
            case "denied":
                return Content.styled(_("denied {date}", date=sessions[max(concept.denials)].date), "$muted")
            case "absent":
                return Content.styled(
                    _("not since {date}", date=sessions[max(concept.mentions)].date), "$muted"
                )

    def list_quotes(self, loader: QuoteLoader) -> list[QuoteItem]:
        counts = self.concept.mentions + self.concept.past_mentions + self.concept.denials
        return [
            QuoteItem(session_index, partial(loader.load_mention, self.concept, session_index, ordinal))
            for session_index, count in sorted(counts.items())
            for ordinal in range(count)
        ]


class FactRow[T](HistoryRow):
    def __init__(
        self, sessions: Sequence[SessionInfo], name: str, type_name: str, facts: list[Fact[T]]
    ) -> None:
        super().__init__(sessions, type_name, len(facts))
        self._name, self.facts = name, facts

    @property
    def name(self) -> str:
        return self._name

    def list_values(self, session_indices: range) -> list[T]:
        start, end = (
            bisect_left(self.facts, index, key=attrgetter("session_index"))
            for index in (session_indices.start, session_indices.stop)
        )
        return [fact.value for fact in self.facts[start:end]]

    def format_series(self, values: Sequence[str], last_fact: Fact[T], max_width: int) -> Content:
        """Return the last of `values` in order, then the date of `last_fact`."""
        date = format_date(self.sessions[last_fact.session_index].date)
        dated = Content.assemble(join_series(values), "  " * bool(values), (date, "$muted"))
        undated = [Content(join_series(values, count)) for count in range(MAX_LISTED_VALUES, 0, -1)]
        return _select_fitting([dated, *undated], max_width)


class RiskRow(FactRow[AnyFinding]):
    def get_color(self, *, dark: bool) -> str:
        return "$error"

    def get_glyph(self, session_indices: range, color: str) -> tuple[str, str]:
        statuses = {finding.status for finding in self.list_values(session_indices)}
        return next((glyph for status, glyph in RISK_GLYPHS.items() if status in statuses), EMPTY_GLYPH)

    def format_summary(self, max_width: int) -> Content:
        parts = []
        for fact in list_current_findings(self.facts):
            status, date = fact.value.status, self.sessions[fact.session_index].date
            parts.append(
                Content.styled(f"{_(RISK_STATUS_NAMES[status])} {format_date(date)}", RISK_GLYPHS[status][1])
            )
        if any(fact.value.review == "open" for fact in self.facts):
            parts.insert(1, Content.styled(_("unread"), "$warning"))
        return _select_fitting(
            [Content(" · ").join(parts[:end]) for end in range(len(parts), 0, -1)], max_width
        )

    def list_quotes(self, loader: QuoteLoader) -> list[QuoteItem]:
        return [
            QuoteItem(
                fact.session_index,
                partial(loader.load_finding, fact),
                _(RISK_STATUS_NAMES[fact.value.status]),
            )
            for fact in self.facts
        ]


class MeasureRow(FactRow[Measure | TypedScore]):
    def get_glyph(self, session_indices: range, color: str) -> tuple[str, str]:
        if not (measures := self.list_values(session_indices)):
            return EMPTY_GLYPH
        return self.get_bar(measures[-1].score), color

    @cached_property
    def _max_score(self) -> float:
        return max(1, *(fact.value.score for fact in self.facts))

    def get_bar(self, score: float) -> str:
        return SCORE_BAR_CHARS[int((len(SCORE_BAR_CHARS) - 1) * max(0, score) // self._max_score)]

    def format_summary(self, max_width: int) -> Content:
        return self.format_series(self.list_scores(), self.facts[-1], max_width)

    def list_scores(self) -> list[str]:
        scores = dict.fromkeys(
            (f.session_index, _mark_uncertain(str(f.value.score), f.value)) for f in self.facts
        )
        return [score for _index, score in scores]

    def list_quotes(self, loader: QuoteLoader) -> list[QuoteItem]:
        return [
            QuoteItem(
                f.session_index, partial(loader.load_value, f), _mark_uncertain(str(f.value.score), f.value)
            )
            for f in self.facts
        ]


class MedicationRow(FactRow[Medication]):
    def get_glyph(self, session_indices: range, color: str) -> tuple[str, str]:
        return ("●", color) if self.list_values(session_indices) else EMPTY_GLYPH

    def format_summary(self, max_width: int) -> Content:
        """The date is that of the last dose, which a later mention without a dose does not confirm."""
        dosed = [fact for fact in self.facts if fact.value.dose]
        return self.format_series(self.list_doses(), (dosed or self.facts)[-1], max_width)

    def list_doses(self) -> list[str]:
        return [
            dose
            for dose, _group in groupby(_format_dose(fact.value) for fact in self.facts if fact.value.dose)
        ]

    def list_quotes(self, loader: QuoteLoader) -> list[QuoteItem]:
        return [
            QuoteItem(fact.session_index, partial(loader.load_value, fact), _format_dose(fact.value))
            for fact in self.facts
        ]


class EntryRow(FactRow[SessionKind]):
    def get_glyph(self, session_indices: range, color: str) -> tuple[str, str]:
        return ("◆", color) if self.list_values(session_indices) else EMPTY_GLYPH

    def format_summary(self, max_width: int) -> Content:
        return self.format_series([], self.facts[-1], max_width)

    def list_quotes(self, loader: QuoteLoader) -> list[QuoteItem]:
        quote = Quote(None, 0, None, _("written in its note"), "", is_reviewed=True)
        return [QuoteItem(fact.session_index, lambda: quote, self.name) for fact in self.facts]


def _select_fitting(candidates: Sequence[Content], max_width: int) -> Content:
    return next((content for content in candidates if content.cell_length <= max_width), candidates[-1])


def join_series(values: Sequence[str], max_count: int = MAX_LISTED_VALUES) -> str:
    return " → ".join([*["…"] * (len(values) > max_count), *values[-max_count:]])


def _build_entry_rows(sessions: Sequence[SessionInfo]) -> list[EntryRow]:
    facts_by_kind: dict[SessionKind, list[Fact[SessionKind]]] = {}
    for index, info in enumerate(sessions):
        if info.kind not in ("session", "questionnaire"):
            facts_by_kind.setdefault(info.kind, []).append(Fact(index, 0, info.kind))
    return [
        EntryRow(sessions, _(SESSION_KIND_NAMES[kind]), _("Entry"), facts)
        for kind, facts in facts_by_kind.items()
    ]


def build_rows(history: ClientHistory) -> list[HistoryRow]:
    """Return risk topics, scores, recent drugs, entries, concepts, and then all other drugs."""
    sessions = history.sessions
    drugs = [
        MedicationRow(sessions, _format_drug_name(fact.value for fact in facts), _("Medication"), facts)
        for facts in sorted(history.medications.values(), key=lambda facts: -facts[-1].session_index)
    ]
    recent_count = sum(row.facts[-1].session_index >= len(sessions) - RECENT_SESSION_COUNT for row in drugs)
    return [
        *(
            RiskRow(sessions, _(name), _("Risk"), history.risk_findings[topic])
            for topic, name in RISK_TOPIC_NAMES.items()
            if topic in history.risk_findings
        ),
        *(MeasureRow(sessions, name, _("Score"), facts) for name, facts in sorted(history.measures.items())),
        *drugs[:recent_count],
        *_build_entry_rows(sessions),
        *(ConceptRow(history, concept) for concept in history.concepts),
        *drugs[recent_count:],
    ]


def _is_uncertain(value: Medication | Measure | TypedScore) -> bool:
    if isinstance(value, TypedScore):
        return False
    has_suggestion = isinstance(value, Medication) and value.suggestion is not None
    return value.review == "open" and (value.uncertain or has_suggestion)


def _mark_uncertain(text: str, value: Medication | Measure | TypedScore) -> str:
    return text + "?" * _is_uncertain(value)


def _format_dose(medication: Medication) -> str:
    return _mark_uncertain(medication.dose, medication) if medication.dose else ""


def _format_drug_name(medications: Iterable[Medication]) -> str:
    most_certain = min(medications, key=_is_uncertain)
    return _mark_uncertain(most_certain.name, most_certain)
