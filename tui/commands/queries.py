"""Commands that read the vault: list, show, search and audit."""

import csv
import sys
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from engine.core.errors import UserError
from engine.core.sanitization import escape_csv_formula, sanitize_line
from tui.commands.common import (
    JsonOption,
    PassphraseOption,
    VaultOption,
    format_examples,
    print_stderr,
    prompt_line,
    unlock_vault,
)

if TYPE_CHECKING:
    from audit.chain import AuditEntry
    from engine.core.risk import WrittenFinding
    from engine.core.session import Session
    from engine.vault import Vault

DATE_FORMATS = ["%Y-%m-%d"]
AUDIT_CSV_COLUMNS = ("number", "time", "user", "action", "ids", "detail", "hash")


def register_commands(app: typer.Typer) -> None:
    app.command("list", epilog=format_examples("list --json"))(list_sessions)
    app.command("show", epilog=format_examples("show ID --json"))(show_session)
    app.command("search", epilog=format_examples("search", 'search "panic attack" --json'))(search_sessions)
    app.command("audit", epilog=format_examples("audit --last 20", "audit ID --action export --csv"))(
        print_audit_log
    )


def list_sessions(
    as_json: JsonOption = False, vault: VaultOption = None, passphrase_file: PassphraseOption = None
) -> None:
    """List the sessions in the vault, oldest first."""
    import msgspec

    from tui.core.formatting import format_length

    with unlock_vault(vault, passphrase_file) as unlocked_vault:
        from engine.services import access

        caseload = access.list_sessions(unlocked_vault)
    sessions, client_names = caseload.sessions[::-1], caseload.labels
    if as_json:
        omitted_fields = ("fingerprint", "created")
        records = [
            {key: value for key, value in msgspec.structs.asdict(info).items() if key not in omitted_fields}
            for info in sessions
        ]
        print_json([{**row, "client": client_names[row["client_id"]]} for row in records])
    elif not sessions:
        print_stderr(
            "There are no sessions yet. Add one with `therapy-tui import`, or record one in the app."
        )
    else:
        rows = [
            (
                session.id,
                session.date,
                format_length(session.duration) if session.duration else "-",
                session.state,
                session.open_entities,
                client_names[session.client_id],
            )
            for session in sessions
        ]
        print_table([("Session", "Date", "Length", "State", "Open tags", "Client"), *rows])


def show_session(
    session_id: Annotated[str, typer.Argument(metavar="ID")],
    as_json: JsonOption = False,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Print a session."""
    with unlock_vault(vault, passphrase_file) as unlocked_vault:
        from engine.notes.written_findings import load_written_findings
        from engine.services.access import read_session

        info, session = unlocked_vault.sessions.get_info(session_id), read_session(unlocked_vault, session_id)
        written_findings = load_written_findings(unlocked_vault, info)
    if info.state != "ready":
        print_stderr(f"This session is not analysed (it is {info.state}). {info.error or ''}".strip())
    print_session(session, as_json, written_findings)


def print_session(session: Session, as_json: bool, written_findings: Sequence[WrittenFinding] = ()) -> None:
    from engine.core.formatting import format_timestamp
    from engine.core.sanitization import sanitize_text
    from engine.core.session_record import build_session_record

    if as_json:
        print_json(build_session_record(session, written_findings))
        return
    for warning in session.warnings:
        print_stderr(sanitize_text(warning))
    for utterance in session.utterances:
        timestamp = "" if utterance.start is None else f"{format_timestamp(utterance.start):>7}  "
        speaker = utterance.role.capitalize() if utterance.role else utterance.speaker or "?"
        print(sanitize_text(f"{timestamp}{speaker}: {utterance.text}"))


def search_sessions(
    text: Annotated[
        str | None,
        typer.Argument(metavar="TEXT", help="Left out, it is asked for and stays out of the history."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Print at most this many hits.")
    ] = None,
    client: Annotated[
        str | None, typer.Option(metavar="NAME", help="Search only this client: a name or an id.")
    ] = None,
    all_sources: Annotated[
        bool, typer.Option("--all", help="Also search notes, entries, goals, concepts and client names.")
    ] = False,
    private_notes: Annotated[
        bool, typer.Option("--private-notes", help="Also search private notes.")
    ] = False,
    as_json: JsonOption = False,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Find utterances that hold all the given words, also as parts of words. Case and accents are ignored."""
    import msgspec

    with unlock_vault(vault, passphrase_file) as unlocked_vault:
        from engine.core.settings import load_settings
        from engine.services.clients import resolve_client
        from engine.services.search import PUBLIC_SOURCES, VaultSearch

        sources = PUBLIC_SOURCES if all_sources else ("transcript",)
        hits = VaultSearch(unlocked_vault, signals=all_sources and load_settings().signals).find_hits(
            prompt_line("Search for") if text is None else text,
            limit,
            (*sources, "private_note") if private_notes else sources,
            None if client is None else resolve_client(unlocked_vault, client).id,
        )
        client_names = _get_client_names(unlocked_vault)
    if as_json:
        print_json([{**msgspec.structs.asdict(hit), "client": client_names[hit.client_id]} for hit in hits])
    elif not hits:
        print_stderr("Nothing was found. Try fewer words, or only a part of one.")
    else:
        print_table(
            [
                (
                    hit.session_id or hit.client_id,
                    hit.date or "",
                    client_names[hit.client_id],
                    sanitize_line(hit.text),
                )
                for hit in hits
            ]
        )


def print_audit_log(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="ID", help="Only entries on these sessions or clients.")
    ] = None,
    action: Annotated[
        str, typer.Option(metavar="TEXT", help="Only actions that contain this, such as erase or export.")
    ] = "",
    since: Annotated[datetime | None, typer.Option(formats=DATE_FORMATS, help="From this day.")] = None,
    until: Annotated[
        datetime | None, typer.Option(formats=DATE_FORMATS, help="Up to and including this day.")
    ] = None,
    last: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the newest entries.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with digests and the head.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Print the audit log. It holds no client's name or words."""
    if as_json and as_csv:
        raise UserError("Choose either --json or --csv.")
    with unlock_vault(vault, passphrase_file) as unlocked_vault:
        from engine.services.access import AuditLogView

        entries = AuditLogView(unlocked_vault, ids or ()).read_entries(
            action=action,
            since=since.date() if since else None,
            until=until.date() if until else None,
            last=last,
        )
        head = unlocked_vault.get_audit_head()
    if as_json:
        print_json({"format": "therapy-tui/audit", "version": 1, "head": head, "entries": entries})
    elif as_csv:
        _print_audit_csv(entries)
    else:
        print_table(
            [
                (entry.number, entry.time, entry.user, entry.action, " ".join([*entry.ids, entry.detail]))
                for entry in entries
            ]
        )


def _get_client_names(vault: Vault) -> dict[str, str]:
    return {client.id: client.name for client in vault.clients.all()}


def print_json(value: object) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.encode(value, enc_hook=str) + b"\n")


def print_table(rows: Sequence[Sequence[object]]) -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        padded = [f"{cell!s:{width}}" for cell, width in zip(row[:-1], widths, strict=False)]
        print(*padded, str(row[-1]).strip(), sep="  ")


def _print_audit_csv(entries: list[AuditEntry]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(AUDIT_CSV_COLUMNS)
    for entry in entries:
        cells = (
            str(entry.number),
            entry.time,
            entry.user,
            entry.action,
            " ".join(entry.ids),
            entry.detail,
            entry.hash,
        )
        writer.writerow(map(escape_csv_formula, cells))
