"""Rejects structured text in a format that has no reader, which would otherwise be read as speech."""

import re

from engine.core.errors import UserError
from engine.core.sanitization import collapse_whitespace

_SAMPLE_CHARS = 1 << 14
XML_COMMENTS = r"(?s:<!--.*?-->\s*)*+"
_XML_START = re.compile(rf"\s*{XML_COMMENTS}(<\?xml|<!DOCTYPE|<([A-Za-z][\w:.-]*)(?=\s[\w:]+=|>\s*<\w))")
_SIGNATURE = re.compile(
    r"\s*(\[Script Info\]|Scenarist_SCC|File type\s?=|\"Praat chronological|\\documentclass|BEGIN:V[A-Z]+\s|"
    r"\[INFORMATION\]|\$Font\w+\s?=|TITLE:.*\s+FCM:|# (sent_id|newdoc|global\.columns)\b|\$ \w+, \w+|"
    r"MIME-Version:|%YAML|\[?\s*\{\s*'\w+'\s*:)"
)
_RECORD_LINE = re.compile(
    r"[a-z_][\w.\[\]-]*\s?=\s?[\"'\d\[{]|"  # INI, TOML
    r"(-\s)?(text|speaker|start|end|start_?time|end_?time|segments|utterances|id):(\s|$)|"  # YAML
    r"SPEAKER\s\S+\s\d+\s\d+\.\d+\s|"  # RTTM
    r"\S+\s[\dAB]\s(\S+\s)?\d+\.\d+\s\d+\.\d+\s|"  # CTM, STM
    r"\{\d+\}\{\d+\}|¤<\d+>|"  # MicroDVD, Transana
    r"</?[\w:]+(\s[^<>]*)?/?>$|<([\w:]+)[^<>]*>.*</[\w:]+>$"  # XML
)


def reject_unknown_format(text: str) -> None:
    """Raise `UserError` if `text` is markup or a list of machine-readable records."""
    if _XML_START.match(text):
        raise UserError("this kind of XML cannot be read. Export the transcript as TXT, DOCX, SRT or CSV.")
    lines = [collapse_whitespace(line) for line in text[:_SAMPLE_CHARS].splitlines() if line.strip()]
    has_cues = any("-->" in line for line in lines)
    record_count = 0 if has_cues else sum(bool(_RECORD_LINE.match(line)) for line in lines)
    if _SIGNATURE.match(text) or record_count > max(2, len(lines) / 2):
        raise UserError("this format cannot be read. Export the transcript as TXT, DOCX, SRT or CSV.")
