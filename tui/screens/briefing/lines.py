"""Formats a briefing as lines, each with its source."""

from collections.abc import Iterator
from typing import NamedTuple

from textual.content import Content

from engine.core.risk import WrittenFinding
from engine.core.sanitization import collapse_whitespace
from engine.core.session import Measure, Medication, RiskTopic, TypedScore
from engine.core.session_kinds import SESSION_KIND_NAMES
from engine.insight.changes import ConceptChange
from engine.insight.history import Fact, list_current_findings
from engine.insight.quotes import QuoteLoader
from engine.services.briefing import Briefing, ExcerptKind, NoteExcerpt
from engine.services.homework import HomeworkItem
from engine.vault import SessionInfo
from localization import N_, _, format_date, pgettext
from tui.core.formatting import quote_text
from tui.shell.routes import GoalsRoute, HistoryRoute, NoteRoute, RecordRoute, ReviewRoute
from tui.widgets.briefing_list import BriefingLine
from tui.widgets.caseload import format_due_reason
from tui.widgets.history_rows import RISK_GLYPHS, MeasureRow, MedicationRow, build_rows, join_series
from tui.widgets.risk import RISK_STATUS_NAMES, RISK_TOPIC_NAMES
from tui.widgets.wrapping import sanitize_inline

MAX_LISTED_DRUGS = 6
MAX_LISTED_NAMES = 8
MAX_PLOTTED_SCORES = 12
RISK_LABEL_STYLE = "bold $error"
EXCERPT_LABELS: dict[ExcerptKind, str] = {
    "risk": N_("Risk"),
    "summary": N_("Note"),
    "assessment": N_("Assessment"),
    "plan": N_("Plan"),
    "appointment": N_("Next session"),
    "addendum": N_("Addendum"),
}
CHANGE_TEMPLATES: dict[ConceptChange, str] = {
    "new": N_("New: {names}"),
    "returned": N_("Back again: {names}"),
    "denied": N_("Now denied: {names}"),
    "not_mentioned": N_("Not mentioned: {names}"),
}


class PassageSource(NamedTuple):
    session_id: str
    utterance_index: int
    offset: int


# A SessionInfo stands for its typed scores.
type LineSource = RecordRoute | PassageSource | HomeworkItem | SessionInfo | None
type Line = BriefingLine[LineSource]


def build_lines(briefing: Briefing, client_id: str, loader: QuoteLoader) -> list[Line]:
    """Topics without content have no line. In particular, no line says that there is no risk."""
    return [
        *(
            line
            for topic in RISK_TOPIC_NAMES
            for line in _iter_risk_lines(briefing, topic, client_id, loader)
        ),
        *(_format_excerpt(excerpt) for excerpt in briefing.excerpts if excerpt.kind == "risk"),
        *_iter_due_lines(briefing),
        *(_format_excerpt(excerpt) for excerpt in briefing.excerpts if excerpt.kind != "risk"),
        *map(format_homework, briefing.homework),
        *_iter_change_lines(briefing, client_id),
        *_iter_fact_lines(briefing, client_id),
        *_iter_goal_lines(briefing, client_id),
    ]


def _format_inline(text: str) -> str:
    return collapse_whitespace(sanitize_inline(text))


def _iter_risk_lines(
    briefing: Briefing, topic: RiskTopic, client_id: str, loader: QuoteLoader
) -> Iterator[Line]:
    facts, sessions = briefing.history.risk_findings.get(topic, []), briefing.history.sessions
    current_facts = list_current_findings(facts)
    for fact in current_facts:
        finding, session = fact.value, sessions[fact.session_index]
        source: LineSource
        if isinstance(finding, WrittenFinding):
            source, detail = NoteRoute(session.id), f"· {finding.comment}" if finding.comment else ""
        else:
            quote = loader.load_finding(fact)
            source, detail = (
                PassageSource(session.id, *finding.spans[0][:2]),
                quote_text(quote.text) if quote else "",
            )
        text = Content.assemble(
            (
                f"{_(RISK_TOPIC_NAMES[topic])}: {_(RISK_STATUS_NAMES[finding.status])}",
                RISK_GLYPHS[finding.status][1],
            ),
            (f" · {_('unread')}" if finding.review == "open" else "", "$warning"),
            f" {_format_inline(detail)}",
        )
        yield BriefingLine(_("Risk"), text, session.date, source, RISK_LABEL_STYLE, min_rows=2)
    others = [fact for fact in reversed(facts) if fact not in current_facts]
    if others:
        dates = ", ".join(
            dict.fromkeys(
                f"{format_date(sessions[f.session_index].date)} {_(RISK_STATUS_NAMES[f.value.status])}"
                for f in others
            )
        )
        text = Content.styled(
            _("{topic}, also: {dates}", topic=_(RISK_TOPIC_NAMES[topic]), dates=dates), "$muted"
        )
        yield BriefingLine(_("Risk"), text, None, HistoryRoute(client_id), RISK_LABEL_STYLE)


def _iter_due_lines(briefing: Briefing) -> Iterator[Line]:
    """Yield one line for each reason, which opens the latest session that has it."""
    for reason in dict.fromkeys(sorted((r for _info, r in briefing.due), key=lambda r: r != "unread_risk")):
        *earlier, session = (info for info, other_reason in briefing.due if other_reason == reason)
        text = format_due_reason(reason) + Content.styled(
            f" {_('and {count} more', count=len(earlier))}" * bool(earlier), "$muted"
        )
        route = ReviewRoute(session.id) if reason == "unread_risk" else NoteRoute(session.id)
        yield BriefingLine(_("Due"), text, session.date, route)
    if pending := [info for info in briefing.sessions if info.state != "ready"]:
        text = Content.styled(
            _("Not analysed, so missing from this page: {count}", count=len(pending)), "$warning"
        )
        yield BriefingLine(_("Due"), text, pending[-1].date, None)


def _format_excerpt(excerpt: NoteExcerpt) -> Line:
    session, label = excerpt.session, _(EXCERPT_LABELS[excerpt.kind])
    if excerpt.kind == "summary" and session.kind != "session":
        label = _(SESSION_KIND_NAMES[session.kind])
    lines = filter(None, (_format_inline(line).removeprefix("- ") for line in excerpt.text.splitlines()))
    text = Content.assemble(_format_draft_marker(excerpt.is_signed), " · ".join(lines))
    style = RISK_LABEL_STYLE if excerpt.kind == "risk" else "bold $primary"
    min_rows = 2 if excerpt.kind in ("risk", "assessment", "plan") else 1
    return BriefingLine(label, text, session.date, NoteRoute(session.id), style, min_rows)


def format_homework(item: HomeworkItem) -> Line:
    text = Content.assemble(
        ("✓ ", "$success") if item.is_done else ("☐ ", "$accent"),
        _format_draft_marker(item.is_signed),
        (_format_inline(item.text), "$muted" if item.is_done else ""),
    )
    return BriefingLine(_("Homework"), text, item.session.date, item, min_rows=1 if item.is_done else 2)


def _format_draft_marker(is_signed: bool) -> Content:
    return Content.styled("" if is_signed else _("draft: "), "italic $muted")


def _iter_change_lines(briefing: Briefing, client_id: str) -> Iterator[Line]:
    for change, names in briefing.changes.items():
        listed = ", ".join([*names[:MAX_LISTED_NAMES], *["…"] * (len(names) > MAX_LISTED_NAMES)])
        text = Content(_format_inline(_(CHANGE_TEMPLATES[change], names=listed)))
        date = briefing.history.sessions[briefing.history.analyzed_indices[-1]].date
        yield BriefingLine(pgettext("briefing", "Changed"), text, date, HistoryRoute(client_id))


def _iter_fact_lines(briefing: Briefing, client_id: str) -> Iterator[Line]:
    rows = build_rows(briefing.history)
    for row in rows:
        if isinstance(row, MeasureRow):
            scores = {fact.session_index: fact.value.score for fact in row.facts}.values()
            plot = "".join(map(row.get_bar, list(scores)[-MAX_PLOTTED_SCORES:]))
            text = Content.assemble(
                _format_inline(row.name),
                (f" {plot}" if len(plot) > 1 else "", "$primary"),
                " ",
                join_series(row.list_scores()),
            )
            yield _format_fact(_("Scores"), text, briefing, row.facts[-1])
    drug_rows = [row for row in rows if isinstance(row, MedicationRow)]
    for row in drug_rows[:MAX_LISTED_DRUGS]:
        text = Content(_format_inline(f"{row.name} {join_series(row.list_doses())}"))
        dosed_facts = [fact for fact in row.facts if fact.value.dose]
        if dosed_facts and dosed_facts[-1].session_index < row.facts[-1].session_index:
            date = briefing.history.sessions[dosed_facts[-1].session_index].date
            text += Content.styled(f" ({_('dose as of {date}', date=date)})", "$muted")
        yield _format_fact(_("Medication"), text, briefing, row.facts[-1])
    if names := ", ".join(row.name for row in drug_rows[MAX_LISTED_DRUGS:]):
        yield BriefingLine(
            _("Medication"),
            Content(_format_inline(_("Also: {names}", names=names))),
            None,
            HistoryRoute(client_id),
        )


def _format_fact(
    label: str, text: Content, briefing: Briefing, fact: Fact[Medication] | Fact[Measure | TypedScore]
) -> Line:
    session = briefing.history.sessions[fact.session_index]
    if isinstance(fact.value, TypedScore):
        return BriefingLine(label, text, session.date, session)
    return BriefingLine(
        label, text, session.date, PassageSource(session.id, fact.utterance_index, fact.value.start)
    )


def _iter_goal_lines(briefing: Briefing, client_id: str) -> Iterator[Line]:
    if briefing.diagnosis:
        yield BriefingLine(_("Diagnosis"), Content(briefing.diagnosis), None, GoalsRoute(client_id))
    for goal, progress in briefing.goals:
        if progress:
            text = Content.assemble(goal.text, " · ", (_format_inline(progress.text), "$accent"))
            yield BriefingLine(
                _("Goals"), text, progress.session.date, NoteRoute(progress.session.id), min_rows=2
            )
        else:
            yield BriefingLine(_("Goals"), Content(goal.text), None, GoalsRoute(client_id))
