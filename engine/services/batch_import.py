"""Imports and analyzes files in order. A repeated run skips completed files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from engine.core.errors import describe_file_error
from engine.core.messages import UserMessage
from engine.core.options import AnalysisOptions
from engine.ingest.file_import import FileImporter, ImportedSession, prefix_session_id
from engine.ingest.study.plan import ImportItem
from engine.jobs import JobUpdate, create_worker, run_job
from engine.services.consent import resolve_import_client
from engine.vault import Vault
from engine.worker import Worker
from engine.worker.pool import map_on_workers


class ImportOutcome(NamedTuple):
    item: ImportItem
    session_ids: tuple[str, ...] = ()
    known: bool = False  # the sessions were already stored and analyzed
    error: str | None = None  # a line for each cause
    warnings: tuple[str, ...] = ()
    sessions: tuple[ImportedSession, ...] = ()


def create_importer(
    vault: Vault, options: AnalysisOptions, *, consent: bool, overwrite: bool = False, dry_run: bool = False
) -> FileImporter:
    """`consent` adds the files' clients and records their consent. It never overrides a withdrawal."""
    resolve_client = cache(partial(resolve_import_client, vault, consent=consent, dry_run=dry_run))
    return FileImporter(vault, options, resolve_client, overwrite=overwrite, dry_run=dry_run)


def describe_unconfirmed_dates(sessions: Iterable[ImportedSession]) -> list[str]:
    """Return one warning for all `sessions` whose date is a placeholder, or none."""
    undated = [session for session in sessions if session.date_source == "unconfirmed" and not session.error]
    if not undated:
        return []
    warning = UserMessage(
        "Sessions without a date: {count}. The file's modification time, or a date in "
        "its name, is a placeholder, and exported tables leave the date empty. "
        "Import again with dates, or set them in the app.",
        count=str(len(undated)),
    )
    return [warning]


def import_batch(
    vault: Vault,
    items: Sequence[ImportItem],
    options: AnalysisOptions,
    *,
    consent: bool,
    overwrite: bool = False,
    dry_run: bool = False,
    on_update: Callable[[JobUpdate], None] = lambda update: None,
    passphrase: str | None = None,
) -> Iterator[ImportOutcome]:
    """Yield one outcome per item, in order. The `fraction` of an update is that of its whole file."""
    importer = create_importer(vault, options, consent=consent, overwrite=overwrite, dry_run=dry_run)

    def report_progress(index: int, session_count: int, update: JobUpdate) -> None:
        on_update(update._replace(fraction=(index + update.fraction) / session_count))

    def import_item(worker: Worker, device: str, item: ImportItem) -> ImportOutcome:
        try:
            sessions = importer.import_item(item, passphrase=passphrase)
            errors = [session.error for session in sessions if session.error]
            warnings = [warning for session in sessions for warning in session.warnings]
            stored = [session for session in sessions if session.session_id and not session.error]
            pending = [
                session
                for session in stored
                if not dry_run and vault.sessions.get_info(session.session_id).state != "ready"
            ]
            for index, session in enumerate(pending):
                listener = partial(report_progress, index, len(pending))
                job = run_job(vault, worker, session.session_id, replace(options, device=device), listener)
                if job.error:
                    errors.append(
                        UserMessage(
                            "{name} is stored, but not analysed. {error}",
                            name=item.path.name,
                            error=job.error,
                        )
                    )
                else:
                    analysis_warnings = vault.sessions.load(session.session_id).warnings
                    warnings += [prefix_session_id(session.session_id, text) for text in analysis_warnings]
            return ImportOutcome(
                item,
                tuple(session.session_id for session in stored),
                known=not pending and all(session.status == "known" for session in sessions),
                error="\n".join(dict.fromkeys(errors)) or None,
                warnings=tuple(dict.fromkeys(warnings)),
                sessions=tuple(sessions),
            )
        except Exception as error:
            return ImportOutcome(item, error=describe_file_error(item.path, error))

    yield from map_on_workers(import_item, items, options.device, partial(create_worker, vault))
