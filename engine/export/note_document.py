"""Renders the note as a document of its own. `SessionExport.note_blocks` must not be empty.

The whole document is in the note's language, which is the session's.
"""

from engine.export.docx_markup import GRAY, SMALL, build_docx, render_paragraph, render_run
from engine.export.note_blocks import BlockStyle, NoteBlock
from engine.export.report_content import PSEUDONYM_DISCLAIMER, format_subtitle
from engine.export.report_html import TEMPLATES
from engine.export.session_export import SessionExport
from localization import _, use_language

DOCX_STYLES: dict[BlockStyle, str] = {
    "title": "Title",
    "detail": "Normal",
    "heading": "Heading2",
    "statement": "ListBullet",
    "paragraph": "Normal",
    "signature": "Signature",
}


def render_html_note(session_export: SessionExport) -> str:
    language = session_export.session.language
    with use_language(language or ""):
        return TEMPLATES.get_template("note.html").render(
            blocks=_list_blocks(session_export), language=language
        )


def render_docx_note(session_export: SessionExport) -> bytes:
    with use_language(session_export.session.language or ""):
        return build_docx(map(_render_block, _list_blocks(session_export)), _("Session note"))


def _render_block(block: NoteBlock) -> str:
    return render_paragraph(
        DOCX_STYLES[block.style],
        render_run(block.text, GRAY if block.style == "detail" else ""),
        render_run(f" ({block.citation})" if block.citation else "", SMALL),
    )


def _list_blocks(session_export: SessionExport) -> list[NoteBlock]:
    """Add the client below the title. A plain-text or pseudonymized note gets the title of the report."""
    blocks = list(session_export.note_blocks)
    title = blocks.pop(0) if blocks[0].style == "title" else None
    if title and session_export.date:
        header = [title, NoteBlock("detail", session_export.client)]
    else:
        header = [
            NoteBlock("title", session_export.title),
            NoteBlock("detail", format_subtitle(session_export)),
        ]
    header += [] if session_export.date else [NoteBlock("detail", PSEUDONYM_DISCLAIMER)]
    return header + blocks
