"""Loading a client's history, and merging, splitting and renaming its concepts."""

from collections.abc import Callable, Iterable, Sequence

from engine.core.concepts import NO_CONCEPT_EDITS, ConceptEdits
from engine.core.errors import UserError
from engine.core.sanitization import collapse_whitespace
from engine.insight.history import ClientHistory, ConceptHistory, build_client_history
from engine.notes.sections import SavedNote, load_saved_notes
from engine.notes.written_findings import list_written_findings
from engine.vault import SessionInfo, Vault
from engine.vault.concept_edits import load_concept_edits
from engine.vault.document_types import CONCEPT_EDITS_DOCUMENT

MAX_NAME_CHARS = 60


def load_client_history(vault: Vault, client_id: str, *, signals: bool) -> ClientHistory:
    """The caller logs the view."""
    sessions = vault.sessions.all(client_id)
    return load_history(vault, client_id, sessions, load_saved_notes(vault, sessions), signals=signals)


def load_history(
    vault: Vault,
    client_id: str,
    sessions: Sequence[SessionInfo],
    saved_notes: Iterable[tuple[SessionInfo, SavedNote]],
    *,
    signals: bool,
) -> ClientHistory:
    """Return the history of those `sessions` that are analyzed, or have typed scores or written findings."""
    scores = vault.sessions.load_typed_scores(info.id for info in sessions)
    findings = {info.id: list_written_findings(note.text_with_addenda) for info, note in saved_notes}
    included = [
        info for info in sessions if info.state == "ready" or scores[info.id] or findings.get(info.id)
    ]
    return build_client_history(
        included,
        vault.sessions.load_digests([info.id for info in included]),
        load_concept_edits(vault, client_id),
        signals=signals,
        typed_scores=scores,
        written_findings=findings,
    )


def merge_concepts(vault: Vault, client_id: str, source: ConceptHistory, target: ConceptHistory) -> None:
    """Make `source` part of `target`, which keeps its name."""
    _modify_edits(vault, client_id, lambda edits: edits.merge_members(target.member_ids + source.member_ids))


def split_concept(vault: Vault, client_id: str, member_id: str) -> None:
    """`member_id` is a merged concept's id, or the result of `get_split_id` for a wording."""
    _modify_edits(vault, client_id, lambda edits: edits.split_member(member_id))


def rename_concept(vault: Vault, client_id: str, concept: ConceptHistory, name: str) -> None:
    """An empty `name` restores the default."""
    parsed_name = parse_concept_name(name)
    _modify_edits(vault, client_id, lambda edits: edits.rename_members(concept.member_ids, parsed_name))


def parse_concept_name(name: str) -> str | None:
    name = collapse_whitespace(name)
    if len(name) > MAX_NAME_CHARS:
        raise UserError("A name can have at most {max_name_chars} characters.", max_name_chars=MAX_NAME_CHARS)
    return name or None


def _modify_edits(vault: Vault, client_id: str, transform: Callable[[ConceptEdits], ConceptEdits]) -> None:
    vault.documents.modify(
        client_id, CONCEPT_EDITS_DOCUMENT, lambda edits: transform(edits or NO_CONCEPT_EDITS)
    )
