"""Detects a file's container format from its content and dispatches to the reader."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from charset_normalizer import from_bytes

from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.core.session import Session
from engine.transcripts.archive import MAX_FILE_BYTES, open_archive, read_xml_members
from engine.transcripts.bundle import is_bundle, is_encrypted_bundle, read_bundle
from engine.transcripts.chat import is_chat, read_chat
from engine.transcripts.delimited import parse_tables, read_delimited
from engine.transcripts.documents import read_docx, read_html, read_rtf
from engine.transcripts.elan import is_elan, read_elan
from engine.transcripts.json_files import looks_like_json, read_json
from engine.transcripts.parsed_session import ParsedSession
from engine.transcripts.raw_transcript import RawTranscript, split_lines
from engine.transcripts.textgrid import is_textgrid, read_textgrid
from engine.transcripts.turns import parse_transcript
from engine.transcripts.unknown_formats import XML_COMMENTS, reject_unknown_format
from engine.transcripts.workbook import read_sheets, read_workbook

_ZIP_MAGIC = b"PK\x03\x04"
_UTF16_BOMS = (b"\xff\xfe", b"\xfe\xff")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # unrestricted, "José" can decode as "Josť"
_UTF16_BY_NUL_INDEX = {0: ["utf_16_be"], 1: ["utf_16_le"]}
_UNSUPPORTED_BY_MAGIC = {
    b"%PDF": UserMessage("the file is a PDF, whose text has no reliable order. Save it as DOCX or TXT."),
    b"\xd0\xcf\x11\xe0": UserMessage(
        "the file is an old or password-protected Office file. Save it as plain DOCX or XLSX."
    ),
    b"age-encryption.org/": UserMessage(
        "the file is encrypted with age. Decrypt it with `age -d` and import the zip."
    ),
}
_PLAYLIST_MAGICS = (b"ffconcat", b"#EXTM3U", b"[playlist]")
_RECORDING_SUFFIX = re.compile(
    r"\.(wav|mp[34]|m4[abv]|aac|flac|og[ga]|opus|wm[av]|aiff?|webm|mov|mkv|ds[s2])"
)
_CODE_FENCE = re.compile(r"^```\w*(?=\r?$)", re.M)
# 0x15 is text: CHAT encloses its times in it.
_CONTROL_BYTE = re.compile(rb"[\x01-\x08\x0e-\x14\x16-\x1a\x1c-\x1f]")
_ANNOTATION_FORMATS = ((is_chat, read_chat), (is_elan, read_elan), (is_textgrid, read_textgrid))
_HTML_START = re.compile(
    rf"\s*(<\?xml[^>]*>\s*)?{XML_COMMENTS}<(!doctype html|"
    r"(html|head|meta|title|style|body|div|table|p|h[1-6]|span|section|article|[ou]l|b|strong)(?![\w-]))",
    re.I,
)


def is_transcript(path: Path) -> bool:
    """Return True if `path` is text or a document, and not a recording. Reads only the file header."""
    header = _read_header(path)
    if header.startswith((_ZIP_MAGIC, b"{\\rtf", *_UNSUPPORTED_BY_MAGIC)):
        return True
    # Text with an audio or video suffix is a failed download or a playlist, never a conversation.
    return (
        _is_text(header)
        and not header.startswith(_PLAYLIST_MAGICS)
        and not _RECORDING_SUFFIX.match(path.suffix.lower())
    )


def read_sessions(path: Path, passphrase: str | None = None) -> list[Session]:
    """Return every session in the file. Roles are set only where the file specifies them."""
    return [parsed.session for parsed in read_parsed_sessions(path, passphrase)]


def read_parsed_sessions(path: Path, passphrase: str | None = None) -> list[ParsedSession]:
    with _prefix_errors_with_filename(path):
        if not _is_zip(path):
            return _parse_text_file(path)
        with open_archive(path) as archive:
            if is_bundle(archive):
                return read_bundle(archive, passphrase)
            members = read_xml_members(archive)
        return _parse_office_file(members)


def needs_passphrase(path: Path) -> bool:
    """Return True for an encrypted bundle. Errors give False; `read_sessions` reports their cause."""
    with suppress(UserError, OSError):
        if path.is_file() and _is_zip(path):
            with open_archive(path) as archive:
                return is_encrypted_bundle(archive)
    return False


def read_tables(path: Path) -> Iterator[list[list[str]]]:
    """Yield the cells of each sheet of a workbook, or of a text file for each candidate delimiter."""
    with _prefix_errors_with_filename(path):
        if not _is_zip(path):
            yield from parse_tables(_read_decoded_text(path))
            return
        with open_archive(path) as archive:
            yield from read_sheets(read_xml_members(archive))


@contextmanager
def _prefix_errors_with_filename(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise type(error)("{name}: {error}", name=path.name, error=error.message) from None


def _is_zip(path: Path) -> bool:
    return _read_header(path).startswith(_ZIP_MAGIC)


def _read_header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


def _read_decoded_text(path: Path) -> str:
    header = _read_header(path)
    for magic, reason in _UNSUPPORTED_BY_MAGIC.items():
        if header.startswith(magic):
            raise UserError(reason)
    if not _is_text(header):
        raise UserError("the file is not text. Save the transcript as TXT or DOCX.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(
            "the file is larger than {max_file_megabytes} MB. Split it into several files.",
            max_file_megabytes=MAX_FILE_BYTES >> 20,
        )
    return _CODE_FENCE.sub("", _decode_text(path.read_bytes()))


def _parse_text_file(path: Path) -> list[ParsedSession]:
    text = _read_decoded_text(path)
    if looks_like_json(text) or (path.suffix.lower() in (".json", ".jsonl") and re.search(r'"\s*:', text)):
        return read_json(text)
    for is_format, read_format in _ANNOTATION_FORMATS:
        if is_format(text):
            return _parse_transcripts([read_format(text)])
    if _HTML_START.match(text):
        return _parse_transcripts(read_html(text))
    if text.startswith("{\\rtf"):
        text = read_rtf(text)
    reject_unknown_format(text)
    has_table_suffix = path.suffix.lower() in (".csv", ".tsv") and bool(text.strip())
    tables = read_delimited(text, has_table_suffix)
    return _parse_transcripts([RawTranscript(list(split_lines(text)))] if tables is None else tables)


def _parse_office_file(members: dict[str, bytes]) -> list[ParsedSession]:
    if "xl/workbook.xml" in members:
        return _parse_transcripts(read_workbook(members))
    for name, content in members.items():
        if re.fullmatch(r"word/document\d*\.xml", name):
            return _parse_transcripts(read_docx(content))
    raise UserError(
        "the archive is not a DOCX, XLSX or export bundle. Unpack it, or save it as one of those."
    )


def _parse_transcripts(transcripts: list[RawTranscript]) -> list[ParsedSession]:
    sessions = [
        ParsedSession(session, table=transcript.table)
        for transcript in transcripts
        if (session := parse_transcript(transcript)).utterances
    ]
    if not sessions:
        raise UserError("the file holds no speech. Check that it is the transcript you meant.")
    return sessions


def _is_text(header: bytes) -> bool:
    return header.startswith(_UTF16_BOMS) or (
        b"\0\0\0" not in header and len(_CONTROL_BYTE.findall(header)) <= len(header) / 25
    )


def _decode_text(data: bytes) -> str:
    """Decode `data` with the first candidate encoding in which it is valid."""
    # Most byte strings are valid UTF-16, so without a BOM it is a candidate only after a leading NUL.
    encodings = _UTF16_BY_NUL_INDEX.get(data.find(b"\0", 0, 2), _ENCODINGS)
    # A one-character sample and a high threshold disable scoring, which misreads short texts with accents.
    match = from_bytes(
        data, steps=1, chunk_size=1, threshold=10, cp_isolation=encodings, preemptive_behaviour=False
    ).best()
    if match is None:
        raise UserError("the text is not in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(match).lstrip("\ufeff")
