"""Collects what a clinician needs before a session. The caller logs the view."""

import datetime
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Literal, NamedTuple

from engine import notes
from engine.core.risk import WrittenFinding
from engine.core.session_kinds import SESSION_KINDS
from engine.insight.changes import ConceptChange, list_concept_changes
from engine.insight.history import ClientHistory, list_current_findings
from engine.notes import Note
from engine.notes.entries import SUMMARY_SECTION_ID
from engine.notes.rendering import load_section_ids, parse_sections
from engine.notes.sections import SavedNote, load_saved_notes
from engine.notes.template import ASSESSMENT_SECTION_ID, Template
from engine.services.caseload import DueReason, get_due_reason
from engine.services.goals import (
    GoalProgress,
    list_goal_progress,
    load_treatment_plan,
    remove_reference_lines,
)
from engine.services.history import load_history
from engine.services.homework import HomeworkItem, list_homework, remove_homework_lines
from engine.vault import SessionInfo, Vault
from engine.vault.session_info import list_held_sessions
from engine.vault.treatment_plan import Goal

ExcerptKind = Literal["risk", "summary", "assessment", "plan", "appointment", "addendum"]

MAX_RISK_EXCERPTS = 3
HOMEWORK_SESSION_COUNT = 3  # open homework is listed from this many held sessions
EXCERPT_KINDS_BY_SECTION: dict[str, ExcerptKind] = {SUMMARY_SECTION_ID: "summary", "plan": "plan"}


class NoteExcerpt(NamedTuple):
    kind: ExcerptKind
    session: SessionInfo
    text: str
    is_signed: bool


@dataclass(frozen=True)
class Briefing:
    sessions: list[SessionInfo]  # oldest first
    history: ClientHistory
    changes: dict[ConceptChange, list[str]]
    excerpts: list[NoteExcerpt]
    homework: list[HomeworkItem]  # newest session first
    diagnosis: str
    goals: list[tuple[Goal, GoalProgress | None]]  # the active ones, with their latest progress
    due: list[tuple[SessionInfo, DueReason]]  # oldest first

    @property
    def session_dates(self) -> list[datetime.date]:
        return [info.date for info in self.sessions if info.kind in SESSION_KINDS]


def load_briefing(vault: Vault, client_id: str, template: Template, *, signals: bool) -> Briefing:
    """`template` is that of the draft which stands in for a note that was never saved."""
    sessions = vault.sessions.all(client_id)
    stored_notes = load_saved_notes(vault, sessions[::-1])
    note_states = {info.id: note.state for info, note in stored_notes}
    note_texts = [(info, note.text_with_addenda) for info, note in stored_notes]
    history = load_history(vault, client_id, sessions, stored_notes, signals=signals)
    plan = load_treatment_plan(vault, client_id)
    recent_notes = [
        (info, note)
        for info in _list_recent_sessions(sessions, 1)
        if (note := _load_or_draft_note(vault, info, template, signals))
    ]
    reasons = (get_due_reason(s, note_states.get(s.id, "none"), signals=signals) for s in sessions)
    active_goals = [goal for goal in plan.goals if goal.status == "active"]
    assessments = _remove_lines(
        _iter_written_excerpts(stored_notes, ASSESSMENT_SECTION_ID, "assessment"), (), active_goals
    )
    finding_lines = {  # these are listed as findings
        fact.value.line
        for facts in history.risk_findings.values()
        for fact in list_current_findings(facts)
        if isinstance(fact.value, WrittenFinding)
    }
    risk_excerpts = _remove_lines(_iter_written_excerpts(stored_notes, "risk", "risk"), finding_lines, ())
    recent_excerpts = (
        excerpt for info, note in recent_notes for excerpt in _iter_recent_excerpts(info, note)
    )
    return Briefing(
        sessions=sessions,
        history=history,
        changes=list_concept_changes(history),
        excerpts=[
            *islice(risk_excerpts, MAX_RISK_EXCERPTS),
            *islice(assessments, 1),
            *_remove_lines(recent_excerpts, finding_lines, active_goals),
        ],
        homework=list(_iter_homework(vault, sessions, recent_notes)),
        diagnosis=plan.diagnosis,
        goals=[(goal, next(iter(list_goal_progress(goal, note_texts)), None)) for goal in active_goals],
        due=[(info, reason) for info, reason in zip(sessions, reasons, strict=True) if reason],
    )


def _list_recent_sessions(sessions: Sequence[SessionInfo], day_count: int) -> list[SessionInfo]:
    """Return the sessions and entries since the last `day_count` days on which a ready session was held."""
    held_dates = sorted({info.date for info in list_held_sessions(sessions)})
    return [s for s in sessions if len(held_dates) < day_count or s.date >= held_dates[-day_count]]


def _load_or_draft_note(vault: Vault, info: SessionInfo, template: Template, signals: bool) -> Note | None:
    note = notes.load_current_note(vault, info.id, signals=signals)
    if note is None and info.state == "ready" and info.has_client_speech:
        composer = notes.load_composer(vault, info.id, signals=signals)
        return notes.compose_note(composer, notes.NoteEdits(template))
    return note


def _iter_homework(
    vault: Vault, sessions: Sequence[SessionInfo], recent_notes: Iterable[tuple[SessionInfo, Note]]
) -> Iterator[HomeworkItem]:
    """Yield all homework of `recent_notes`, and the open homework of the stored notes before them.

    Those are not drafted again, so only a signed one contributes the agreements of its transcript.
    """
    current_notes = {info.id: note for info, note in recent_notes}
    for info in reversed(_list_recent_sessions(sessions, HOMEWORK_SESSION_COUNT)):
        if note := current_notes.get(info.id) or notes.load_note(vault, info.id):
            items = list_homework(vault, info, note)
            yield from (item for item in items if info.id in current_notes or not item.is_done)


def _remove_lines(
    excerpts: Iterable[NoteExcerpt], lines: Container[str], goals: Sequence[Goal]
) -> Iterator[NoteExcerpt]:
    """Remove what the briefing lists separately: `lines`, homework and the progress on `goals`."""
    for excerpt in excerpts:
        remaining = (line for line in excerpt.text.splitlines() if line.strip() not in lines)
        text = remove_reference_lines(remove_homework_lines("\n".join(remaining)), goals)
        # An entry is listed even without a summary, since it shows that there was a contact.
        if text.strip() or (excerpt.kind == "summary" and excerpt.session.kind != "session"):
            yield excerpt._replace(text=text)


def _iter_recent_excerpts(info: SessionInfo, note: Note) -> Iterator[NoteExcerpt]:
    sections = note.list_sections()
    texts: list[tuple[ExcerptKind, str]] = []
    for section in sections:
        if len(sections) == 1 and not section.id:  # plain text without headings
            texts.append(("summary", section.text))
        elif section.id in EXCERPT_KINDS_BY_SECTION:
            texts.append((EXCERPT_KINDS_BY_SECTION[section.id], section.text))
        texts += [("appointment", s.text) for s in section.included_statements if s.kind == "appointment"]
    texts += [("addendum", addendum.text) for addendum in note.addenda]
    return (NoteExcerpt(kind, info, text, bool(note.finalised)) for kind, text in texts)


def _iter_written_excerpts(
    stored_notes: Sequence[tuple[SessionInfo, SavedNote]], section_id: str, kind: ExcerptKind
) -> Iterator[NoteExcerpt]:
    """Yield the clinician's own text in the section `section_id`, in the order of `stored_notes`."""
    get_section_ids = cache(load_section_ids)
    for info, note in stored_notes:
        for section in note.edits.sections if note.edits else parse_sections(note.text, get_section_ids()):
            if section.id == section_id and section.text.strip():
                yield NoteExcerpt(kind, info, section.text, bool(note.finalised))
