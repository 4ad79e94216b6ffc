"""Compares an incoming session with the stored one, its previous source and the user's changes."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from engine.core.messages import RecordId, UserMessage
from engine.core.options import AnalysisOptions
from engine.ingest.filing import IncomingSession, get_modification_date
from engine.ingest.matching import MIN_CORRECTION_SIMILARITY, is_replaceable, measure_similarity
from engine.ingest.storage import replace_transcript
from engine.vault import SessionInfo, Vault
from engine.vault.kinds import DocumentKind
from engine.vault.session_source import ROW_VARIABLES_DOCUMENT, SOURCE_DOCUMENT, SessionSource
from localization import N_

_MIN_UNCHANGED_SIMILARITY = 0.9


@dataclass
class SessionUpdate:
    """The changes that `incoming` makes to the session `info`. Any conflict prevents all of them."""

    info: SessionInfo
    incoming: IncomingSession
    source: SessionSource  # to store
    changes_client: bool = False
    changes_date: bool = False
    changes_text: bool = False
    changes_variables: bool = False
    notices: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)

    @property
    def has_changes(self) -> bool:
        return self.changes_client or self.changes_date or self.changes_text or self.changes_variables

    def format_message(self, template: str) -> UserMessage:
        return UserMessage(template, id=RecordId(self.info.id))


def plan_update(vault: Vault, session_id: str, incoming: IncomingSession, overwrite: bool) -> SessionUpdate:
    """With `overwrite`, the file wins over the stored client and over the user's date or text."""
    info = vault.sessions.get_info(session_id)
    previous = vault.documents.load(session_id, SOURCE_DOCUMENT) or _infer_source(vault, info, incoming)
    source = replace(
        incoming.source,
        label=incoming.source.label or previous.label,
        variables=previous.variables | incoming.source.variables,
    )
    update = SessionUpdate(info, incoming, source)
    if vault.clients.get(info.client_id).name.casefold() != incoming.client.casefold():
        update.changes_client = True
        if overwrite:
            update.notices.append(UserMessage("It is moved to another client."))
        else:
            conflict = N_(
                "It is stored as {id}, under another client. If both took part, import a copy of the file."
            )
            update.conflicts.append(update.format_message(conflict))
    _plan_date(update, previous, overwrite)
    if source.file_digest != previous.file_digest and source.content_digest != previous.content_digest:
        _plan_text(vault, update, overwrite)
    stored_row_variables = vault.documents.load(session_id, ROW_VARIABLES_DOCUMENT)
    has_new_row_variables = incoming.row_variables not in (None, stored_row_variables)
    if has_new_row_variables or (source.label, source.variables) != (previous.label, previous.variables):
        update.changes_variables = True
    return update


def apply_update(vault: Vault, update: SessionUpdate, client_id: str, options: AnalysisOptions) -> None:
    """The source is saved last, so that the next import completes an interrupted update."""
    session_id, incoming = update.info.id, update.incoming
    if update.changes_client:
        vault.sessions.move(session_id, client_id)
    if update.changes_date:
        vault.sessions.set_date(session_id, update.source.date)
    if update.changes_text:
        replace_transcript(vault, session_id, incoming.parsed.session, options)
    if row_variables := incoming.row_variables:
        vault.documents.modify(session_id, ROW_VARIABLES_DOCUMENT, lambda _: row_variables)
    vault.documents.modify(session_id, SOURCE_DOCUMENT, lambda _: update.source)


def _infer_source(vault: Vault, info: SessionInfo, incoming: IncomingSession) -> SessionSource:
    """Return the source of a session that 0.1.0 imported from the same file."""
    source = incoming.source
    if source.date_source not in ("name", "bundle", "unconfirmed"):
        source = replace(source, date=get_modification_date(incoming.item.path), date_source="unconfirmed")
    if incoming.parsed.table.first_row:  # 0.1.0 may have grouped the rows differently
        similarity = measure_similarity(vault.sessions.load(info.id), incoming.parsed.session)
        if similarity < _MIN_UNCHANGED_SIMILARITY:
            source = replace(source, file_digest="", content_digest="")
    return replace(source, label="", variables={})


def _plan_date(update: SessionUpdate, previous: SessionSource, overwrite: bool) -> None:
    source, stored_date = update.source, update.info.date
    is_weaker = source.date_source == "unconfirmed" or (
        source.date_source == "name" and previous.date_source not in ("name", "unconfirmed")
    )
    if is_weaker:
        update.source = replace(source, date=previous.date, date_source=previous.date_source)
    elif source.date == stored_date:
        return
    elif overwrite or previous.get_date_source(stored_date) != "user":
        update.changes_date = True
        update.notices.append(UserMessage("Its date is updated."))
    elif source.date == previous.date:
        update.notices.append(UserMessage("It keeps the date that was set in the app."))
    else:
        update.conflicts.append(
            update.format_message(N_("It is stored as {id}, with a date set in the app."))
        )


def _plan_text(vault: Vault, update: SessionUpdate, overwrite: bool) -> None:
    session_id, incoming = update.info.id, update.incoming
    stored = vault.sessions.load(session_id)
    if not is_replaceable(incoming) or vault.documents.get(session_id, DocumentKind.VOICES):
        conflict = N_(
            "It differs from the file that is stored as {id}. Erase that session, or rename the file."
        )
    elif overwrite:
        conflict = None
    elif measure_similarity(stored, incoming.parsed.session) < MIN_CORRECTION_SIMILARITY:
        conflict = N_("It is stored as {id}, with a largely different text.")
    elif vault.documents.get(session_id, DocumentKind.NOTE) or any(
        revision.change.action != "analyse" for revision in vault.sessions.list_revisions(session_id)
    ):
        conflict = N_("Its text has changed, but {id} has a review or a note.")
    else:
        conflict = None
    if conflict:
        update.conflicts.append(update.format_message(conflict))
    else:
        update.changes_text = True
        update.notices.append(UserMessage("Its text is updated."))
