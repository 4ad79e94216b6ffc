"""Removes the Markdown syntax that surrounds labels and timestamps."""

import re

from engine.transcripts.timestamps import CLOCK_PATTERN

_BLOCK_MARKER = re.compile(r"(?:(?:#{1,6}|>{1,2}|[-–•*→]|[-=]>)\s){1,3}")
_TIME = re.compile(rf"[\[(]?{CLOCK_PATTERN}")
_ESCAPE = re.compile(r"\\([\[\]_])")
_BOLD = re.compile(r"(?<![\w*])(\*\*\*?|__)(?=[^\s*_])([^*]{1,200}?)\1(?![*_])")
# The tab that replaces the bold markers delimits a label that has no colon.
_BOLD_LABEL = re.compile(rf"^([\[(]?{CLOCK_PATTERN}[\])]?\s)?\*\*([^\W\d_][^*:]{{0,70}})\*\* (?=[^\W\d])")
_EMPHASIZED_TIME = re.compile(rf"([*_`])([\[(]?{CLOCK_PATTERN}[^*_`]{{0,100}})\1")
# Single asterisks also mark actions, as in *laughs*, so they are removed only around a label.
_ITALIC_LABEL = re.compile(
    rf"^([\[(]?{CLOCK_PATTERN}[\])]?\s)?([*_])([^\W_][^*]{{0,70}}?)(?:(:)\2|\2(?=:|\s[\[(]?{CLOCK_PATTERN}))"
)
TIMESTAMP_LINK_TARGET = re.compile(r"(?<=\d\])\((?:https?:|#)[^\s()]{0,300}\)")


def strip_markdown(text: str) -> str:
    """Return `text` without list, quote and heading markers, and without the emphasis of its prefix."""
    if marker := _BLOCK_MARKER.match(text):
        text = text[marker.end() :]
    if not re.search(r"[*_`\\]", text):
        return text
    text = _BOLD_LABEL.sub("\\1\\2\t", _ESCAPE.sub(r"\1", text))
    first_letter_index = next((index for index, char in enumerate(text) if char.isalpha()), len(text))
    if (first_bold := _BOLD.search(text)) and (
        first_bold.start() < first_letter_index or _TIME.match(first_bold[2])
    ):
        text = _BOLD.sub(r"\2", text)  # the line's prefix is bold, so the file is Markdown
    return _ITALIC_LABEL.sub(r"\1\3\4", _EMPHASIZED_TIME.sub(r"\2", text))
