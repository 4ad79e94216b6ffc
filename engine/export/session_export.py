"""The exportable data of one session. Format writers receive nothing else, so they cannot leak a name."""

import datetime
from collections import Counter
from dataclasses import dataclass, field, replace

from msgspec.structs import replace as replace_struct

from engine.core.annotations import map_annotations
from engine.core.risk import WrittenFinding
from engine.core.session import ReviewStatus, Session
from engine.core.session_kinds import SESSION_KIND_NAMES
from engine.core.settings import load_settings
from engine.export.note_blocks import NoteBlock, iter_note_blocks
from engine.export.options import Purpose
from engine.export.study_data import SessionPosition, StudyValues
from engine.notes import (
    Note,
    NoteEdits,
    compose_note,
    load_composer,
    load_current_note,
    load_private_note_text,
    load_template,
)
from engine.notes.written_findings import load_written_findings
from engine.pseudonyms import ClientPseudonyms
from engine.vault import SessionInfo, Vault
from engine.vault.document_types import COMPLETED_HOMEWORK_DOCUMENT
from engine.vault.treatment_plan import TREATMENT_PLAN_DOCUMENT, TreatmentPlan
from localization import N_


@dataclass(frozen=True)
class SessionExport:
    id: str
    client: str
    date: datetime.date | None  # None when pseudonymized
    position: SessionPosition
    is_analyzed: bool
    review_counts: Counter[ReviewStatus]  # includes rejected entities that `session` omits
    session: Session
    note: str | None
    private_note: str | None
    note_blocks: tuple[NoteBlock, ...] = ()  # for the note format
    written_findings: tuple[WrittenFinding, ...] = ()
    completed_homework: tuple[str, ...] = ()
    treatment_plan: TreatmentPlan | None = None  # of the client
    variables: StudyValues = field(default_factory=StudyValues)  # pseudonymized by `StudyVariables`

    @property
    def number(self) -> int | None:
        return self.position.number

    @property
    def day(self) -> int:
        return self.position.day

    @property
    def title(self) -> str:
        if self.number is None:
            return SESSION_KIND_NAMES[self.session.kind]
        return N_("Session {number}", number=self.number)

    @property
    def review_state(self) -> str:
        if not self.is_analyzed:
            return N_("not analysed")
        total = self.review_counts.total()
        return N_("{count} of {total} tags reviewed", count=total - self.review_counts["open"], total=total)


def load_session_export(
    vault: Vault,
    info: SessionInfo,
    position: SessionPosition,
    purpose: Purpose,
    include_private_notes: bool,
) -> SessionExport:
    session = vault.sessions.load(info.id)
    review_counts = Counter(
        entity.review for utterance in session.utterances for entity in utterance.entities
    )
    if not purpose.rejected:
        filtered = (
            map_annotations(u, lambda annotation: None if annotation.review == "rejected" else annotation)
            for u in session.utterances
        )
        session = replace_struct(session, utterances=tuple(filtered))
    written_findings = load_written_findings(vault, info)
    if not purpose.notes:
        session = replace_struct(session, mark_notes=())
        written_findings = [finding._replace(comment="", line="") for finding in written_findings]
    note = load_current_note(vault, info.id) if purpose.notes else None
    note_blocks: tuple[NoteBlock, ...] = ()
    if purpose.notes and "note" in purpose.formats:
        note_blocks = tuple(iter_note_blocks(note or _draft_note(vault, info.id), session.language))
    return SessionExport(
        id=info.id,
        client=vault.clients.get(info.client_id).name,
        date=info.date,
        position=position,
        is_analyzed=info.state == "ready",
        review_counts=review_counts,
        session=session,
        note=note.full_text if note else None,
        note_blocks=note_blocks,
        written_findings=tuple(written_findings),
        completed_homework=_load_completed_homework(vault, info.id, note, purpose) if purpose.notes else (),
        treatment_plan=vault.documents.load(info.client_id, TREATMENT_PLAN_DOCUMENT)
        if purpose.notes and purpose.formats != ("note",)
        else None,
        private_note=load_private_note_text(vault, info.id) if include_private_notes else None,
    )


def _load_completed_homework(
    vault: Vault, session_id: str, note: Note | None, purpose: Purpose
) -> tuple[str, ...]:
    """Without `purpose.removed_text`, omit the items that are no longer in `note`."""
    texts = vault.documents.load(session_id, COMPLETED_HOMEWORK_DOCUMENT) or []
    note_text = note.full_text if note else ""
    return tuple(text for text in texts if purpose.removed_text or text in note_text)


def _draft_note(vault: Vault, session_id: str) -> Note:
    settings = load_settings()
    composer = load_composer(vault, session_id, signals=settings.signals)
    return compose_note(composer, NoteEdits(load_template(settings.note_template)))


def pseudonymize_export(session_export: SessionExport, pseudonyms: ClientPseudonyms) -> SessionExport:
    return replace(
        session_export,
        id=pseudonyms.get_session_code(session_export.id),
        client=pseudonyms.client_code,
        date=None,
        session=pseudonyms.pseudonymize_session(session_export.id, session_export.session),
        note=session_export.note and pseudonyms.pseudonymize_text(session_export.note),
        note_blocks=tuple(
            block._replace(text=pseudonyms.pseudonymize_text(block.text))
            for block in session_export.note_blocks
        ),
        written_findings=tuple(
            finding._replace(comment=pseudonyms.pseudonymize_text(finding.comment), line="")
            for finding in session_export.written_findings
        ),
        completed_homework=tuple(map(pseudonyms.pseudonymize_text, session_export.completed_homework)),
        treatment_plan=session_export.treatment_plan
        and session_export.treatment_plan.map_texts(pseudonyms.pseudonymize_text),
        private_note=session_export.private_note
        and pseudonyms.pseudonymize_text(session_export.private_note),
    )
