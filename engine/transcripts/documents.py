"""Extracts unformatted paragraphs and tables from DOCX, HTML and RTF."""

import re
from collections.abc import Iterator

from lxml import etree
from msgspec.structs import replace
from striprtf.striprtf import rtf_to_text

from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.core.sanitization import collapse_whitespace
from engine.transcripts.boilerplate import is_title
from engine.transcripts.columns import Row, map_columns_by_content, map_columns_by_header
from engine.transcripts.raw_transcript import (
    Line,
    RawTranscript,
    check_line_count,
    format_locations,
    split_lines,
)
from engine.transcripts.tables import convert_table, normalize_row

MAX_NESTING_DEPTH = 256  # libxml2's own limit
_DOCX_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_HTML_BLOCKS = {"p", "div", "li", "dt", "tr", "blockquote", "pre", "section", *(f"h{n}" for n in range(1, 7))}
_NOSCRIBE_ANCHOR = re.compile(r"ts_(\d{1,10})_(\d{1,10})")


def read_docx(content: bytes) -> list[RawTranscript]:
    try:
        root = etree.fromstring(content, etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError:
        raise UserError(
            "the document is damaged, or nested over {max_nesting_depth} deep. Save it again.",
            max_nesting_depth=MAX_NESTING_DEPTH,
        ) from None
    # Remove the sources of tracked moves, fallback copies of drawings, and tab stop definitions.
    etree.strip_elements(root, "{*}moveFrom", "{*}Fallback", "{*}pPr", with_tail=False)
    blocks: list[Line | list[Row]] = []
    for number, block in enumerate(_find_outermost(root, "p", "tbl"), 1):
        check_line_count(number)
        if etree.QName(block).localname == "p":
            blocks += split_lines(_extract_docx_text(block), number)
        else:
            blocks.append(
                [
                    normalize_row(map(_extract_docx_text, _find_outermost(r, "tc")))
                    for r in _find_outermost(block, "tr")
                ]
            )
    return _build_transcripts(blocks)


def _find_outermost(parent: etree._Element, *names: str) -> Iterator[etree._Element]:
    for child in parent.iterchildren("{*}*"):
        if child.tag.rpartition("}")[2] in names:
            yield child
        else:
            yield from _find_outermost(child, *names)


def _extract_docx_text(element: etree._Element) -> str:
    parts = []
    for node in element.iter("{*}t", "{*}p", *(f"{{*}}{name}" for name in _DOCX_CHARACTERS)):
        name = node.tag.rpartition("}")[2]
        parts.append((node.text or "") if name == "t" else _DOCX_CHARACTERS.get(name, "\n"))
    return "".join(parts)


def read_html(text: str) -> list[RawTranscript]:
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, remove_comments=True, remove_pis=True)
    root = etree.fromstring(text.encode(), parser)
    if any(error.level == etree.ErrorLevels.FATAL for error in parser.error_log):
        raise UserError(
            "the page is nested over {max_nesting_depth} deep, or too large. Save it as plain text.",
            max_nesting_depth=MAX_NESTING_DEPTH,
        )
    if root is None:
        return []
    etree.strip_elements(root, "head", "script", "style", "template", "noscript", with_tail=False)
    extractor = _HtmlBlockExtractor()
    extractor.visit(root, preformatted=False)
    extractor.flush()
    return _build_transcripts(extractor.blocks)


class _HtmlBlockExtractor:
    def __init__(self) -> None:
        self.blocks: list[Line | list[Row]] = []
        self._parts: list[str] = []

    def visit(self, element: etree._Element, preformatted: bool) -> None:
        anchor = _NOSCRIBE_ANCHOR.match(element.get("name", "")) if element.tag == "a" else None
        preformatted = preformatted or element.tag == "pre"
        if element.tag in _HTML_BLOCKS or element.tag == "table" or anchor:
            self.flush()
        if element.tag == "table":
            for boundary in element.iter("br", "p", "div", "td"):
                boundary.tail = " " + (boundary.tail or "")
            rows = _find_outermost(element, "tr")
            self.blocks.append(
                [normalize_row("".join(c.itertext()) for c in _find_outermost(r, "td", "th")) for r in rows]
            )
            return
        self._parts.append("\n" if element.tag in ("br", "dd") else "")
        self._append_text(element.text, preformatted)
        for child in element:
            self.visit(child, preformatted)
            self._append_text(child.tail, preformatted)
        if anchor:
            self.flush(int(anchor[1]) / 1000, int(anchor[2]) / 1000)
        elif element.tag in _HTML_BLOCKS:
            self.flush()

    def _append_text(self, text: str | None, preformatted: bool) -> None:
        self._parts.append((text or "") if preformatted else re.sub(r"[ \t\r\n]+", " ", text or ""))

    def flush(self, start: float | None = None, end: float | None = None) -> None:
        lines = split_lines("".join(self._parts), len(self.blocks) + 1)
        self.blocks += [replace(line, start=start, end=end) for line in lines]
        self._parts = []


def read_rtf(text: str) -> str:
    try:
        plain: str = rtf_to_text(text)
    except (ValueError, LookupError, TypeError, OverflowError):
        raise UserError("the RTF is damaged. Open it in a word processor and save it as DOCX.") from None
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogate pairs


def _build_transcripts(blocks: list[Line | list[Row]]) -> list[RawTranscript]:
    """Convert the tables if they contain the conversation, otherwise all text in document order."""
    paragraphs = [block for block in blocks if isinstance(block, Line)]
    tables = [block for block in blocks if not isinstance(block, Line)]
    rows = [row for table in tables for row in table]  # rejoins tables split by page breaks
    table_chars = sum(len(text) for row in rows for text in row)
    if table_chars > sum(len(line.text) for line in paragraphs) / 2:
        mapping = map_columns_by_header(rows) or map_columns_by_content(rows)
        if mapping and (transcripts := convert_table(rows, mapping)):
            if omitted_numbers := [line.number for line in paragraphs if not is_title(line.text)]:
                transcripts[0].warnings.append(
                    UserMessage(
                        "Text outside the table is left out: {locations}.",
                        locations=format_locations(omitted_numbers, "paragraph"),
                    )
                )
            return transcripts
    lines: list[Line] = []
    for block in blocks:
        if isinstance(block, Line):
            lines.append(block)
        else:
            number = lines[-1].number + 1 if lines else 1  # a table counts as one paragraph
            lines += [Line(_format_row(row), number) for row in block if any(row)]
    return [RawTranscript(lines)]


def _format_row(row: Row) -> str:
    first, *rest = filter(None, row)
    return f"{first}\t{collapse_whitespace(' '.join(rest))}".rstrip()
