"""Loads a client's concept edits, and removes from them what only erased sessions contained."""

from engine.core.concepts import NO_CONCEPT_EDITS, ConceptEdits
from engine.core.digest import get_mention_key
from engine.vault import text_chunks
from engine.vault.document_types import CONCEPT_EDITS_DOCUMENT
from engine.vault.records import Transaction
from engine.vault.session_info import list_client_sessions
from engine.vault.vault import Vault


def load_concept_edits(vault: Vault, client_id: str) -> ConceptEdits:
    return vault.documents.load(client_id, CONCEPT_EDITS_DOCUMENT) or NO_CONCEPT_EDITS


def prune_concept_edits(transaction: Transaction, client_id: str) -> None:
    """Keep only the members that occur in the sessions left in `transaction`: a member id quotes speech."""
    kind = CONCEPT_EDITS_DOCUMENT.kind.record_kind
    stored = transaction.get_part(client_id, kind, transaction.get_last_part_number(client_id, kind))
    edits = CONCEPT_EDITS_DOCUMENT.decode(stored or b"{}")
    keys = {
        (get_mention_key(utterance, entity), info.language)
        for info in list_client_sessions(transaction, client_id)
        for utterance in text_chunks.read_utterances(transaction, info.id)
        for entity in utterance.entities
    }
    pruned = edits.retain_members({edits.get_member_id(key, language) for key, language in keys})
    transaction.delete(client_id, kind)
    transaction.append(client_id, kind, CONCEPT_EDITS_DOCUMENT.encode(pruned))
    transaction.ids.append(client_id)
