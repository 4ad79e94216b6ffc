"""Renders the report as a DOCX document."""

from collections.abc import Iterator

from engine.core.formatting import LABEL_NAMES
from engine.core.session import Entity, Session
from engine.core.speaker_names import collect_speakers
from engine.export import report_content
from engine.export.docx_markup import BOLD, GRAY, SMALL, build_docx, render_paragraph, render_run
from engine.export.report_content import LABEL_COLORS, REVIEW_SYMBOLS, format_start
from engine.export.report_findings import FindingRow, list_fact_sections, list_risk_rows
from engine.export.session_export import SessionExport
from engine.insight import SessionSummary, summarize_session
from localization import _, translate_deferred

_UNDERLINE_STYLES = {"accepted": "single", "open": "dotted"}


def render_docx_report(session_export: SessionExport) -> bytes:
    return build_docx(
        _render_body(session_export, summarize_session(session_export.session)), _("Session report")
    )


def _render_body(session_export: SessionExport, summary: SessionSummary) -> Iterator[str]:
    session = session_export.session
    yield render_paragraph("Title", render_run(session_export.title))
    yield render_paragraph("Subtitle", render_run(report_content.format_subtitle(session_export)))
    for name, value in report_content.list_summary_rows(session_export, summary):
        yield render_paragraph("Entry", render_run(f"{_(name)}\t", GRAY), render_run(value))
    yield from (
        render_paragraph("Normal", render_run(text, SMALL))
        for text in report_content.list_disclaimers(session_export)
    )
    yield from _render_findings(session, _("Said about risk"), list_risk_rows(session))
    for heading, note in ((_("Note"), session_export.note), (_("Private note"), session_export.private_note)):
        if note:
            yield render_paragraph("Heading1", render_run(heading))
            yield from (render_paragraph("Normal", render_run(block)) for block in note.split("\n\n"))
    for heading, rows in list_fact_sections(session):
        yield from _render_findings(session, heading, rows)
    if summary.signals:
        yield render_paragraph("Heading1", render_run(report_content.format_signals_heading(summary)))
    for passage in report_content.select_passages(summary):
        text = _format_quote(report_content.format_signal(passage), passage.quote)
        yield render_paragraph(
            "Entry", render_run(f"{format_start(session, passage.index)}\t", GRAY), render_run(text)
        )
    if groups_by_label := report_content.group_entities(session):
        yield render_paragraph("Heading1", render_run(_("Tags"))) + render_paragraph(
            "Normal", render_run(report_content.format_legend(), SMALL)
        )
    for label, groups in groups_by_label.items():
        for group in groups:
            name = (
                render_run(LABEL_NAMES[label], _render_shading(LABEL_COLORS[label]))
                if group is groups[0]
                else ""
            )
            positions = ", ".join(format_start(session, index) for index in dict.fromkeys(group.indices))
            yield render_paragraph(
                "Entry",
                name,
                render_run(f"\t{REVIEW_SYMBOLS[group.review]} {group.text} "),
                render_run(positions, SMALL),
            )
    yield render_paragraph("Heading1", render_run(_("Transcript")))
    speakers = collect_speakers(session.utterances)
    for index, utterance in enumerate(session.utterances):
        prefix = render_run(f"{format_start(session, index)}\t", GRAY) + render_run(
            f"{translate_deferred(report_content.format_speaker(utterance, speakers))}\t", BOLD
        )
        runs = (
            _render_entity(fragment, entity) if entity else render_run(fragment)
            for fragment, entity in report_content.split_at_entities(utterance)
        )
        yield render_paragraph(
            "Turn", prefix, *runs, render_run(report_content.format_doubtful_suffix(utterance), GRAY)
        )
    yield render_paragraph("Normal", render_run(report_content.format_provenance(session_export), SMALL))


def _render_findings(session: Session, heading: str, rows: list[FindingRow]) -> Iterator[str]:
    if rows:
        yield render_paragraph("Heading1", render_run(heading))
    for row in rows:
        yield render_paragraph(
            "Entry",
            render_run(f"{format_start(session, row.utterance)}\t", GRAY),
            render_run(row.summary, BOLD),
            render_run(f" {_(row.review)}", SMALL),
            *(render_run("\n" + _format_quote(speaker, quote)) for speaker, quote in row.quotes),
        )


def _format_quote(source: str, quote: str) -> str:
    return _("{source}: “{quote}”", source=source, quote=quote)


def _render_entity(text: str, entity: Entity) -> str:
    underline = _UNDERLINE_STYLES.get(entity.review)
    properties = (
        f'<w:u w:val="{underline}"/>{_render_shading(LABEL_COLORS[entity.label])}'
        if underline
        else "<w:strike/>"
    )
    return render_run(text, properties) + render_run(
        f" [{report_content.format_entity_caption(entity)}]", SMALL
    )


def _render_shading(color: str) -> str:
    return f'<w:shd w:val="clear" w:color="auto" w:fill="{color}"/>'
