"""The enums of audit actions and stored kinds, and the typed document accessors."""

from typing import get_args

from audit.actions import AuditAction
from audit.chain import AuditEntry
from engine.maintenance.erasure import erase_client
from engine.vault import SessionState
from engine.vault.document_types import VOCABULARY_DOCUMENT, define_json_document
from engine.vault.kinds import DocumentKind
from tests.support.sample_vault import SESSION_DATE
from tui.screens.audit_log.descriptions import describe_entry


def test_every_session_state_has_an_action():
    assert all(f"session.{state}" in AuditAction for state in get_args(SessionState))


def test_unknown_action_is_read_and_displayed(vault):
    vault.log("goal.archive")
    (entry,) = vault.list_audit_entries(limit=1)
    assert entry.action not in AuditAction
    assert describe_entry(entry) == "goal.archive"
    assert describe_entry(AuditEntry(1, entry.time, "user", "unknown")) == "unknown"


def test_accessors_encode_and_decode(vault, client):
    assert vault.documents.load(client, VOCABULARY_DOCUMENT) is None
    vault.documents.save(client, VOCABULARY_DOCUMENT, ["a"])
    modified = vault.documents.modify(
        client, VOCABULARY_DOCUMENT, lambda terms: [*terms, "b"], keep_history=True
    )
    assert modified == vault.documents.load(client, VOCABULARY_DOCUMENT) == ["a", "b"]
    assert vault.documents.load_all(client, VOCABULARY_DOCUMENT) == [["a"], ["a", "b"]]
    assert vault.documents.get(client, DocumentKind.VOCABULARY) == b'["a","b"]'


def test_every_kind_is_logged_and_erased_with_its_owner(vault, client):
    session_id = vault.sessions.create(client, SESSION_DATE)
    for kind in DocumentKind:
        vault.documents.save(session_id, define_json_document(kind, str), "text")
        assert vault.list_audit_entries(limit=1)[0].action == f"{kind.value}.save"
    erase_client(vault, client)
    assert not any(vault.documents.get(session_id, kind) for kind in DocumentKind)
