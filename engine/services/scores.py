"""Questionnaire scores that the clinician types in. Each belongs to a session or an entry."""

import datetime
import re

from engine.core.errors import UserError
from engine.core.sanitization import sanitize_line
from engine.core.session import TypedScore
from engine.core.session_kinds import SESSION_KINDS
from engine.services.entries import add_entry
from engine.vault import Vault
from models.entities.lexicons import Instrument as Instrument
from models.entities.lexicons import identify_instrument, list_instruments

MAX_INSTRUMENT_CHARS = 30
_SCORE_PATTERN = re.compile(r"-?[0-9]{1,4}([.,][0-9]{1,2})?")


def load_typed_scores(vault: Vault, session_id: str) -> tuple[TypedScore, ...]:
    return vault.sessions.load_typed_scores([session_id])[session_id]


def list_instrument_names(vault: Vault, client_id: str) -> list[str]:
    """Return the client's typed questionnaires, latest first, then all other known ones."""
    scores = vault.sessions.load_typed_scores([info.id for info in reversed(vault.sessions.all(client_id))])
    used_names = [score.instrument for session_scores in scores.values() for score in session_scores]
    return list(dict.fromkeys([*used_names, *(instrument.name for instrument in list_instruments())]))


def parse_instrument(text: str) -> Instrument:
    name = sanitize_line(text)
    if not 0 < len(name) <= MAX_INSTRUMENT_CHARS:
        raise UserError(
            "The name of a questionnaire needs 1 to {max_instrument_chars} characters.",
            max_instrument_chars=MAX_INSTRUMENT_CHARS,
        )
    return identify_instrument(name)


def parse_score(instrument: Instrument, text: str) -> int | float | None:
    """Return None for a blank `text`."""
    if not (number := text.strip()):
        return None
    if not _SCORE_PATTERN.fullmatch(number):
        raise UserError("Enter the score as a number, such as 14 or 2.5.")
    score = float(number.replace(",", "."))
    if instrument.max_score is not None and not 0 <= score <= instrument.max_score:
        raise UserError(
            "The total of the {name} is from 0 to {max_score}.",
            name=instrument.name,
            max_score=instrument.max_score,
        )
    return int(score) if score.is_integer() else score


def set_score(vault: Vault, session_id: str, instrument: Instrument, text: str) -> None:
    """A blank `text` removes the session's typed score on `instrument`."""
    vault.sessions.set_typed_score(session_id, instrument.name, parse_score(instrument, text))


def find_session_on(vault: Vault, client_id: str, date: datetime.date) -> str | None:
    """Return the id of the session or entry of that day that takes the client's scores, if there is one."""
    sessions = [info for info in vault.sessions.all(client_id) if info.date == date]
    kinds = (*SESSION_KINDS, "questionnaire", "dictation")  # in order of preference
    return next((info.id for kind in kinds for info in sessions if info.kind == kind), None)


def add_score(vault: Vault, client_id: str, date: datetime.date, instrument: Instrument, text: str) -> None:
    """Set the score in the session of `date`. If there is none, add an entry for it."""
    with vault.database.hold_write_lock():
        session_id = find_session_on(vault, client_id, date)
        if session_id or parse_score(instrument, text) is not None:
            set_score(
                vault, session_id or add_entry(vault, client_id, "questionnaire", date), instrument, text
            )
