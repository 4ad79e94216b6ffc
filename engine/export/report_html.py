"""Renders the report as one HTML file without scripts or external resources."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from engine.core.formatting import LABEL_NAMES
from engine.core.speaker_names import collect_speakers
from engine.export import report_content
from engine.export.report_findings import list_fact_sections, list_risk_rows
from engine.export.session_export import SessionExport
from engine.export.timeline import compute_timeline
from engine.insight import summarize_session
from localization import _, get_language, translate_deferred

TEMPLATES = Environment(
    loader=PackageLoader("engine.export"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    finalize=translate_deferred,
)
TEMPLATES.globals["_"] = _


def render_html_report(session_export: SessionExport) -> str:
    """Render templates/report.html, which calls functions of `report_content` by name."""
    session = session_export.session
    summary = summarize_session(session)
    return TEMPLATES.get_template("report.html").render(
        language=get_language(),
        report_content=report_content,
        label_names=LABEL_NAMES,
        session_export=session_export,
        session=session,
        risk_rows=list_risk_rows(session),
        fact_sections=list_fact_sections(session),
        speakers=collect_speakers(session.utterances),
        summary=summary,
        silence_seconds={silence.index: silence.seconds for silence in summary.silences},
        timeline=compute_timeline(session, summary) if session.utterances else None,
    )
