"""Session notes, and the therapist's private notes, which are stored separately."""

from engine.notes.composition import NoteComposer, load_composer
from engine.notes.content import NoteEdits
from engine.notes.draft import build_draft, list_templates, load_template
from engine.notes.rendering import lacks_assessment, list_draft_notices, render_content
from engine.notes.sections import get_note_state, load_section_texts
from engine.notes.store import (
    Note,
    NoteConflictError,
    add_addendum,
    compose_note,
    finalize_note,
    has_conflict,
    is_finalized,
    list_versions,
    load_current_note,
    load_note,
    load_note_text,
    load_notes,
    load_private_note_text,
    save_draft,
    save_private_note,
)
from engine.notes.versions import NoteVersion

__all__ = [
    "Note",
    "NoteComposer",
    "NoteConflictError",
    "NoteEdits",
    "NoteVersion",
    "add_addendum",
    "build_draft",
    "compose_note",
    "finalize_note",
    "get_note_state",
    "has_conflict",
    "is_finalized",
    "lacks_assessment",
    "list_draft_notices",
    "list_templates",
    "list_versions",
    "load_composer",
    "load_current_note",
    "load_note",
    "load_note_text",
    "load_notes",
    "load_private_note_text",
    "load_section_texts",
    "load_template",
    "render_content",
    "save_draft",
    "save_private_note",
]
