"""Human-readable descriptions of audit log entries."""

from audit.actions import AuditAction
from audit.chain import AuditEntry
from engine.services.audit_descriptions import describe_action
from localization import _
from tui.screens.review.bindings import EDIT_DESCRIPTIONS


def describe_entry(entry: AuditEntry) -> str:
    if entry.action == AuditAction.SESSION_EDIT and entry.detail in EDIT_DESCRIPTIONS:
        return _("Review: {edit}", edit=EDIT_DESCRIPTIONS[entry.detail])
    return describe_action(entry.action)
