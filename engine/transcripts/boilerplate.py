"""Removes text that is not speech: tool banners, headers, summaries and line numbers."""

import re
from collections import Counter
from itertools import pairwise, takewhile

from msgspec.structs import replace

from engine.core.messages import UserMessage
from engine.transcripts.conservation import ParseLog
from engine.transcripts.markdown import TIMESTAMP_LINK_TARGET
from engine.transcripts.raw_transcript import Line
from engine.transcripts.speaker_labels import is_annotation, is_display_name, is_name, parse_role
from localization import N_

_MEETING_EVENT = re.compile(
    r"([^:]{1,60}?)\s?(?:(?:started|stopped) transcription|(?:joined|left) the meeting|"
    r"(?:hat die )?Transkription (?:gestartet|beendet|angehalten))\.?"
)
_CONVERSATIONAL_WORD = re.compile(
    r"\b(I|[Yy]ou|[Mm]y|[Ww]e|[Ii]ch|[Dd]u|mir|mich|Sie|Ihnen|[Hh]ello|[Hh]allo)\b"
)
_TOOL_BANNER = re.compile(
    r"\(?(transcribed|transkribiert) (by|with|von|mit) (https?://)?\S+\.\S+( go unlimited .{1,60})?|"
    r"(transcription|meeting) ended after [\d:]+.{0,3}|"
    r"(d(ie|as) )?(transkription|besprechung|videokonferenz|meeting) (wurde )?"
    r"(nach [\d:]+ beendet|beendet nach [\d:]+).{0,3}|"
    r"this editable transcript was .{1,200}|dieses bearbeitbare transkript wurde .{1,200}|"
    r"ai-generated content may be incorrect\.?|ki-generierte inhalte können .{1,30}|"
    r"\(this file is longer than \d+ minutes\. .{1,120}|"
    r"\(\d+ (seconds?|minutes?|sekunden?|minuten?) pause\)",
    re.I,
)
_PAGE_LINE = re.compile(r"(Page|Seite|PAGE|SEITE) \d+( (of|von|OF|VON) \d+)?|[-=_*~`]{3,}\w{0,9}")
_CREDIT = re.compile(
    r"\W{0,3}((Transcri|Transkri)\w+( \w+)? (by|with|using|von|mit|durch)|"
    r"This transcript(ion)? (was|has been|is)|Dieses? Transkript(ion)? wurde)\b"
)
_MEDIUM = (
    r"(?:audio|video|recording|recorded material|tape|file|trans[ck]ript(?:ion)?|session|interview|meeting|"
    r"call|conversation|dictation|document|part|side|aufnahme|aufzeichnung|sitzung|gespräch|datei|band)"
)
_MEDIUM_PHRASE = rf"(?:{_MEDIUM}e?s?[ -]?){{1,2}}"
_BOUNDARY_NOUN = r"(?:start|begin(?:n|ning)?|anfang|ende?|schluss|stopp?)"
# "END AUDIO", "End of the recording", "Aufnahme beendet", "Transkriptende", "The End"
_BOUNDARY_MARKER = re.compile(
    rf"{_BOUNDARY_NOUN} (?:of (?:the )?|de[rs] )?{_MEDIUM_PHRASE}|"
    rf"{_MEDIUM_PHRASE}(?:{_BOUNDARY_NOUN}|(?:start|end|stop|conclude|begin|resume)s|started|ended|stopped|"
    r"concluded|beginnt|endet|beendet|gestartet|gestoppt)(?: here| hier)?(?: at| um| bei)?|"
    rf"(?P<bare>(?!stop)(?:the )?{_BOUNDARY_NOUN}|ends)",
    re.I,
)
_NOSCRIBE_BANNER = re.compile(r"(transcribed with|transkribiert mit) noscribe", re.I)
_TRANSCRIPT_HEADING = re.compile(
    r"\W{0,6}(trans[ck]ript(ion)?)\W{0,3}|.{1,100} [-–] trans[ck]ript\W{0,2}", re.I
)
_SUMMARY_HEADING = re.compile(r"\W{0,6}(notes|summary|notizen|zusammenfassung)\W{0,3}", re.I)
_METADATA_FIELD = re.compile(
    r"\W{0,3}(date|datum|time|zeit|uhrzeit|duration|dauer|length|länge|session|sitzung|stunde|title|titel|"
    r"subject|topic|thema|location|place|ort|file|datei|audio|recording|aufnahme|language|sprache|speakers|"
    r"sprecher|participants|attendees|teilnehmer|teilnehmende|present|anwesend|transcri\w+|transkri\w+|name|id|"
    r"case|fall|project|projekt|study|studie|interview|keywords|setting|exported|created|source|notes?|hinweis)"
    r"(?: [^\W\d]+\.?){0,2}(?<! \w)\s?[:\t]",
    re.I,
)
_LINE_NUMBER = re.compile(r"[\[(]?(\d{1,6})(?:[.):\]]?\s|[.)\]]?$)")
_MESSAGE_DATE = re.compile(
    r"\[?\d{1,4}([./-])\d\d?\1\d{2,4}(?:,?\s|T)\d\d?:\d\d(?::\d\d)?(?:\s?[AaPp]\.?[Mm]\.?)?\]?\s(?:[-–]\s)?(?=.{1,90}:)"
)
TIMES_OF_DAY_WARNING = UserMessage(
    "The time stamps are times of day, not positions in a recording, and are left out."
)
_MAX_HEADER_LINES = 40
_MIN_TURNS_ABOVE_FOOTER = 4


def strip_boilerplate(lines: list[Line], log: ParseLog) -> list[Line]:
    lines = _strip_message_dates(_strip_links(lines, log), log)
    lines = _strip_front_matter(_strip_line_numbers(lines, log), log)
    generated_indices = {index for index in range(len(lines)) if _is_tool_generated(lines, index)}
    log.omit_lines(lines[index] for index in generated_indices)
    remaining = [line for index, line in enumerate(lines) if index not in generated_indices]
    header = remaining[: _count_header_lines(remaining)]
    log.omit_lines(header)
    log.add_warning(
        N_("Taken for a header and left out: {locations}."),
        [
            line.number
            for line in header
            if ends_sentence(line.text) or _CONVERSATIONAL_WORD.search(line.text)
        ],
    )
    return remaining[len(header) :]


def strip_footer(lines: list[Line], log: ParseLog) -> list[Line]:
    """Remove trailing titles and credits from a file in which each other paragraph or line has a label."""
    paragraph_indices = [index for index, line in enumerate(lines) if line.starts_paragraph]
    if len(paragraph_indices) <= 2:
        paragraph_indices = list(range(len(lines)))
    labeled_count = len(list(takewhile(lambda index: lines[index].speaker, paragraph_indices)))
    if not _MIN_TURNS_ABOVE_FOOTER <= labeled_count < len(paragraph_indices):
        return lines
    first_index = paragraph_indices[labeled_count]
    footer = [line for line in lines[first_index:] if line.text or line.speaker]
    if (
        not footer
        or not ends_sentence(lines[first_index - 1].text)
        or not all(
            not line.is_speech
            and (_CREDIT.match(line.text) or (is_title(line.text) and not is_annotation(line.text)))
            for line in footer
        )
    ):
        return lines
    log.omit_lines(footer)
    log.add_warning(
        N_("Taken for a footer and left out: {locations}."),
        [line.number for line in footer if not (_CREDIT.match(line.text) or is_metadata_field(line.text))],
    )
    return [*lines[:first_index], *(line for line in lines[first_index:] if not line.text)]


def is_title(text: str) -> bool:
    """Return True if `text` is short and is neither a sentence nor a sentence fragment."""
    words = text.split()
    is_fragment = len(words) > 3 and text.islower() and not any(map(str.isdigit, text))
    return len(words) <= 12 and not (ends_sentence(text) or is_fragment or _CONVERSATIONAL_WORD.search(text))


def _is_tool_generated(lines: list[Line], index: int) -> bool:
    line = lines[index]
    if line.is_table_row:
        return False
    text = line.text.strip("#* ")
    if _TOOL_BANNER.fullmatch(text) or _is_boundary_marker(lines, index):
        return True
    if line.is_speech:
        return False
    if _PAGE_LINE.fullmatch(text) or re.fullmatch(r"[*_ -]{3,}|>", line.text):
        return True
    if event := _MEETING_EVENT.fullmatch(line.text):
        follows_turn = line.starts_paragraph or ends_sentence(lines[index - 1].text)
        is_tool_wording = "ription" in line.text  # a person may say that somebody left the meeting
        if is_tool_wording and line.starts_paragraph and not _CONVERSATIONAL_WORD.search(line.text):
            return True
        return is_display_name(event[1]) and (line.starts_paragraph or (follows_turn and is_tool_wording))
    return line.number == 1 and line.text.startswith("Transcription for ")


def _is_boundary_marker(lines: list[Line], index: int) -> bool:
    """Return True for a line such as "START AUDIO" or "[Ende der Aufnahme 00:48:10]"."""
    text = lines[index].text
    if len(text) > 80 or not (marker := _BOUNDARY_MARKER.fullmatch(" ".join(re.findall(r"[^\W\d_]+", text)))):
        return False
    is_decorated = text[0] in "[(<*#=_-–—" and text[-1] in "])>*#=_-–—"
    if is_decorated or lines[index].is_speech:
        return is_decorated
    is_outermost = index == 0 or index >= len(lines) - (1 if marker["bare"] else 5)
    if index and not (lines[index].starts_paragraph or ends_sentence(lines[index - 1].text)):
        return text.isupper() and is_outermost
    if marker["bare"]:
        return is_outermost and text[0].isupper() and not ends_sentence(text)
    return text.isupper() or (not text[0].islower() and (is_outermost or not ends_sentence(text)))


def _strip_links(lines: list[Line], log: ParseLog) -> list[Line]:
    stripped = []
    for line in lines:
        if targets := TIMESTAMP_LINK_TARGET.findall(line.text):
            log.omit_text(line.number, " ".join(targets))
            line = replace(line, text=TIMESTAMP_LINK_TARGET.sub("", line.text))
        stripped.append(line)
    return stripped


def _strip_message_dates(lines: list[Line], log: ParseLog) -> list[Line]:
    """Remove the date and time of day before each message of a chat log."""
    matches = [None if line.is_speech else _MESSAGE_DATE.match(line.text) for line in lines]
    if sum(map(bool, matches)) < max(2, len(lines) / 10):
        return lines
    log.warnings.append(TIMES_OF_DAY_WARNING)
    stripped = []
    for line, match in zip(lines, matches, strict=True):
        if match:
            log.omit_text(line.number, match[0])
            line = replace(line, text=line.text[match.end() :], starts_paragraph=True)
        stripped.append(line)
    return stripped


def is_metadata_field(text: str) -> bool:
    """Return True if `text` starts with a field name such as "Date:" or "Notes:"."""
    return bool(_METADATA_FIELD.match(text))


def ends_sentence(text: str) -> bool:
    return text.rstrip("\"'”“’»)] ").endswith((".", "?", "!", "…"))


def _strip_line_numbers(lines: list[Line], log: ParseLog) -> list[Line]:
    matches = [None if line.is_speech else _LINE_NUMBER.match(line.text) for line in lines]
    steps = [later - earlier for earlier, later in pairwise(int(match[1]) for match in matches if match)]
    if not steps:
        return lines
    is_ascending = len(steps) + 1 >= len(lines) * 0.6 and sum(step > 0 for step in steps) >= len(steps) * 0.8
    step, count = Counter(steps).most_common(1)[0]
    has_fixed_step = step > 0 and count >= max(3, len(steps) * 0.8, len(lines) / 12)
    if not (is_ascending or has_fixed_step):
        return lines
    numbers = {int(match[1]) for match in matches if match}
    stripped, starts_paragraph = [], False
    for line, match in zip(lines, matches, strict=True):
        is_line_number = match and (is_ascending or {int(match[1]) - step, int(match[1]) + step} & numbers)
        text = line.text[match.end() :] if match and is_line_number else line.text
        log.omit_text(line.number, line.text.removesuffix(text))
        if text or line.is_speech:
            stripped.append(
                replace(line, text=text, starts_paragraph=line.starts_paragraph or starts_paragraph)
            )
        starts_paragraph = not text and not line.is_speech
    return stripped


def _strip_front_matter(lines: list[Line], log: ParseLog) -> list[Line]:
    """Remove noScribe's banner or a generated summary, whose "Topic: ..." lines would parse as turns."""
    in_summary = False
    for index, line in enumerate(lines):
        if line.is_speech:
            break
        if index < 5 and _NOSCRIBE_BANNER.match(line.text):
            next_indices = range(index + 1, min(index + 4, len(lines)))
            banner_indices = [
                i for i in next_indices if re.match(r"Audio ?(file|datei)|\(.*:.*\)$", lines[i].text, re.I)
            ]
            length = max(banner_indices, default=index) + 1
            log.omit_lines(lines[:length])
            return lines[length:]
        in_summary = in_summary or (index < _MAX_HEADER_LINES and bool(_SUMMARY_HEADING.fullmatch(line.text)))
        if in_summary and _TRANSCRIPT_HEADING.fullmatch(line.text) and index + 1 < len(lines):
            log.add_warning(
                N_("The summary above the transcript, up to {locations}, is left out."), [line.number]
            )
            log.omit_lines(lines[: index + 1])
            return lines[index + 1 :]
    return lines


def _count_header_lines(lines: list[Line]) -> int:
    """Return the length of the leading metadata block ("Date: ...", "Client: Jane Doe") in lines."""
    length = participant_count = 0
    for index, line in enumerate(lines[:_MAX_HEADER_LINES]):
        label, colon, value = line.text.replace("\t", ":", 1).partition(":")
        value = value.strip(": \t")
        if line.is_speech:
            break
        if is_metadata_field(line.text) or _TRANSCRIPT_HEADING.fullmatch(line.text):
            length = index + 1
        elif colon and parse_role(label) and len(label) > 3 and _is_full_name(value):
            participant_count += 1
            length = index + 1 if length or participant_count > 1 or " " in value else length
        elif not is_title(line.text) or (colon and not label[-1:].isdigit()) or index > length + 3:
            break
    return length


def _is_full_name(value: str) -> bool:
    greeting = re.match(r"(hi|hello|hallo|hey|good|guten?|ok|okay|ja|yes|no|nein)\b", value, re.I)
    return bool(value) and not greeting and is_name(value) and not re.search(r"\w\w[.?!]$", value)
