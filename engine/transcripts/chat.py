"""Reads TalkBank's CHAT format. Headers (@) and dependent tiers (%) are metadata."""

import re

from engine.core.sanitization import collapse_whitespace
from engine.core.session import Role
from engine.transcripts.conservation import ParseLog
from engine.transcripts.raw_transcript import (
    Line,
    RawTranscript,
    check_line_count,
    normalize_line,
)
from engine.transcripts.speaker_labels import parse_role
from localization import N_

_CHAT_START = re.compile(r"\s*(@(UTF8|Begin)\s|@(Languages|Participants|PID|Font):\s|\*[A-Z0-9]{1,7}:\t)")
_MAIN_TIER = re.compile(r"\*([^\s:]{1,30}):(.*)", re.S)
_BULLET = re.compile(r"[•·]?(?:%\w+:\"[^\"]{0,100}\"_)?(?<!\d)(\d{1,9})_(\d{1,9})(?:[•·]|\s*$)")
_CODE_REPLACEMENTS = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\[(?:[/:*+^%=<>!?-]|x \d|e\])[^\[\]]{0,200}\]", " "),  # retracing, errors, comments, postcodes
        (r"\((?:\.{1,3}|[\d:]{0,6}\.\d{0,3})\)", " "),  # pauses
        (r"\+[./!?\"]{0,4}\?", "?"),
        (r"\+\"/?\.|\+\.(?!\.)", "."),
        (r"\+[./]{2,3}", "…"),  # trailing off and interruptions
        (r"(?<!\S)\+[<^,+\"≈≋]|[<>⌈⌉⌊⌋‡„↫]", " "),  # linkers, scopes and overlaps
        (r"&=(\S+)", r"[\1]"),  # events
        (r"&\*(\w+):(\S+)", r"[\1: \2]"),  # another speaker's interposed word
        (r"&[-+~]?(?=\w)", ""),  # fillers and fragments
        (r"(?<!\S)0[^\W\d]\S*|^\s*0(?=\s*[.\[])", " "),  # omitted words, and an action without speech
        (r"(?<=\w)@[a-z]{1,3}(?:[:$][\w+&]+)?(?=[.,?!]?(?:\s|$))", ""),  # special form markers
        (r"\((\w+)\)(?=\w)|(?<=\w)\((\w+)\)", r"\1\2"),  # (be)cause
        (r"(?<=[^\W\d])[_+](?=[^\W\d])", " "),  # compounds
    )
)


def is_chat(text: str) -> bool:
    return bool(_CHAT_START.match(text))


def read_chat(text: str) -> RawTranscript:
    tiers, stray_numbers = _split_tiers(text)
    roles = _parse_roles([content for _, content in tiers])
    lines = []
    for number, content in tiers:
        if not (main_tier := _MAIN_TIER.fullmatch(content)):
            if content.startswith("*"):
                stray_numbers.append(number)
            continue
        speaker, bullets = main_tier[1], _BULLET.findall(main_tier[2])
        start, end = (int(bullets[0][0]) / 1000, int(bullets[-1][1]) / 1000) if bullets else (None, None)
        speech = _strip_codes(_BULLET.sub(" ", main_tier[2]))
        if re.search(r"\w", speech):
            lines.append(
                Line(speech, number, True, speaker, roles.get(speaker), start, end, is_table_row=True)
            )
    log = ParseLog()
    log.add_warning(N_("Text outside the CHAT tiers is left out: {locations}."), sorted(stray_numbers))
    return RawTranscript(lines, log.warnings)


def _split_tiers(text: str) -> tuple[list[tuple[int, str]], list[int]]:
    """Return each tier with its line number, and the numbers of the lines that belong to no tier."""
    raw_lines = text.splitlines()
    check_line_count(len(raw_lines))
    tiers: list[tuple[int, list[str]]] = []
    stray_numbers = []
    for number, raw_line in enumerate(raw_lines, 1):
        content, is_indented = normalize_line(raw_line.replace("\x15", "•")), raw_line[:1].isspace()
        if content.startswith("*") or (content.startswith(("@", "%")) and not is_indented):
            tiers.append((number, [content]))
        elif tiers and (is_indented or tiers[-1][1][0].startswith("*")):
            tiers[-1][1].append(content)
        elif content:
            stray_numbers.append(number)
    return [(number, " ".join(parts)) for number, parts in tiers], stray_numbers


def _parse_roles(tiers: list[str]) -> dict[str, Role | None]:
    """Map each speaker code to its role in "@Participants: THE Anna Therapist, PAT Patient"."""
    header = next((tier for tier in tiers if tier.startswith("@Participants:")), "")
    entries = [entry.split() for entry in header.partition(":")[2].split(",")]
    return {words[0]: parse_role(words[-1]) for words in entries if words}


def _strip_codes(text: str) -> str:
    text = collapse_whitespace(text)
    for pattern, replacement in _CODE_REPLACEMENTS:
        text = pattern.sub(replacement, text)
    return re.sub(r" (?=[.,;?!…](?:\s|$))", "", collapse_whitespace(text))
