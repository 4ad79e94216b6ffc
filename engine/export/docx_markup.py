"""Builds a DOCX package from paragraphs that are rendered as XML strings."""

import io
from collections.abc import Iterable
from functools import cache
from zipfile import ZipFile

from engine.export.archive import ArchiveWriter
from engine.export.markup import XML_DECLARATION, escape_xml
from localization import translate_deferred

_DOCUMENT_START = (
    '<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>'
)
_A4_SECTION = (
    '<w:sectPr><w:pgSz w:w="11906" w:h="16838"/><w:pgMar w:top="1134" w:right="1134" w:bottom="1134" '
    'w:left="1134" w:header="567" w:footer="567" w:gutter="0"/></w:sectPr>'
)
BOLD = "<w:b/>"
GRAY = '<w:color w:val="59636E"/>'
SMALL = GRAY + '<w:sz w:val="16"/>'


@cache
def _build_template(title: str) -> dict[str, bytes]:
    """Return the parts of an empty, styled DOCX.

    The body is rendered as an XML string, which is many times faster than python-docx objects.
    """
    import docx
    from docx.enum.style import WD_STYLE_TYPE
    from docx.shared import Cm, Pt

    document = docx.Document()
    normal = document.styles["Normal"]
    normal.font.name, normal.font.size, normal.paragraph_format.space_after = "Calibri", Pt(10.5), Pt(4)
    for name, tab_stops in (("Entry", [3.2]), ("Turn", [1.6, 4.2])):
        style = document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.base_style, paragraph_format = normal, style.paragraph_format
        paragraph_format.left_indent, paragraph_format.first_line_indent = (
            Cm(tab_stops[-1]),
            Cm(-tab_stops[-1]),
        )
        for stop in tab_stops:
            paragraph_format.tab_stops.add_tab_stop(Cm(stop))
    signature = document.styles.add_style("Signature", WD_STYLE_TYPE.PARAGRAPH)
    signature.base_style, signature.font.bold, signature.paragraph_format.space_before = normal, True, Pt(14)
    properties = document.core_properties
    properties.author, properties.comments, properties.title = "", "", title
    document.save(buffer := io.BytesIO())
    with ZipFile(buffer) as package:
        return {name: package.read(name) for name in package.namelist()}


def build_docx(paragraphs: Iterable[str], title: str) -> bytes:
    """`title` is a document property, which programs list in recent files: it must name no client."""
    document_xml = (
        f"{XML_DECLARATION}{_DOCUMENT_START}{''.join(paragraphs)}{_A4_SECTION}</w:body></w:document>"
    )
    parts = _build_template(title) | {"word/document.xml": document_xml.encode()}
    with ArchiveWriter(buffer := io.BytesIO()) as package:
        for name, content in parts.items():
            package.add_member(name, content)
    return buffer.getvalue()


def render_paragraph(style: str, *runs: str) -> str:
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr>{"".join(runs)}</w:p>'


def render_run(text: str, properties: str = "") -> str:
    start_tag = '<w:t xml:space="preserve">'
    content = (
        escape_xml(translate_deferred(text))
        .replace("\t", f"</w:t><w:tab/>{start_tag}")
        .replace("\n", f"</w:t><w:br/>{start_tag}")
    )
    return f"<w:r><w:rPr>{properties}</w:rPr>{start_tag}{content}</w:t></w:r>" if text else ""
