"""The export tables. A column's one definition yields its values, its codebook row and its pandas type.

Add a column at the end of its table, and a table to `TABLES`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

from engine.core.annotations import Annotation
from engine.core.formatting import SIGNAL_TOPICS
from engine.core.ratings import AppliedCode, iter_applied_codes
from engine.core.risk import RiskFinding, WrittenFinding, list_risk_findings
from engine.core.session import LABELS, Entity, Measure, Medication, Role, SessionKind, TypedScore, Utterance
from engine.export.session_export import SessionExport
from engine.export.study_data import CellValue
from engine.export.variables import ValueType
from engine.insight import SessionSummary, summarize_session
from models.concepts.catalog import load_catalog

SIGNAL_LABELS = ("Normal", *SIGNAL_TOPICS)
_WORD = re.compile(r"(?:\[\w+ \d+\]|\S)+")  # a pseudonym is one word
_REVIEW_MEANING = "open (unreviewed), accepted or rejected"


@dataclass(frozen=True)
class Column[R]:
    name: str
    value_type: ValueType
    unit: str
    meaning: str
    get_value: Callable[[R], CellValue]


@dataclass(frozen=True)
class Table[R]:
    """A row for each record of a session. The client and session columns precede `columns`."""

    name: str
    list_records: Callable[[SessionExport], Iterable[R]]
    columns: list[Column[R]]


class SessionRecord(NamedTuple):
    export: SessionExport
    summary: SessionSummary


class UtteranceRecord(NamedTuple):
    export: SessionExport
    number: int
    utterance: Utterance


@dataclass(frozen=True)
class SpanRecord[A: Annotation]:
    number: int
    utterance: Utterance
    annotation: A


class CodeRecord(NamedTuple):
    number: int
    utterance: Utterance
    applied: AppliedCode


class ConceptRecord(NamedTuple):
    concept: str
    label: str
    counts: Counter[str]


class RiskRecord(NamedTuple):
    finding: RiskFinding | WrittenFinding
    text: str
    utterance_numbers: tuple[int, int] | tuple[None, None] = (None, None)  # the first and the last
    confidence: float | None = None


class ScoreRecord(NamedTuple):
    measure: Measure | TypedScore
    span: SpanRecord[Measure] | None  # None for a typed score


def _list_utterances(export: SessionExport) -> Iterator[UtteranceRecord]:
    return (UtteranceRecord(export, *pair) for pair in enumerate(export.session.utterances, 1))


def _select_spans[A: Annotation](
    get_annotations: Callable[[Utterance], Iterable[A]],
) -> Callable[[SessionExport], list[SpanRecord[A]]]:
    return lambda export: [
        SpanRecord(number, utterance, annotation)
        for number, utterance in enumerate(export.session.utterances, 1)
        for annotation in get_annotations(utterance)
    ]


def _list_concepts(export: SessionExport) -> Iterator[ConceptRecord]:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for utterance in export.session.utterances:
        for entity in utterance.entities if utterance.describes_client else ():
            if entity.concept and entity.review != "rejected":
                status = "past" if entity.past and entity.status == "present" else entity.status
                counts[entity.concept, entity.label][status] += 1
    return (ConceptRecord(*key, status_counts) for key, status_counts in counts.items())


def _list_codes(export: SessionExport) -> Iterator[CodeRecord]:
    for number, utterance in enumerate(export.session.utterances, 1):
        yield from (CodeRecord(number, utterance, applied) for applied in iter_applied_codes(utterance))


def _list_findings(export: SessionExport) -> Iterator[RiskRecord]:
    utterances = export.session.utterances
    for finding in list_risk_findings(utterances):
        text = "\n".join(utterances[index].text[start:end] for index, start, end in finding.spans)
        numbers = finding.utterances[0] + 1, finding.utterances[-1] + 1
        yield RiskRecord(finding, text, numbers, finding.confidence)
    yield from (RiskRecord(written, written.comment) for written in export.written_findings)


def _list_scores(export: SessionExport) -> Iterator[ScoreRecord]:
    yield from (ScoreRecord(span.annotation, span) for span in _select_spans(lambda u: u.measures)(export))
    yield from (ScoreRecord(score, None) for score in export.session.typed_scores)


def _restrict_to_spoken(column: Column[SpanRecord[Any]]) -> Column[ScoreRecord]:
    def get_value(record: ScoreRecord) -> CellValue:
        return column.get_value(record.span) if record.span else None

    return Column(column.name, column.value_type, column.unit, column.meaning, get_value)


def _count_words(text: str) -> int:
    return len(_WORD.findall(text))


def _subtract_seconds(later: float | None, earlier: float | None) -> float | None:
    return None if later is None or earlier is None else round(later - earlier, 3)


def _measure_latency(record: UtteranceRecord) -> float | None:
    if record.number == 1:
        return None
    current, previous = record.utterance, record.export.session.utterances[record.number - 2]
    is_new_turn = (current.speaker, current.role) != (previous.speaker, previous.role)
    return _subtract_seconds(current.start, previous.end) if is_new_turn else None


def _get_concept_name(concept: str | None) -> str | None:
    entry = load_catalog().get(concept or "")
    return entry.english_name if entry else None


def _define_share(role: Role, meaning: str) -> Column[SessionRecord]:
    def get_share(record: SessionRecord) -> float:
        return round(talk.share, 4) if (talk := record.summary.talk.get(role)) else 0.0

    return Column(f"{role}_share", "number", "proportion", meaning, get_share)


def _define_talk_columns(role: Role) -> list[Column[SessionRecord]]:
    def count_words(record: SessionRecord) -> int:
        utterances = record.export.session.utterances
        return sum(_count_words(u.text) for u in utterances if u.role == role and not u.doubtful)

    def sum_seconds(record: SessionRecord) -> float | None:
        if all(talk.seconds is None for talk in record.summary.talk.values()):
            return None
        return round(talk.seconds or 0, 3) if (talk := record.summary.talk.get(role)) else 0.0

    return [
        Column(f"{role}_words", "integer", "words", f"Of the {role}, without doubtful text", count_words),
        Column(
            f"{role}_seconds", "number", "seconds", "Talk time; empty where times are lacking", sum_seconds
        ),
    ]


def _define_score(label: str) -> Column[UtteranceRecord]:
    def get_score(record: UtteranceRecord) -> float | None:
        return signal.scores.get(label) if (signal := record.utterance.signal) else None

    name = f"score_{label.lower().replace(' ', '_')}"
    return Column(name, "number", "probability", f"Signal score for {label}, 0 to 1", get_score)


def _define_mention_count(status: str, meaning: str) -> Column[ConceptRecord]:
    return Column(status, "integer", "mentions", meaning, lambda r: r.counts[status])


def get_confirmed_date(export: SessionExport) -> str | None:
    return export.date.isoformat() if export.date and export.position.date_source != "unconfirmed" else None


def get_confirmed_day(export: SessionExport) -> int | None:
    return export.day if export.position.is_day_confirmed else None


# fmt: off
KEY_COLUMNS: list[Column[SessionExport]] = [
    Column("client", "text", "", "The client's name, or a lasting code if pseudonymised", lambda e: e.client),
    Column("session", "text", "", "The session's id, or a lasting code if pseudonymised; joins the tables",
           lambda e: e.id),
]
_UTTERANCE: Column[Any] = Column(
    "utterance", "integer", "", "Position in the session, from 1", lambda r: r.number)
_ROLE: Column[Any] = Column("role", "text", "", "therapist, patient or other", lambda r: r.utterance.role)
_SPAN_COLUMNS: list[Column[SpanRecord[Any]]] = [
    _UTTERANCE,
    _ROLE,
    Column("first", "integer", "code points", "Offset into the utterance's exact text, from 0",
           lambda r: r.annotation.start),
    Column("last", "integer", "code points", "Offset just past the phrase", lambda r: r.annotation.end),
    Column("phrase", "text", "", "The words as spoken",
           lambda r: r.utterance.text[r.annotation.start : r.annotation.end]),
]
_REVIEW: Column[SpanRecord[Any]] = Column(
    "review", "text", "", _REVIEW_MEANING, lambda r: r.annotation.review)
_UNCERTAIN: Column[SpanRecord[Any]] = Column(
    "uncertain", "boolean", "", "To be checked against the recording", lambda r: r.annotation.uncertain)

SESSIONS = Table[SessionRecord]("sessions", lambda e: [SessionRecord(e, summarize_session(e.session))], [
    Column("number", "integer", "", "Position among all the client's sessions, from 1: by date, and without "
           "dates by session_label or the order of import. Empty for a kind other than session or unrecorded",
           lambda r: r.export.number),
    Column("date", "text", "", "YYYY-MM-DD; empty if pseudonymised or unconfirmed",
           lambda r: get_confirmed_date(r.export)),
    Column("day", "integer", "days", "Since the client's first session; empty if either date is unconfirmed",
           lambda r: get_confirmed_day(r.export)),
    Column("language", "text", "", "ISO 639-1 code", lambda r: r.export.session.language),
    Column("duration", "number", "seconds", "Length of the session", lambda r: r.export.session.duration),
    Column("analysed", "boolean", "", "False if the models have not finished with the session",
           lambda r: r.export.is_analyzed),
    Column("utterances", "integer", "utterances", "Rows in the utterances table",
           lambda r: len(r.export.session.utterances)),
    _define_share("therapist", "Of the talk time, or of the words where times are lacking; 0 to 1"),
    _define_share("patient", "As therapist_share"),
    Column("questions", "integer", "utterances", "Therapist utterances coded as a question",
           lambda r: r.summary.question_count),
    Column("reflections", "integer", "utterances", "Therapist utterances coded as a reflection",
           lambda r: r.summary.reflection_count),
    Column("entities_open", "integer", "entities", "Entities that nobody has reviewed",
           lambda r: r.export.review_counts["open"]),
    Column("entities_accepted", "integer", "entities", "Entities that a person confirmed",
           lambda r: r.export.review_counts["accepted"]),
    Column("entities_rejected", "integer", "entities",
           "Entities that a person rejected; they have rows only if asked for",
           lambda r: r.export.review_counts["rejected"]),
    Column("models", "text", "", "stage=version for each model that ran, separated by semicolons",
           lambda r: "; ".join(f"{stage}={name}" for stage, name in r.export.session.models.items())),
    Column("warnings", "text", "", "From reading and analysing the source",
           lambda r: " ".join(r.export.session.warnings)),
    Column("date_source", "text", "", "option, manifest, table, bundle, name (of the file), user, or "
           "unconfirmed (the source had no date); empty if recorded in the app or imported by 0.1.0",
           lambda r: r.export.position.date_source),
    *_define_talk_columns("therapist"),
    *_define_talk_columns("patient"),
    Column("kind", "text", "", ", ".join(get_args(SessionKind)), lambda r: r.export.session.kind),
])

UTTERANCES = Table[UtteranceRecord]("utterances", _list_utterances, [
    _UTTERANCE,
    Column("start", "number", "seconds", "On the recording; empty if the source has no times",
           lambda r: r.utterance.start),
    Column("end", "number", "seconds", "As start", lambda r: r.utterance.end),
    Column("speaker", "text", "", "The voice's label within the session", lambda r: r.utterance.speaker),
    _ROLE,
    Column("role_confidence", "number", "probability",
           "The model's, 0 to 1; empty if the source or a person gave the role",
           lambda r: r.utterance.role_confidence),
    Column("text", "text", "", "What was said", lambda r: r.utterance.text),
    Column("doubtful", "boolean", "", "The recogniser may have invented it; the text models skipped it",
           lambda r: r.utterance.doubtful),
    Column("behaviour", "text", "", "For the therapist: question, reflection, therapist_input or other",
           lambda r: r.utterance.behaviour),
    Column("signal", "text", "", "For the patient: the topic whose posts the language resembles; empty if "
           "unsure. Unreviewed, and no diagnosis", lambda r: r.utterance.signal and r.utterance.signal.label),
    *map(_define_score, SIGNAL_LABELS),
    Column("words", "integer", "words", "Separated by white space; a pseudonym is one word",
           lambda r: _count_words(r.utterance.text)),
    Column("seconds", "number", "seconds", "end minus start",
           lambda r: _subtract_seconds(r.utterance.end, r.utterance.start)),
    Column("latency", "number", "seconds", "start minus the previous utterance's end, where the speaker "
           "changes; negative for an overlap", _measure_latency),
    Column("talk_type", "text", "", "For the patient: change, sustain or neutral",
           lambda r: r.utterance.talk_type),
    Column("given_labels", "text", "", "Which of behaviour and talk_type a person or the input gave, and no "
           "model", lambda r: " ".join(r.utterance.given_labels) or None),
])

ENTITIES = Table[SpanRecord[Entity]]("entities", _select_spans(lambda u: u.entities), [
    *_SPAN_COLUMNS,
    Column("label", "text", "", ", ".join(LABELS), lambda r: r.annotation.label),
    Column("status", "text", "", "present, denied, or other (of someone else)",
           lambda r: r.annotation.status),
    Column("confidence", "number", "probability", "The model's, 0 to 1", lambda r: r.annotation.confidence),
    _REVIEW,
    Column("concept", "text", "", "An id that is equal for mentions of one thing, across wordings and "
           "languages; empty if none fits", lambda r: r.annotation.concept),
    Column("concept_name", "text", "", "In English", lambda r: _get_concept_name(r.annotation.concept)),
    Column("past", "boolean", "", "It is over", lambda r: r.annotation.past),
])

CONCEPTS = Table[ConceptRecord]("concepts", _list_concepts, [
    Column("concept", "text", "", "As in entities. A row counts the patient's own mentions in one session, "
           "unreviewed or accepted; a concept without any has no row", lambda r: r.concept),
    Column("concept_name", "text", "", "In English", lambda r: _get_concept_name(r.concept)),
    Column("label", "text", "", "As in entities", lambda r: r.label),
    _define_mention_count("present", "As present now"),
    _define_mention_count("past", "As over"),
    _define_mention_count("denied", "As absent"),
    _define_mention_count("other", "Of someone else"),
])

RISK = Table[RiskRecord]("risk", _list_findings, [
    Column("utterance", "integer", "", "The first utterance of the exchange",
           lambda r: r.utterance_numbers[0]),
    Column("last_utterance", "integer", "", "Its last utterance", lambda r: r.utterance_numbers[1]),
    Column("topic", "text", "", "suicide, self_harm, harm_to_others or abuse", lambda r: r.finding.topic),
    Column("status", "text", "", "disclosed (also of the past), denied or unclear",
           lambda r: r.finding.status),
    Column("confidence", "number", "probability", "The model's, 0 to 1", lambda r: r.confidence),
    Column("review", "text", "", _REVIEW_MEANING, lambda r: r.finding.review),
    Column("text", "text", "", "The passages, a line each, or the clinician's comment",
           lambda r: r.text),
    Column("source", "text", "", "transcript, or note (written by the clinician, without utterances)",
           lambda r: "note" if isinstance(r.finding, WrittenFinding) else "transcript"),
])

MEDICATIONS = Table[SpanRecord[Medication]]("medications", _select_spans(lambda u: u.medications), [
    *_SPAN_COLUMNS,
    Column("name", "text", "", "The generic name of the client's drug if it is known, or else the phrase",
           lambda r: r.annotation.name),
    Column("dose", "text", "as spoken", "The amount with its unit, such as 100 mg",
           lambda r: r.annotation.dose),
    _UNCERTAIN,
    _REVIEW,
])

MEASURES = Table[ScoreRecord]("measures", _list_scores, [
    Column("instrument", "text", "", "The questionnaire, such as PHQ-9", lambda r: r.measure.instrument),
    Column("score", "number", "points", "The day's total", lambda r: r.measure.score),
    Column("source", "text", "", "spoken (found in the transcript) or typed (by the clinician; the columns "
           "from utterance to review are then empty)", lambda r: "spoken" if r.span else "typed"),
    *map(_restrict_to_spoken, [*_SPAN_COLUMNS, _UNCERTAIN, _REVIEW]),
])

CODES = Table[CodeRecord]("codes", _list_codes, [
    _UTTERANCE,
    _ROLE,
    Column("scheme", "text", "", "From the lab's codebook", lambda r: r.applied.rating.scheme),
    Column("code", "text", "", "Empty if the rater found that none applies", lambda r: r.applied.code),
    Column("rater", "integer", "", "From 1; 0 for a settled code or a proposal",
           lambda r: r.applied.rating.rater),
    Column("state", "text", "", "draft, finished, or proposed by the model", lambda r: r.applied.state),
    Column("final", "boolean", "", "The rows to analyse: the settled code, or else the first rater's if all "
           "who finished agree", lambda r: r.applied.is_final),
    Column("confidence", "number", "probability", "The model's, 0 to 1; empty unless it proposed the code",
           lambda r: r.applied.rating.confidence),
    Column("first", "integer", "code points", "As in entities; empty for a code of the whole utterance",
           lambda r: r.applied.span and r.applied.span.start),
    Column("last", "integer", "code points", "As first", lambda r: r.applied.span and r.applied.span.end),
    Column("phrase", "text", "", "The coded words, as first",
           lambda r: r.applied.span and r.utterance.text[r.applied.span.start : r.applied.span.end]),
])
# fmt: on

TABLES: list[Table[Any]] = [SESSIONS, UTTERANCES, ENTITIES, CONCEPTS, RISK, MEDICATIONS, MEASURES, CODES]
_BUILT_IN_COLUMNS: list[Column[Any]] = [*KEY_COLUMNS, *SESSIONS.columns, *UTTERANCES.columns]
BUILT_IN_NAMES = {column.name for column in _BUILT_IN_COLUMNS}
