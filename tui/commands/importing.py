"""`therapy-tui import`."""

import datetime
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.core.errors import UserError
from engine.core.sanitization import sanitize_line, sanitize_text
from tui.commands.analysis import (
    NO_FILES_MESSAGE,
    AsrOption,
    FilesArgument,
    LanguageOption,
    SpeakersOption,
    resolve_options,
)
from tui.commands.common import (
    DeviceOption,
    PassphraseOption,
    VaultOption,
    format_examples,
    print_stderr,
    prompt_line,
    read_secret,
    unlock_vault,
)
from tui.commands.progress import BatchProgressReporter

if TYPE_CHECKING:
    from engine.ingest.study import ImportItem
    from engine.services.batch_import import ImportOutcome

DRY_RUN_HEADER = ("status", "client", "session", "date", "date_source", "utterances", "source", "variables")


def register_commands(app: typer.Typer) -> None:
    examples = format_examples(
        "import talk.m4a --consent",
        "import study/ --by-folder --consent --language de",
        "import corpus.csv --consent --dry-run",
    )
    app.command("import", epilog=examples)(import_files)


def import_files(
    files: FilesArgument,
    client: Annotated[
        str | None, typer.Option(metavar="NAME", help="Otherwise from a table's client column, or asked for.")
    ] = None,
    consent: Annotated[bool, typer.Option("--consent", help="Record that the client has agreed.")] = False,
    date: Annotated[
        str | None,
        typer.Option(metavar="YYYY-MM-DD", help="Otherwise from a table's date column, or the file's name."),
    ] = None,
    manifest: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="CSV or XLSX with the columns file, client, date and any others."),
    ] = None,
    by_directory: Annotated[
        bool, typer.Option("--by-folder", help="Each subfolder is one client's.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print how each session would be filed, and store nothing.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="In a conflict, take the client, date and text of the files.")
    ] = False,
    bundle_passphrase_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Holds a bundle's passphrase; else it is asked for.")
    ] = None,
    language: LanguageOption = None,
    asr: AsrOption = None,
    device: DeviceOption = None,
    speakers: SpeakersOption = None,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Store and analyse files or folders. Prints each session's id; run it again to go on after a stop."""
    from engine.core.dates import parse_date
    from engine.ingest import study
    from engine.services.batch_import import import_batch

    if (client is not None or date is not None) + (manifest is not None) + by_directory > 1:
        raise UserError("Give only one of --client (with --date), --manifest and --by-folder.")
    options = resolve_options(language, asr, device, speakers)
    session_date = parse_date(date) if date else None
    with unlock_vault(vault, passphrase_file) as unlocked_vault:
        if manifest or by_directory:
            items = study.plan_by_manifest(files, manifest) if manifest else study.plan_by_directory(files)
        elif client:
            items = study.plan_for_client(files, client, session_date)
        else:
            items = _plan_without_client(files, session_date)
        if not items:
            raise UserError(NO_FILES_MESSAGE)
        bundle_passphrase = read_bundle_passphrase(bundle_passphrase_file, (item.path for item in items))
        outcomes, name_counts = [], Counter(item.path.name for item in items)
        if dry_run:
            print(*DRY_RUN_HEADER, sep="\t")
        with BatchProgressReporter(len(items)) as progress:
            for outcome in import_batch(
                unlocked_vault,
                items,
                options,
                consent=consent,
                overwrite=overwrite,
                dry_run=dry_run,
                on_update=lambda update: progress.update_file(update.fraction),
                passphrase=bundle_passphrase,
            ):
                with progress.finish_file(skipped=outcome.known or outcome.error is not None):
                    outcomes.append(outcome)
                    print_stderr(*outcome.warnings)
                    if dry_run:
                        _print_planned_sessions(outcome)
                        continue
                    for session_id in outcome.session_ids:
                        if unlocked_vault.sessions.get_info(session_id).state == "ready":
                            print(session_id, flush=True)
    _report_outcomes(outcomes, name_counts)


def _plan_without_client(files: Sequence[Path], date: datetime.date | None) -> list[ImportItem]:
    """File each table by its client column, and ask once for the client of the other files."""
    from engine.ingest import study
    from engine.ingest.files import expand_paths
    from engine.ingest.filing import inspect_file

    items, client = [], ""
    for path in expand_paths(files):
        clients, problem = inspect_file(path)
        if clients or problem:
            items += [item._replace(problem=problem) for item in study.plan_by_table([path], date)]
        else:
            client = client or prompt_line("Client's name")
            items += study.plan_for_client([path], client, date)
    return items


def _print_planned_sessions(outcome: ImportOutcome) -> None:
    for session in outcome.sessions:
        cells = (
            session.status,
            session.client,
            session.label,
            session.date,
            session.date_source,
            session.utterance_count or "",
            session.location,
            ", ".join(session.variable_names),
        )
        print(*(sanitize_line(str(cell)) for cell in cells), sep="\t")


def _report_outcomes(outcomes: Sequence[ImportOutcome], name_counts: Counter[str]) -> None:
    from engine.services.batch_import import describe_unconfirmed_dates

    sessions = [session for outcome in outcomes for session in outcome.sessions]
    status_counts = Counter(session.status for session in sessions)
    print_stderr(*describe_unconfirmed_dates(sessions))
    if known_count := sum(outcome.known for outcome in outcomes):
        print_stderr(f"{known_count} of {len(outcomes)} were in the vault already.")
    if status_counts["updated"]:
        print_stderr(f"Sessions with updates: {status_counts['updated']}.")
    if errors := [_add_directory(o.error, o, name_counts) for o in outcomes if o.error]:
        lines = [f"{len(errors)} of {len(outcomes)} failed:", *errors] if outcomes[1:] else errors
        if status_counts["conflict"]:
            lines.append("A session in conflict is unchanged. If the files are right, add --overwrite.")
        raise UserError("\n".join(lines))


def _add_directory(message: str, outcome: ImportOutcome, name_counts: Counter[str]) -> str:
    """Prefix `message` with the directory only if the file name is ambiguous: it may name a client."""
    path = outcome.item.path
    return f"In {sanitize_text(str(path.parent))}, {message}" if name_counts[path.name] > 1 else message


def read_bundle_passphrase(passphrase_file: Path | None, paths: Iterable[Path]) -> str | None:
    from engine.transcripts import needs_passphrase

    if passphrase_file:
        return read_secret(passphrase_file)
    with suppress(UserError):  # without a passphrase only the bundle's import fails
        if any(map(needs_passphrase, paths)):
            return prompt_line("The bundle's passphrase", hidden=True)
    return None
