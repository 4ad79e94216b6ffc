"""The Python API: the command line's operations as functions. See docs/python.md."""

import datetime
import getpass
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import msgspec

from audit.hardening import harden_process
from engine.core.dates import parse_date
from engine.core.errors import UserError, describe_error
from engine.core.options import AnalysisOptions
from engine.core.secret_files import read_secret_file
from engine.core.session import Session
from engine.core.session_record import build_session_record
from engine.core.settings import load_settings
from engine.export import ExportOptions
from engine.export.selection import select_sessions
from engine.export.table_schema import TABLE_NAMES
from engine.ingest import study
from engine.ingest.file_analysis import analyze_file
from engine.ingest.files import expand_paths
from engine.ingest.filing import inspect_file
from engine.notes import load_template
from engine.pseudonyms.corrections import PREVIEW_COLUMNS, parse_corrections, read_corrections
from engine.services import codes as code_service
from engine.services import exports as export_service
from engine.services.access import read_session
from engine.services.batch_import import ImportOutcome, describe_unconfirmed_dates, import_batch
from engine.services.code_proposals import propose_missing_codes
from engine.services.note_views import create_composer
from engine.services.tables import read_data_frames
from engine.vault import Vault, get_default_vault_directory
from engine.worker import Worker
from engine.worker.pool import map_on_workers
from localization import N_

if TYPE_CHECKING:
    from pandas import DataFrame, Series

__all__ = [
    "ImportOutcome",
    "Refusal",
    "Session",
    "UserError",
    "Vault",
    "analyze",
    "build_session_json",
    "compute_agreement",
    "correct_pseudonyms",
    "create_vault",
    "draft_note",
    "export",
    "import_files",
    "load_codebook",
    "merge_codes",
    "preview_pseudonyms",
    "propose_codes",
    "read",
    "read_table",
    "read_tables",
    "set_codes",
    "unlock",
]

FilePath = str | PathLike[str]
FilePaths = FilePath | Iterable[FilePath]
Strings = str | Iterable[str]
Refusal = UserError  # public alias; see docs/python.md

harden_process()


def analyze(
    *files: FilePaths,
    language: str | None = None,
    asr: str | None = None,
    device: str | None = None,
    speakers: int | None = None,
    vocabulary: Strings = (),
    signals: bool | None = None,
) -> Iterator[Session]:
    """Return an iterator over the analyzed sessions of `files`, which may be directories. Nothing is stored.

    The options, paths and transcripts are checked at the call. A recording is decoded during iteration.
    """
    options = load_settings().build_analysis_options(
        language=language,
        asr=asr,
        device=device,
        speakers=speakers,
        vocabulary=_to_tuple(vocabulary),
        signals=signals,
    )
    with _translate_os_errors():
        paths = list(expand_paths(path for group in files for path in _to_paths(group)))
    for path in paths:
        if problem := inspect_file(path)[1]:
            raise UserError(problem)
    return _analyze_paths(paths, options)


def create_vault(
    passphrase: str | None = None,
    folder: FilePath | None = None,
    *,
    passphrase_file: FilePath | None = None,
    user: str | None = None,
) -> tuple[Vault, str]:
    """Return the new, open vault and its recovery key, which is stored nowhere. See `unlock`.

    `user` is the name in the audit log, by default the login name.
    """
    with _translate_os_errors():
        secret = _resolve_passphrase(passphrase, passphrase_file)
        return Vault.create(_resolve_vault_directory(folder), user or getpass.getuser(), secret)


def unlock(
    passphrase: str | None = None, folder: FilePath | None = None, *, passphrase_file: FilePath | None = None
) -> Vault:
    """Open the vault. The defaults are THERAPY_TUI_PASSPHRASE_FILE and the command line's vault."""
    with _translate_os_errors():
        return Vault.unlock(
            _resolve_vault_directory(folder), _resolve_passphrase(passphrase, passphrase_file)
        )


def import_files(
    vault: Vault,
    files: FilePaths,
    *,
    client: str | None = None,
    date: datetime.date | str | None = None,
    manifest: FilePath | None = None,
    consent: bool = False,
    dry_run: bool = False,
    overwrite: bool = False,
    bundle_passphrase: str | None = None,
    language: str | None = None,
    asr: str | None = None,
    device: str | None = None,
    speakers: int | None = None,
    signals: bool | None = None,
) -> list[ImportOutcome]:
    """Import and analyze `files`. A file that fails yields an outcome with an error, and a UserWarning.

    Without `client` or `manifest`, a table is filed by its client column, and a directory by its
    subdirectories.
    """
    emit_warning = _create_warning_emitter()
    if client is not None and manifest is not None:
        raise UserError("Give either a client or a manifest.")
    if date is not None and client is None:
        raise UserError("A date requires a client. For several clients, put the dates in a manifest.")
    paths = _to_paths(files)
    options = load_settings().build_analysis_options(
        language=language, asr=asr, device=device, speakers=speakers, signals=signals
    )
    with _translate_os_errors():
        if manifest is not None:
            items = study.plan_by_manifest(paths, _to_path(manifest))
        elif client is not None:
            date_text = date.strftime("%Y-%m-%d") if isinstance(date, datetime.date) else date
            items = study.plan_for_client(paths, client, parse_date(date_text) if date_text else None)
        else:
            items = [
                item
                for path in paths
                for item in (study.plan_by_table if path.is_file() else study.plan_by_directory)([path])
            ]
        outcomes = list(
            import_batch(
                vault,
                items,
                options,
                consent=consent,
                overwrite=overwrite,
                dry_run=dry_run,
                passphrase=bundle_passphrase,
            )
        )
    messages = [text for outcome in outcomes for text in (*outcome.warnings, outcome.error) if text]
    for message in messages + describe_unconfirmed_dates(s for o in outcomes for s in o.sessions):
        emit_warning(message)
    return outcomes


@overload
def read(vault: Vault, session_id: str) -> Session: ...  # type: ignore[overload-overlap]
@overload
def read(vault: Vault, session_id: Iterable[str]) -> list[Session]: ...
def read(vault: Vault, session_id: Strings) -> Session | list[Session]:
    """Return the session, or a list for several ids, and log the view, as the app does."""
    if isinstance(session_id, str):
        return read_session(vault, session_id)
    return [read_session(vault, id_) for id_ in session_id]


def read_table(
    vault: Vault,
    name: str,
    session_ids: Strings | None = None,
    *,
    pseudonymise: bool = False,
    rejected: bool = False,
    keep_variables: Strings = (),
) -> "DataFrame":
    """Return one export table, or "linkage", for `session_ids` or all sessions. No file is written.

    Clients who withdrew consent are left out, with a UserWarning.
    """
    options = _build_table_options(pseudonymise, rejected, keep_variables)
    ids = _resolve_session_ids(vault, session_ids)
    return read_data_frames(vault, [name], ids, options, _create_warning_emitter())[name]


def read_tables(
    vault: Vault,
    names: Strings = TABLE_NAMES,
    session_ids: Strings | None = None,
    *,
    pseudonymise: bool = False,
    rejected: bool = False,
    keep_variables: Strings = (),
) -> "dict[str, DataFrame]":
    """Return several tables by name, in one pass over the sessions. See `read_table`."""
    options = _build_table_options(pseudonymise, rejected, keep_variables)
    ids = _resolve_session_ids(vault, session_ids)
    return read_data_frames(vault, _to_tuple(names), ids, options, _create_warning_emitter())


def preview_pseudonyms(vault: Vault, session_ids: Strings | None = None) -> "DataFrame":
    """Return each spelling that a pseudonymized export replaces, keeps or leaves to check, by client."""
    from pandas import DataFrame

    ids = _select_research_sessions(vault, session_ids, _create_warning_emitter())
    with Worker() as worker:
        rows = list(export_service.iter_pseudonym_rows(vault, ids, worker.find_names))
    return DataFrame(rows, columns=list(PREVIEW_COLUMNS))


def correct_pseudonyms(
    vault: Vault,
    corrections: "FilePath | DataFrame | Iterable[Mapping[str, str]]",
    session_ids: Strings | None = None,
) -> list[int]:
    """Store words to replace or keep, from rows with action, text and optionally kind and client.

    Return the numbers of the rows that match nothing, each with a UserWarning. Rows count from 1.
    """
    from pandas import DataFrame

    emit_warning = _create_warning_emitter()
    if isinstance(corrections, str | PathLike):
        with _translate_os_errors():
            parsed = read_corrections(_to_path(corrections), vault)
    else:
        frame = (
            corrections if isinstance(corrections, DataFrame) else DataFrame(list(corrections), dtype=object)
        )
        rows = [list(map(str, frame.columns)), *frame.astype("string").fillna("").to_numpy().tolist()]
        parsed = parse_corrections(rows, "corrections", vault, first_row_number=0) if len(frame) else []
    ids = _select_research_sessions(vault, session_ids, emit_warning)
    with Worker() as worker:
        unmatched_numbers = export_service.correct_pseudonyms(vault, ids, parsed, worker.find_names)
    for number in unmatched_numbers:
        emit_warning(N_("Corrections, row {number}: nothing in these sessions matches.", number=number))
    return unmatched_numbers


def load_codebook(vault: Vault, file: FilePath, *, overwrite: bool = False) -> None:
    """Make `file` the vault's codebook. Removing a code that is in use requires `overwrite`."""
    with _translate_os_errors():
        code_service.import_codebook(vault, _to_path(file), overwrite=overwrite)


def set_codes(
    vault: Vault, session_id: str, codes: "Mapping[int, str | None] | Series", *, scheme: str, rater: int
) -> None:
    """Store finished codes by utterance number, from 1. A missing value means that no code applies."""
    from pandas import Series, isna

    series = Series(codes, dtype=object)
    if not series.index.is_unique or (len(series) and series.index.inferred_type != "integer"):
        raise UserError("The keys of codes must be distinct utterance numbers.")
    names = [None if isna(code) else str(code) for code in series]
    code_service.set_codes(
        vault, session_id, scheme, rater, dict(zip(map(int, series.index), names, strict=True))
    )


def merge_codes(
    vault: Vault,
    file: FilePath,
    session_ids: Strings | None = None,
    *,
    rater: int,
    bundle_passphrase: str | None = None,
    overwrite: bool = False,
) -> list[str]:
    """Copy the codes of `rater` from a bundle into the sessions with the same text. Return their ids."""
    emit_warning, ids = _create_warning_emitter(), None if session_ids is None else _to_tuple(session_ids)
    with _translate_os_errors():
        outcomes = code_service.merge_codes(
            vault, _to_path(file), rater, ids, passphrase=bundle_passphrase, overwrite=overwrite
        )
    for warning in filter(None, (outcome.warning for outcome in outcomes)):
        emit_warning(warning)
    return [outcome.session_id for outcome in outcomes]


def compute_agreement(
    vault: Vault, session_ids: Strings | None = None, *, raters: tuple[int, int] = (1, 2)
) -> "DataFrame":
    """Return Cohen's kappa and Krippendorff's alpha for each scheme (`code` is missing) and each code."""
    from pandas import DataFrame

    ids = None if session_ids is None else _to_tuple(session_ids)
    return DataFrame(code_service.measure_agreement(vault, ids, raters)).astype(
        {"kappa": float, "alpha": float}
    )


def propose_codes(
    vault: Vault, session_ids: Strings | None = None, *, device: str | None = None
) -> "DataFrame":
    """Propose the missing codes, and return each classifier's example count and cross-validated kappa."""
    from pandas import DataFrame

    options = load_settings().build_analysis_options(device=device)
    ids = None if session_ids is None else _to_tuple(session_ids)
    return DataFrame(propose_missing_codes(vault, ids, options.device)[0])


def build_session_json(session: Session) -> dict[str, Any]:
    """Return the session JSON of `session` as dicts and lists, including the top-level clinical lists."""
    return msgspec.json.decode(msgspec.json.encode(build_session_record(session)), type=dict[str, Any])


def draft_note(session: Session, template: str = "soap", *, prose: bool = False) -> dict[str, Any]:
    """Return the draft of `session`, as `note` in session JSON. Nothing is stored.

    If `prose` cannot be generated, the result is the quoted draft, with a UserWarning.
    """
    loaded_template = load_template(template)
    with Worker() as worker:
        composer, error = create_composer(
            session, loaded_template, load_settings(), worker if prose else None
        )
    if error:
        warnings.warn(str(error), stacklevel=2)
    return msgspec.json.decode(msgspec.json.encode(composer.get_draft(loaded_template)), type=dict[str, Any])


def export(
    vault: Vault,
    session_ids: Strings,
    out: FilePath,
    *,
    purpose: str = "record",
    formats: Strings | None = None,
    pseudonymise: bool | None = None,
    notes: bool | None = None,
    private_notes: bool = False,
    rejected: bool | None = None,
    removed_text: bool | None = None,
    keep_variables: Strings = (),
    recipients: Strings | None = None,
    overwrite: bool = False,
) -> str | None:
    """Write a bundle. Return the zip's passphrase, or None for age recipients.

    None selects the purpose's default. Excluded sessions and replaced variables cause a UserWarning.
    """
    options = ExportOptions(
        purpose=purpose,
        formats=None if formats is None else _to_tuple(formats),
        pseudonymise=pseudonymise,
        notes=notes,
        private_notes=private_notes,
        rejected=rejected,
        removed_text=removed_text,
        keep_variables=_to_tuple(keep_variables),
        recipients=() if recipients is None else _to_tuple(recipients),
        overwrite=overwrite,
    )
    emit_warning = _create_warning_emitter()
    with _translate_os_errors():
        return export_service.export_sessions(
            vault, _to_tuple(session_ids), _to_path(out), options, on_notice=emit_warning
        )


def _analyze_paths(paths: list[Path], options: AnalysisOptions) -> Iterator[Session]:
    def analyze_path(worker: Worker, device: str, path: Path) -> list[Session]:
        return analyze_file(worker, path, msgspec.structs.replace(options, device=device))

    results = map_on_workers(analyze_path, paths, options.device, lazy=True)
    with _translate_os_errors(), closing(results):
        for sessions in results:
            yield from sessions


def _resolve_passphrase(passphrase: str | None, passphrase_file: FilePath | None) -> str:
    if passphrase is not None and passphrase_file is not None:
        raise UserError("Give either passphrase or passphrase_file.")
    if passphrase is not None:
        return passphrase
    if path := passphrase_file or os.environ.get("THERAPY_TUI_PASSPHRASE_FILE"):
        return read_secret_file(_to_path(path))
    raise UserError("Give passphrase or passphrase_file, or set THERAPY_TUI_PASSPHRASE_FILE.")


def _resolve_vault_directory(folder: FilePath | None) -> Path:
    return _to_path(folder) if folder else get_default_vault_directory()


def _resolve_session_ids(vault: Vault, session_ids: Strings | None) -> tuple[str, ...]:
    return _to_tuple((info.id for info in vault.sessions.all()) if session_ids is None else session_ids)


def _select_research_sessions(
    vault: Vault, session_ids: Strings | None, emit_warning: Callable[[str], None]
) -> list[str]:
    ids = _resolve_session_ids(vault, session_ids)
    selection = select_sessions(vault, ids, ExportOptions(purpose="research"))
    if selection.notice:
        emit_warning(selection.notice)
    return selection.session_ids


def _build_table_options(pseudonymise: bool, rejected: bool, keep_variables: Strings) -> ExportOptions:
    return ExportOptions(
        purpose="research",
        pseudonymise=pseudonymise,
        rejected=rejected,
        keep_variables=_to_tuple(keep_variables),
    )


def _create_warning_emitter() -> Callable[[str], None]:
    """Attribute warnings to the API function's caller. Without a registry, repeats are not suppressed."""
    caller = sys._getframe(2)
    filename, line_number = caller.f_code.co_filename, caller.f_lineno
    return lambda message: warnings.warn_explicit(str(message), UserWarning, filename, line_number)


def _to_path(file: FilePath) -> Path:
    return Path(file).expanduser()  # no shell expands arguments of the API


def _to_paths(files: FilePaths) -> list[Path]:
    return [_to_path(file) for file in ([files] if isinstance(files, str | PathLike) else files)]


def _to_tuple(value: Strings) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


@contextmanager
def _translate_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(describe_error(error)) from None
