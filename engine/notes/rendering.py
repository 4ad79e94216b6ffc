"""Converts the content of a note to plain text, and plain text back to sections."""

import datetime
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import PureWindowsPath

from engine.core.errors import UserError
from engine.core.formatting import format_timestamp
from engine.core.messages import UserMessage
from engine.core.passages import get_time_at_offset
from engine.core.session import LANGUAGES, Session, SessionKind
from engine.notes.anchors import Passage
from engine.notes.content import NoteContent, NoteSection, NoteStatement
from engine.notes.localization import NoteStrings
from engine.notes.statements import PARAGRAPH_TOPICS, Draft
from engine.notes.template import ASSESSMENT_SECTION_ID, list_templates, load_template
from localization import format_date, use_language

NOT_ANALYZED_NOTICE = UserMessage(
    "This session has no analysis for a draft. Analyse it again to get a full one."
)
LANGUAGE_NOTICE = UserMessage(
    "The draft supports only English and German, so it may miss risk and other content. Read the transcript."
)
EMPTY_NOTICE = UserMessage("Nothing in this session was selected for the draft. Read the transcript.")


def render_content(content: NoteContent) -> str:
    blocks = ["\n".join(content.header)]
    blocks += [
        f"{section.heading.upper()}\n{render_section(section, is_prose=bool(content.model))}".rstrip()
        for section in content.sections
    ]
    return "\n\n".join(filter(None, blocks))


def render_section(section: NoteSection, *, citations: bool = True, is_prose: bool = False) -> str:
    """Return the statements as a list, or in paragraphs if `is_prose`, followed by the clinician's text."""
    lines = [
        ("" if is_paragraph else "- ") + join_statements(statements, citations=citations)
        for is_paragraph, statements in group_statements(section, is_prose=is_prose)
    ]
    return ("\n\n" if is_prose else "\n").join([*lines, section.text.strip()]).strip()


def group_statements(section: NoteSection, *, is_prose: bool) -> Iterator[tuple[bool, list[NoteStatement]]]:
    """Yield True with the statements of a paragraph, or False with one list item, such as a risk finding."""

    def get_paragraph_topic(statement: NoteStatement) -> str | None:
        return PARAGRAPH_TOPICS.get(statement.kind) if is_prose else None

    for topic, group in groupby(section.included_statements, get_paragraph_topic):
        statements = list(group)
        yield from [(True, statements)] if topic else ((False, [each]) for each in statements)


def join_statements(statements: list[NoteStatement], *, citations: bool = True) -> str:
    return " ".join(f"{s.text} ({s.citation})" if citations and s.citation else s.text for s in statements)


def format_header(
    date: datetime.date | None, session: Session, model: str | None, strings: NoteStrings
) -> tuple[str, ...]:
    """A custom `model` is identified by its path, whose directories may contain a name and are omitted."""
    with use_language(strings.language):
        title = date and strings.entry_titles.get(session.kind, strings.title).format(date=format_date(date))
    lines = [
        title,
        session.duration and _format_duration(session.duration, session.kind, strings),
        model and strings.model.format(model=PureWindowsPath(model).name),
    ]
    return tuple(line for line in lines if line)


def _format_duration(seconds: float, kind: SessionKind, strings: NoteStrings) -> str:
    if kind in ("session", "dictation"):
        return strings.duration.format(format_timestamp(seconds))
    return strings.entry_duration.format(minutes=round(seconds / 60))


def format_citation(session: Session, passage: Passage, strings: NoteStrings) -> str:
    """Return the start time of `passage`, or else the end time or number of its utterance."""
    utterance = session.utterances[passage.utterance]
    if (seconds := get_time_at_offset(utterance, passage.start)) is not None:
        return format_timestamp(seconds)
    if utterance.end is not None:
        return strings.before_time.format(format_timestamp(utterance.end))
    return strings.turn.format(passage.utterance + 1)


def list_draft_notices(draft: Draft, session: Session) -> list[str]:
    """Return the reasons why `draft` may be incomplete. They are not part of the note."""
    if session.kind != "session":
        return []
    notices: list[str] = []
    if session.utterances and "salience" not in session.models:
        notices.append(NOT_ANALYZED_NOTICE)
    elif not any(section.statements for section in draft.sections):
        notices.append(EMPTY_NOTICE)
    if session.utterances and session.language not in LANGUAGES:
        notices.append(LANGUAGE_NOTICE)
    return notices


def load_section_ids() -> dict[str, str]:
    """Return the section ids of all templates by upper-case heading."""
    ids_by_heading: dict[str, str] = {}
    for name in list_templates():
        with suppress(UserError):  # an invalid template is reported when it is selected
            for section in load_template(name).sections:
                for language in LANGUAGES:
                    ids_by_heading.setdefault(section.get_heading(language).upper(), section.id)
    return ids_by_heading


def parse_sections(text: str, ids_by_heading: dict[str, str] | None = None) -> list[NoteSection]:
    """Split a plain-text note at the headings of `load_section_ids`. The first section has no id."""
    ids_by_heading = ids_by_heading or load_section_ids()
    blocks: list[list[str]] = [[""]]
    for line in text.split("\n"):
        if line.strip() in ids_by_heading:
            blocks.append([line.strip()])
        else:
            blocks[-1].append(line)
    return [
        NoteSection(ids_by_heading.get(heading, ""), heading, "\n".join(lines).strip())
        for heading, *lines in blocks
    ]


def lacks_assessment(sections: list[NoteSection]) -> bool:
    return any(section.id == ASSESSMENT_SECTION_ID and section.is_empty for section in sections)
