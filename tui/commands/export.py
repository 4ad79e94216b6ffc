"""`therapy-tui export`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.core.errors import UserError
from tui.commands.common import (
    PassphraseOption,
    VaultOption,
    format_examples,
    print_stderr,
    prompt_line,
    unlock_vault,
)
from tui.commands.progress import ProgressReporter

if TYPE_CHECKING:
    from engine.vault import Vault

Option = typer.Option
FORMAT_HELP = (
    "json, html, docx, note, csv, xlsx, jsonl, vtt, f4, qdpx, audio, audit or history; "
    "repeat it or use commas. Default: by purpose."
)
PURPOSE_HELP = (
    "record (real names), supervision or research (pseudonymised), "
    "client (everything on a client, with audio), or note (the note alone, as Word and HTML)."
)


def register_commands(app: typer.Typer) -> None:
    example_commands = (
        "export ID --out bundle.zip",
        "export ID --for note",
        "export ID --for supervision",
        "export --all --for research",
    )
    app.command("export", epilog=format_examples(*example_commands))(export_bundle)


def export_bundle(
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="Sessions to export.")] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Default: a neutral name in this folder.")
    ] = None,
    client: Annotated[
        str | None, Option(metavar="NAME", help="All sessions of this client; - asks for the name.")
    ] = None,
    all_sessions: Annotated[bool, Option("--all", help="All sessions in the vault: a whole study.")] = False,
    purpose: Annotated[str, Option("--for", "--purpose", metavar="PURPOSE", help=PURPOSE_HELP)] = "record",
    formats: Annotated[list[str] | None, Option("--format", metavar="NAME", help=FORMAT_HELP)] = None,
    pseudonymize: Annotated[
        bool | None, Option("--pseudonymise/--real-names", help="Default: by purpose.")
    ] = None,
    notes: Annotated[bool | None, Option("--notes/--no-notes", help="Default: all but research.")] = None,
    private_notes: Annotated[bool, Option("--private-notes", help="Include private notes.")] = False,
    rejected: Annotated[bool, Option("--rejected", help="Include rejected entities.")] = False,
    removed_text: Annotated[
        bool, Option("--removed-text", help="With --for client: include text that was removed in review.")
    ] = False,
    keep_variables: Annotated[
        list[str] | None,
        Option(
            "--keep-variable",
            metavar="NAME",
            help="Do not pseudonymise this study variable; may be repeated.",
        ),
    ] = None,
    linkage: Annotated[
        bool, Option("--linkage", help="Write only the table that joins codes to clients and source files.")
    ] = False,
    recipients: Annotated[
        list[str] | None,
        Option("--recipient", metavar="KEY", help="Encrypt with age for this public key; may be repeated."),
    ] = None,
    preview: Annotated[
        bool, Option("--preview", help="List what pseudonymising would replace, and write nothing.")
    ] = False,
    corrections: Annotated[
        Path | None, Option(metavar="FILE", help="First store this table of words to replace or keep.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace FILE if it exists.")] = False,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Write an encrypted bundle. The last line on stdout is a zip's passphrase."""
    with unlock_vault(vault, passphrase_file) as unlocked_vault:
        import engine.export
        from engine.export.selection import select_sessions
        from engine.services.exports import export_linkage_table, export_sessions

        session_ids = _resolve_session_ids(unlocked_vault, ids or [], client, all_sessions)
        options = engine.export.ExportOptions(
            purpose=purpose.lower(),
            formats=tuple(",".join(formats).lower().replace(",", " ").split()) if formats else None,
            pseudonymise=pseudonymize,
            notes=notes,
            private_notes=private_notes,
            rejected=rejected or None,
            removed_text=removed_text or None,
            keep_variables=tuple(keep_variables or ()),
            recipients=tuple(recipients or ()),
            overwrite=overwrite,
        )
        if corrections:
            selected_ids = select_sessions(unlocked_vault, session_ids, options).session_ids
            _store_corrections(unlocked_vault, selected_ids, corrections)
        if preview:
            selection = select_sessions(unlocked_vault, session_ids, options)
            print_stderr(*filter(None, [selection.notice]))
            return _print_pseudonym_preview(unlocked_vault, selection.session_ids)
        notices: list[str] = []
        out = out or Path(engine.export.generate_filename(age=bool(recipients)))
        if linkage:
            passphrase = export_linkage_table(unlocked_vault, session_ids, out, options, notices.append)
            summary = f"Wrote {out}. It undoes the pseudonyms: keep it apart from the bundle."
        else:
            with ProgressReporter() as progress:
                on_progress = partial(progress.update, "Exporting")
                passphrase = export_sessions(
                    unlocked_vault,
                    session_ids,
                    out,
                    options,
                    on_progress=on_progress,
                    on_notice=notices.append,
                )
            summary = (
                f"Wrote {out} (pseudonymised; check it with --preview)."
                if options.resolve_purpose().pseudonymise
                else f"Wrote {out} (with real names)."
            )
        print_stderr(summary, *notices)
        if passphrase:
            print_stderr("Its passphrase is stored nowhere. Send it by another route than the file:")
            print(passphrase, flush=True)


def _resolve_session_ids(vault: Vault, ids: list[str], client: str | None, all_sessions: bool) -> list[str]:
    if bool(ids) + (client is not None) + all_sessions != 1:
        raise UserError("Give session ids, or --client NAME, or --all. `therapy-tui list` shows the ids.")
    if client is None:
        return ids or [info.id for info in vault.sessions.all()]
    matching_client = vault.clients.find(prompt_line("Client") if client == "-" else client)
    if matching_client is None:
        raise UserError("No client has that name. `therapy-tui list` shows them.")
    return [info.id for info in vault.sessions.all(matching_client.id)]


def _store_corrections(vault: Vault, session_ids: list[str], path: Path) -> None:
    from engine.pseudonyms.corrections import read_corrections
    from engine.services.exports import correct_pseudonyms
    from engine.worker import Worker

    corrections = read_corrections(path, vault)
    with Worker() as worker:
        for row_number in correct_pseudonyms(vault, session_ids, corrections, worker.find_names):
            print_stderr(f"{path.name}, row {row_number}: nothing in these sessions matches.")


def _print_pseudonym_preview(vault: Vault, session_ids: list[str]) -> None:
    from engine.services.exports import iter_pseudonym_previews
    from engine.worker import Worker

    with Worker() as worker:
        for client, pseudonyms in iter_pseudonym_previews(vault, session_ids, worker.find_names):
            print(pseudonyms.client_code, "", client.name, sep="\t")
            for row in pseudonyms.preview_replacements():
                print("kept" if row.kept else row.pseudonym, row.form_counts.total(), row.spellings, sep="\t")
            for row in pseudonyms.preview_suspected_identifiers():
                print("check", row.form_counts.total(), row.spellings, sep="\t")
