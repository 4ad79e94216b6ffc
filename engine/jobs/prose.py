"""Generates the prose that a draft lacks, in the worker."""

from typing import Literal, NamedTuple

from msgspec.structs import replace

from engine import notes
from engine.core.errors import UserError, describe_error
from engine.core.messages import UserMessage
from engine.core.session import Session
from engine.core.settings import Settings
from engine.notes.draft import select_candidates
from engine.notes.prose import PROSE_DOCUMENT, ProseDraft
from engine.notes.template import Template
from engine.prose.passages import Prose
from engine.vault import Vault
from engine.worker import Worker
from models.errors import ModelError
from models.prose import get_model_name, is_installed, require_model


class ProseUpdate(NamedTuple):
    session_id: str
    state: Literal["running", "finished"]
    error: UserMessage | None = None


def is_prose_enabled(settings: Settings) -> bool:
    return is_installed(settings.prose_model) if settings.prose is None else settings.prose


def generate_prose(
    worker: Worker, session: Session, template: Template, settings: Settings, stored: Prose | None = None
) -> Prose:
    """Return `stored` with sentences for the pending passages. Another model's sentences are discarded."""
    try:
        require_model(settings.prose_model)
    except ModelError as error:
        raise UserError(describe_error(error)) from None
    name = get_model_name(settings.prose_model)
    prose = stored if stored and stored.model == name else Prose(name)
    draft = ProseDraft(session, select_candidates(session, template, signals=settings.signals))
    if not (passages := draft.list_pending_passages(prose)):
        return prose
    sentences = worker.write_sentences(passages, settings.prose_model, settings.device)
    return replace(prose, sentences=prose.sentences | sentences)


def update_stored_prose(
    vault: Vault, worker: Worker, session_id: str, settings: Settings, template_name: str | None = None
) -> None:
    """Store the prose for `template_name`, or else for the note unless it is signed or plain text."""
    note = notes.load_note(vault, session_id) if template_name is None else None
    if note and (note.finalised or not (note.edits or note.is_blank)):
        return
    if not vault.clients.get(vault.sessions.get_info(session_id).client_id).consent:
        raise UserError("This client's consent was withdrawn.")
    template = (
        note.edits.template
        if note and note.edits
        else notes.load_template(template_name or settings.note_template)
    )
    stored = vault.documents.load(session_id, PROSE_DOCUMENT)
    prose = generate_prose(worker, vault.sessions.load(session_id), template, settings, stored)
    if prose.sentences and prose != stored:
        vault.documents.save(session_id, PROSE_DOCUMENT, prose)


def describe_prose_error(error: BaseException) -> UserMessage:
    return UserMessage(
        "No prose was written, so the draft keeps its quotations. {cause}", cause=describe_error(error)
    )
