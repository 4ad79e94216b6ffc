"""Risk findings that the clinician writes in a note, as a line such as "Suicide, denied. Asked directly."

They are ordinary note text, so they are signed, versioned, exported and erased with the note.
"""

import re

from engine.core.risk import WrittenFinding
from engine.core.session import RiskStatus, RiskTopic
from engine.notes.localization import ENGLISH, GERMAN, NoteStrings
from engine.notes.sections import load_saved_notes
from engine.vault import SessionInfo, Vault


def format_finding_prefix(topic: RiskTopic, status: RiskStatus, strings: NoteStrings) -> str:
    return strings.risk_statuses[status].format(topic=strings.risk_topics[topic])


# Stored notes contain these prefixes: if a wording changes, the former one must stay in this table.
_FINDINGS_BY_PREFIX = {
    format_finding_prefix(topic, status, strings): (topic, status)
    for strings in (ENGLISH, GERMAN)
    for topic in strings.risk_topics
    for status in strings.risk_statuses
}
_LINE_PATTERN = re.compile(rf"\n *(({'|'.join(map(re.escape, _FINDINGS_BY_PREFIX))})(.*))")


def list_written_findings(note_text: str) -> list[WrittenFinding]:
    """The draft's own findings do not match, since they are list items that begin with a hyphen."""
    return [
        WrittenFinding(*_FINDINGS_BY_PREFIX[prefix], comment.strip(), line.strip())
        for line, prefix, comment in _LINE_PATTERN.findall(f"\n{note_text}")
    ]


def load_written_findings(vault: Vault, info: SessionInfo) -> list[WrittenFinding]:
    saved_notes = load_saved_notes(vault, [info])
    return [finding for _, note in saved_notes for finding in list_written_findings(note.text_with_addenda)]
