"""Reads a file and determines the client, date and variables of each of its sessions. Stores nothing."""

import datetime
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from engine.core.atomic_files import compute_file_digest
from engine.core.errors import UserError, describe_file_error
from engine.core.messages import UserMessage
from engine.core.paths import get_modification_time
from engine.core.sanitization import sanitize_text
from engine.core.session import Session
from engine.ingest.files import is_transcript_file, parse_date_from_name
from engine.ingest.study import ImportItem
from engine.transcripts import ParsedSession, PassphraseRequiredError, read_parsed_sessions
from engine.vault.clients import normalize_name
from engine.vault.session_source import DateSource, RowVariables, SessionSource, compute_text_checksum


@dataclass(frozen=True)
class IncomingSession:
    item: ImportItem
    parsed: ParsedSession
    client: str
    source: SessionSource
    fingerprint: str
    has_audio: bool
    location: str  # the file name, and the first row if the file has several sessions

    @property
    def is_study(self) -> bool:
        """Whether a manifest, directory or table assigns the client, instead of the user directly."""
        return self.item.client_source != "option"

    @property
    def row_variables(self) -> RowVariables | None:
        table = self.parsed.table
        rows = [(compute_text_checksum(text), list(values)) for text, values in table.row_values if text]
        return RowVariables(list(table.row_variable_names), rows) if rows else None

    @property
    def warnings(self) -> list[str]:
        warnings = [*self.parsed.session.warnings, *self.parsed.table.warnings]
        if self.parsed.table.client.casefold() not in ("", self.client.casefold()):
            warnings.append(
                UserMessage("The table names another client than the one it is filed under. Check it.")
            )
        return warnings


def read_incoming_sessions(item: ImportItem, passphrase: str | None = None) -> list[IncomingSession]:
    """Return all sessions of `item`. Raise UserError if any of them cannot be filed."""
    if item.problem:
        raise UserError(item.problem)
    path = item.path
    is_text = is_transcript_file(path)
    parsed_sessions = read_parsed_sessions(path, passphrase) if is_text else [ParsedSession(Session())]
    _require_consistent_clients(item, parsed_sessions)
    file_digest, resolved_path = compute_file_digest(path), sanitize_text(str(path.resolve()))
    is_single = len(parsed_sessions) == 1
    sessions = []
    for index, parsed in enumerate(parsed_sessions):
        table, fingerprint = parsed.table, f"{file_digest}/{index}"
        location = path.name if is_single or not table.first_row else _format_row(path, table.first_row)
        try:
            client = normalize_name(item.client or table.client)
        except UserError as error:
            raise UserError(prefix_location(location, error.message)) from None
        date, date_source = _resolve_date(item, parsed, is_single)
        has_audio = not is_text or parsed.audio_member is not None
        has_transcript_only = bool(parsed.session.utterances) and not has_audio
        source = SessionSource(
            path=resolved_path,
            label=table.label or item.label,
            file_digest=file_digest,
            content_digest=_compute_content_digest(parsed) if has_transcript_only else fingerprint,
            date=date,
            date_source=date_source,
            variables={**table.variables, **item.variables},
        )
        sessions.append(IncomingSession(item, parsed, client, source, fingerprint, has_audio, location))
    return sessions


def inspect_file(path: Path) -> tuple[list[str], str | None]:
    """Return the clients in the file's client column, and the reason if the file cannot be read."""
    try:
        return _list_clients(read_parsed_sessions(path)) if is_transcript_file(path) else [], None
    except PassphraseRequiredError:
        return [], None
    except Exception as error:
        return [], describe_file_error(path, error)


def get_modification_date(path: Path) -> datetime.date:
    return datetime.date.fromtimestamp(get_modification_time(path))


def prefix_location(location: str, message: str) -> UserMessage:
    return UserMessage("{location}: {message}", location=location, message=message).sanitize()


def _format_row(path: Path, row_number: int) -> str:
    return UserMessage("{name}, row {row}", name=path.name, row=str(row_number))


def _list_clients(parsed_sessions: Sequence[ParsedSession]) -> list[str]:
    clients = {parsed.table.client.casefold(): parsed.table.client for parsed in parsed_sessions}
    return list(filter(None, clients.values()))


def _require_consistent_clients(item: ImportItem, parsed_sessions: Sequence[ParsedSession]) -> None:
    client_count = len(_list_clients(parsed_sessions))
    if item.client and client_count > 1:
        raise UserError(
            "{name}: the table has {count} clients, so it cannot be filed under one. "
            "Import it by itself, without naming a client.",
            name=item.path.name,
            count=str(client_count),
        )
    if not item.client and not all(parsed.table.client for parsed in parsed_sessions):
        raise UserError(
            "{name}: it is in no client's folder and has no client column. "
            "Move it into one, or name its client.",
            name=item.path.name,
        )


def _resolve_date(
    item: ImportItem, parsed: ParsedSession, is_single: bool
) -> tuple[datetime.date, DateSource]:
    table = parsed.table
    given_date = item.date if item.date_source != "name" else None
    if parsed.date:
        return parsed.date, "bundle"
    if table.date and given_date not in (None, table.date):
        raise UserError(
            "{location}: the table has another date than the one given for the file. Correct or omit one.",
            location=_format_row(item.path, table.first_row),
        )
    if table.date:
        return table.date, "table"
    if table.date_error and not (given_date and is_single):
        raise UserError("{name}, {error}", name=item.path.name, error=table.date_error)
    if given_date:
        return given_date, item.date_source
    if name_date := item.date or parse_date_from_name(item.path.name):
        return name_date, "name" if is_single else "unconfirmed"  # one date cannot be that of every session
    return get_modification_date(item.path), "unconfirmed"


def _compute_content_digest(parsed: ParsedSession) -> str:
    """Empty fields are omitted, so a new optional field of `Utterance` leaves the digest unchanged."""
    utterances = [
        {name: value for name, value in utterance.items() if value}
        for utterance in msgspec.to_builtins(parsed.session.utterances)
    ]
    return hashlib.sha256(msgspec.json.encode([utterances, parsed.notes], order="sorted")).hexdigest()
