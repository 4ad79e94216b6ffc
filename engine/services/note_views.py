"""Read access to a session's note. The view is logged before the text is returned."""

from typing import Any, Literal, NamedTuple

from audit.actions import AuditAction
from engine import notes
from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.core.session import Session
from engine.core.settings import Settings
from engine.jobs.prose import describe_prose_error, generate_prose, update_stored_prose
from engine.notes.anchors import AnchorResolver
from engine.notes.content import NoteContent, NoteStatement
from engine.notes.draft import Draft, Quote
from engine.notes.template import Template
from engine.services.access import record_view
from engine.vault import Vault
from engine.worker import Worker


class NoteView(NamedTuple):
    state: Literal["draft", "saved", "finalised"]
    text: str
    structure: Draft | dict[str, Any] | None  # for JSON output; None for a plain-text note
    notices: tuple[str, ...] = ()
    prose_error: UserMessage | None = None


def read_note(
    vault: Vault,
    session_id: str,
    settings: Settings,
    template_name: str | None = None,
    *,
    prose: bool = False,
) -> NoteView:
    """Return the stored note. Return a new draft if there is none, or if `template_name` is given.

    With `prose`, the missing sentences are generated and stored first. Without it, a new draft is quoted.
    """
    prose_error = _try_update_prose(vault, session_id, settings, template_name) if prose else None
    composer = notes.load_composer(vault, session_id, signals=settings.signals, prose=prose)
    if template_name is None and (
        note := notes.load_current_note(vault, session_id, signals=settings.signals)
    ):
        structure = _build_structure(note.content, composer.session) if note.content else None
        view = NoteView("finalised" if note.finalised else "saved", note.full_text, structure)
    else:
        template = notes.load_template(settings.note_template if template_name is None else template_name)
        text, draft = (
            notes.compose_note(composer, notes.NoteEdits(template)).text,
            composer.get_draft(template),
        )
        view = NoteView("draft", text, draft, tuple(notes.list_draft_notices(draft, composer.session)))
    record_view(vault, session_id, AuditAction.NOTE_VIEW)
    return view._replace(prose_error=prose_error)


def create_composer(
    session: Session, template: Template, settings: Settings, prose_worker: Worker | None
) -> tuple[notes.NoteComposer, UserMessage | None]:
    """For a session that is not stored. If `prose_worker` fails, return a quoted draft and the error."""
    prose, prose_error = None, None
    try:
        prose = generate_prose(prose_worker, session, template, settings) if prose_worker else None
    except UserError as error:
        prose_error = describe_prose_error(error)
    return notes.NoteComposer(session, None, signals=settings.signals, prose=prose), prose_error


def _try_update_prose(
    vault: Vault, session_id: str, settings: Settings, template_name: str | None
) -> UserMessage | None:
    try:
        with Worker() as worker:
            update_stored_prose(vault, worker, session_id, settings, template_name)
    except UserError as error:
        return describe_prose_error(error)
    return None


def _build_structure(content: NoteContent, session: Session) -> dict[str, Any]:
    """Return the fields of a `Draft`, with the clinician's text. Indices refer to the current transcript."""
    resolver = AnchorResolver(session.utterances)

    def build_statement(statement: NoteStatement) -> dict[str, Any]:
        passages = resolver.resolve_anchors(statement.passages)
        return {
            "text": statement.text,
            "utterances": sorted({passage.utterance for passage in passages}),
            "kind": statement.kind,
            "quotes": [
                Quote(i, start, end, session.utterances[i].text[start:end]) for i, start, end in passages
            ],
            "edited": statement.is_edited,
        }

    sections = [
        {
            "id": section.id,
            "heading": section.heading,
            "statements": list(map(build_statement, section.included_statements)),
            "text": section.text,
        }
        for section in content.sections
    ]
    return {"template": content.template, "sections": sections, "model": content.model}
