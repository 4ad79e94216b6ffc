"""Runs an export in one pass over the sessions, grouped by client."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from audit.actions import AuditAction
from engine.core.errors import UserError
from engine.core.paths import is_inside_directory
from engine.core.remedies import Remedy
from engine.export.archive import ArchiveWriter, SpoolStack
from engine.export.bundle_writer import BundleWriter
from engine.export.encryption import (
    WriteMembers,
    check_output_path,
    generate_passphrase,
    open_atomic_output,
    parse_recipients,
    write_aes_zip,
    write_age_zip,
)
from engine.export.linkage import build_linkage_table
from engine.export.options import ExportOptions
from engine.export.selection import select_sessions
from engine.export.study_export import load_session_exports, load_variables
from engine.export.table_files import encode_csv_header, encode_csv_rows
from engine.pseudonyms import FindNames
from engine.vault import SessionInfo, Vault
from engine.vault.partial_exports import remove_partial_exports
from engine.worker import Worker

_ZIP64_MIN_SESSIONS = 500  # from this count, a table may exceed the 2 GB limit without ZIP64


def generate_filename(age: bool = False) -> str:
    """Return a random bundle filename, which identifies no client or date."""
    return f"export-{secrets.token_hex(3)}.zip{'.age' if age else ''}"


def group_by_client(vault: Vault, session_ids: Sequence[str]) -> dict[str, list[SessionInfo]]:
    clients = defaultdict(list)
    for info in map(vault.sessions.get_info, dict.fromkeys(session_ids)):
        clients[info.client_id].append(info)
    return dict(clients)


def export_bundle(
    vault: Vault,
    session_ids: Sequence[str],
    output_path: Path,
    options: ExportOptions | None = None,
    *,
    find_names: FindNames | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    on_notice: Callable[[str], None] = lambda notice: None,
) -> str | None:
    """Write the bundle and return its passphrase, or None for age. `on_progress` may raise to cancel.

    `on_notice` is called before writing, for excluded sessions and for pseudonymized variables.
    """
    options = options or ExportOptions()
    purpose = options.resolve_purpose()
    clients = _select_clients(vault, session_ids, output_path, options, on_notice)
    selected_ids = [info.id for infos in clients.values() for info in infos]

    def write_members(archive: ArchiveWriter) -> None:
        with SpoolStack(output_path.parent) as spools:
            writer = BundleWriter(vault, archive, spools, options, [*clients, *selected_ids], variables)
            exports = load_session_exports(vault, clients, options, variables, name_finder)
            for done_count, (info, session_export) in enumerate(exports, 1):
                writer.add_session(info, session_export)
                on_progress(done_count, len(selected_ids))
            writer.finish()

    detail = [options.purpose, "pseudonymised" if purpose.pseudonymise else "real names", *purpose.formats]
    detail += ["private notes"] * options.private_notes + ["removed text"] * purpose.removed_text
    with Worker() as worker:  # starts on first use
        name_finder = find_names or worker.find_names
        variables = load_variables(vault, clients, options, name_finder)
        for notice in variables.describe_treatments():
            on_notice(notice)
        return _write_encrypted(vault, clients, output_path, options, write_members, ", ".join(detail))


def export_linkage(
    vault: Vault,
    session_ids: Sequence[str],
    output_path: Path,
    options: ExportOptions,
    on_notice: Callable[[str], None],
) -> str | None:
    """Write the linkage table alone, encrypted like a bundle. Return its passphrase, or None for age."""
    clients = _select_clients(vault, session_ids, output_path, options, on_notice)

    def write_members(archive: ArchiveWriter) -> None:
        header, rows = build_linkage_table(vault, clients)
        archive.add_member("linkage.csv", encode_csv_header(header), encode_csv_rows(rows))

    return _write_encrypted(vault, clients, output_path, options, write_members, "linkage table")


def _select_clients(
    vault: Vault,
    session_ids: Sequence[str],
    output_path: Path,
    options: ExportOptions,
    on_notice: Callable[[str], None],
) -> dict[str, list[SessionInfo]]:
    """Validate the request, and return the sessions to export by client."""
    parse_recipients(options.recipients)
    remove_partial_exports(vault.database, output_path.parent)
    selection = select_sessions(vault, session_ids, options)
    if not selection.session_ids:
        raise UserError("There are no sessions to export.", Remedy.LIST_VAULT_CONTENTS)
    check_output_path(output_path, options.overwrite)
    if is_inside_directory(output_path, vault.directory):
        raise UserError("{name} is inside the vault. Choose another directory.", name=output_path.name)
    if selection.notice:
        on_notice(selection.notice)
    return group_by_client(vault, selection.session_ids)


def _write_encrypted(
    vault: Vault,
    clients: dict[str, list[SessionInfo]],
    output_path: Path,
    options: ExportOptions,
    write_members: WriteMembers,
    audit_detail: str,
) -> str | None:
    purpose, recipients = options.resolve_purpose(), parse_recipients(options.recipients)
    passphrase = None if recipients else generate_passphrase()
    force_zip64 = sum(map(len, clients.values())) >= _ZIP64_MIN_SESSIONS
    for client_id, infos in clients.items():  # one entry per client, who may request their entries
        vault.log(AuditAction.EXPORT, client_id, *(info.id for info in infos), detail=audit_detail)
    try:
        with open_atomic_output(vault.database, output_path, options.overwrite) as file:
            if passphrase:
                write_aes_zip(file, write_members, passphrase, force_zip64)
            else:
                write_age_zip(file, write_members, recipients, force_zip64)
            if purpose.exclude_withdrawn and not vault.clients.get_withdrawn_ids().isdisjoint(clients):
                raise UserError(
                    "A client withdrew consent during the export, so no file was written. Repeat it."
                )
    except BaseException:
        vault.log(AuditAction.EXPORT_ABANDON, *clients)
        raise
    return passphrase
