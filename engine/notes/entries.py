"""The notes of entries: contacts and summaries that have no recording of the client."""

from engine.core.session import Session
from engine.notes.composition import NoteComposer
from engine.notes.content import NoteEdits, NoteSection
from engine.notes.localization import get_note_strings
from engine.notes.store import compose_note, load_note, save_draft
from engine.notes.template import Template, TemplateSection
from engine.vault import Vault

SUMMARY_SECTION_ID = "summary"
ENTRY_TEMPLATE = Template(
    name="entry",
    title="Entry",
    sections=(
        TemplateSection("risk", {"en": "Risk", "de": "Risiko"}, ("risk",)),
        TemplateSection(SUMMARY_SECTION_ID, {"en": "Summary", "de": "Zusammenfassung"}),
        TemplateSection("plan", "Plan"),
    ),
)


def start_entry_note(vault: Vault, session_id: str, entry: Session, previous: Session | None = None) -> None:
    """Store the first note of `entry`. A note is replaced only if it is the unedited one of `previous`."""
    with vault.database.hold_write_lock():
        composer = NoteComposer(entry, vault.sessions.get_info(session_id).date, signals=False)
        stored = load_note(vault, session_id)
        if stored is None or (previous and not stored.finalised and stored.edits == _build_edits(previous)):
            save_draft(vault, session_id, compose_note(composer, _build_edits(entry)))


def _build_edits(entry: Session) -> NoteEdits:
    if entry.kind == "no_show":
        summary = get_note_strings(entry.language).no_show
    else:
        summary = " ".join(utterance.text for utterance in entry.utterances)
    section = NoteSection(SUMMARY_SECTION_ID, ENTRY_TEMPLATE.sections[1].get_heading(entry.language))
    return NoteEdits(ENTRY_TEMPLATE).replace_section_text(section, summary)
