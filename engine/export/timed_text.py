"""Renders WebVTT subtitles, and the f4 text format that MAXQDA imports."""

from html import escape

from engine.core.formatting import DATA_ROLE_NAMES
from engine.core.sanitization import collapse_whitespace
from engine.core.session import Session
from engine.core.speaker_names import collect_speakers
from engine.export.report_content import format_doubtful_suffix, format_speaker
from engine.export.session_export import SessionExport

_SECONDS_PER_WORD = 0.4


def compute_time_ranges(session: Session) -> list[tuple[float, float] | None]:
    """Return each utterance's (start, end), or None. A single missing time is taken from the neighbor."""
    utterances = session.utterances
    time_ranges: list[tuple[float, float] | None] = []
    next_starts: list[float | None] = []
    next_start = None
    for utterance in reversed(utterances):
        next_starts.append(next_start)
        next_start = next_start if utterance.start is None else utterance.start
    last_end = 0.0
    for utterance, next_start in zip(utterances, reversed(next_starts), strict=True):
        if utterance.start is None and utterance.end is None:
            time_ranges.append(None)
            continue
        start = min(last_end, utterance.end or 0) if utterance.start is None else utterance.start
        end = next_start if utterance.end is None else utterance.end
        if end is None or end <= start:
            end = start + _SECONDS_PER_WORD * max(1, len(utterance.text.split()))
        time_ranges.append((start, last_end := end))
    return time_ranges


def render_vtt(session_export: SessionExport) -> str | None:
    """Return the WebVTT text, or None for a session without timestamps."""
    cues: list[tuple[tuple[float, float], list[str]]] = []
    pending_lines: list[str] = []
    speakers = collect_speakers(session_export.session.utterances)
    for utterance, time_range in zip(
        session_export.session.utterances, compute_time_ranges(session_export.session), strict=True
    ):
        if text := collapse_whitespace(utterance.text):
            speaker = collapse_whitespace(format_speaker(utterance, speakers, DATA_ROLE_NAMES))
            text += format_doubtful_suffix(utterance)
            pending_lines.append(f"<v {escape(speaker, False)}>{escape(text, False)}</v>")
        if time_range and pending_lines:
            cues.append((time_range, []))
        if cues:  # an utterance without timestamps is appended to the previous cue
            cues[-1][1].extend(pending_lines)
            pending_lines = []
    blocks = [
        "\n".join([f"{format_cue_time(start)} --> {format_cue_time(end)}", *lines])
        for (start, end), lines in sorted(cues)
    ]
    return "\n\n".join(["WEBVTT", f"NOTE {session_export.review_state}", *blocks]) + "\n" if cues else None


def render_f4_text(session_export: SessionExport) -> str:
    paragraphs = [f"{session_export.title}, {session_export.review_state}"]
    speakers = collect_speakers(session_export.session.utterances)
    for utterance, time_range in zip(
        session_export.session.utterances, compute_time_ranges(session_export.session), strict=True
    ):
        timestamp = f" #{format_cue_time(time_range[1])[:-2].replace('.', '-')}#" if time_range else ""
        speaker, text = map(
            collapse_whitespace, (format_speaker(utterance, speakers, DATA_ROLE_NAMES), utterance.text)
        )
        paragraphs.append(f"{speaker}: {text}{format_doubtful_suffix(utterance)}{timestamp}")
    return "\ufeff" + "\r\n\r\n".join(paragraphs) + "\r\n"  # Windows programs detect UTF-8 by the BOM


def format_cue_time(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
