"""Entries without a recording of the client. They are sessions of another kind, and need no consent."""

import datetime

from engine.core.errors import UserError
from engine.core.session import Session, SessionKind
from engine.notes.entries import start_entry_note
from engine.vault import Vault

MAX_ENTRY_MINUTES = 24 * 60
KINDS_WITH_ENTRY_NOTE: tuple[SessionKind, ...] = ("phone_call", "no_show", "other_contact")


def parse_minutes(text: str) -> int | None:
    """Return None for a blank `text`."""
    if not (digits := text.strip()):
        return None
    if not (digits.isdecimal() and len(digits) < 9 and 0 < int(digits) <= MAX_ENTRY_MINUTES):
        raise UserError(
            "Enter the minutes as a whole number from 1 to {max_entry_minutes}, or nothing.",
            max_entry_minutes=MAX_ENTRY_MINUTES,
        )
    return int(digits)


def add_entry(
    vault: Vault,
    client_id: str,
    kind: SessionKind,
    date: datetime.date,
    *,
    minutes: int | None = None,
    default_language: str | None = None,
) -> str:
    """Return the id of a new entry, which has the language of the client's latest session."""
    languages = (info.language for info in reversed(vault.sessions.all(client_id)))
    entry = Session(
        kind=kind,
        language=next(filter(None, languages), default_language),
        duration=minutes * 60.0 if minutes else None,
    )
    session_id = vault.sessions.create(client_id, date, content=entry, state="ready")
    if kind in KINDS_WITH_ENTRY_NOTE:
        start_entry_note(vault, session_id, entry)
    return session_id
