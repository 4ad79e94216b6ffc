"""The workflow that imports recordings, transcripts and bundles."""

from asyncio import to_thread
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from engine.core.errors import UserError, describe_file_error
from engine.core.sanitization import sanitize_text
from engine.ingest.file_import import FileImporter, ImportedSession
from engine.ingest.files import expand_paths
from engine.ingest.filing import inspect_file
from engine.ingest.study import ImportItem, plan_by_table, plan_for_client
from engine.services.batch_import import create_importer, describe_unconfirmed_dates
from engine.services.caseload import load_caseload
from engine.transcripts import PassphraseRequiredError
from engine.vault import Client
from localization import _, ngettext, pgettext
from tui.core.messages import format_message
from tui.dialogs.common import ConfirmDialog, InputDialog, MessageDialog
from tui.dialogs.file_picker import FilePicker
from tui.dialogs.progress import CanceledByUserError, ProgressDialog, show_progress
from tui.shell.base_screen import BaseScreen
from tui.workflows import clients

MAX_DISPLAYED_MESSAGES = 20


async def import_files(
    screen: BaseScreen, client: Client | None, dropped_paths: Sequence[Path] = ()
) -> str | None:
    """Import dropped or selected files. Return the id of the last imported session, or None."""
    paths = dropped_paths or await screen.show_dialog(
        FilePicker(_("Import"), "files", _("for {name}", name=client.name) if client else "")
    )
    if not paths:
        return None
    files = await to_thread(lambda: list(expand_paths(paths)))
    if not files:
        raise UserError("There are no recordings or transcripts in that folder. Choose another.")
    async with show_progress(screen, _("Import"), _("Reading the files"), cancelable=True) as dialog:
        try:
            tables = await to_thread(_find_client_tables, files, client is not None, dialog)
        except CanceledByUserError:
            return None
    items = plan_by_table(list(tables))
    if tables and not await _confirm_table_clients(screen, tables):
        return None
    if other_files := [path for path in files if path not in tables]:
        client = await _confirm_client(
            screen, client, len(other_files), bool(dropped_paths) or files != paths
        )
        if not client:
            return None
        items += plan_for_client(other_files, client.name)

    results, errors = await _import_items(screen, items, consent=bool(tables))
    conflicts = {
        item.path: [session.error for session in sessions if session.status == "conflict" and session.error]
        for item in items
        if (sessions := results.get(item.path)) and any(session.status == "conflict" for session in sessions)
    }
    if conflicts and await _confirm_overwrite(screen, [e for errors in conflicts.values() for e in errors]):
        repeated_items = [item for item in items if item.path in conflicts]
        repeated, repeat_errors = await _import_items(screen, repeated_items, bool(tables), overwrite=True)
        errors += repeat_errors
        for path, sessions in repeated.items():
            pairs = zip(results[path], sessions, strict=False)
            results[path] = [new if old.status == "conflict" else old for old, new in pairs]
    imported = [session for sessions in results.values() for session in sessions]
    await _show_import_summary(screen, imported, errors)
    return next((session.session_id for session in reversed(imported) if not session.error), None)


def _find_client_tables(
    files: Sequence[Path], has_selected_client: bool, dialog: ProgressDialog
) -> dict[Path, list[str]]:
    """Return the tables that are filed by their client column, each with its clients."""
    tables = {}
    for index, path in enumerate(files):
        dialog.set_progress(index / len(files))
        if names := inspect_file(path)[0]:
            tables[path] = names
    client_count = len({name.casefold() for names in tables.values() for name in names})
    return tables if client_count > 1 or not has_selected_client else {}


async def _confirm_table_clients(screen: BaseScreen, tables: dict[Path, list[str]]) -> bool:
    names = list(dict.fromkeys(name for table_names in tables.values() for name in table_names))
    listed_names = ", ".join(names[:MAX_DISPLAYED_MESSAGES] + ["…"] * (len(names) > MAX_DISPLAYED_MESSAGES))
    question = _(
        "The sessions are filed by the table's client column. Clients ({count}): {listed_names}\n\nHave "
        "they all agreed to sessions being stored and analysed on this computer? The answer is logged. "
        "Anyone who withdrew consent is left out.",
        count=len(names),
        listed_names=listed_names,
    )
    return bool(
        await screen.show_dialog(
            ConfirmDialog(
                _("Import a study"),
                question,
                confirm_label=_("Yes, consent is given"),
                cancel_label=_("Not yet"),
                default_to_cancel=True,
            )
        )
    )


async def _confirm_overwrite(screen: BaseScreen, conflicts: Sequence[str]) -> bool:
    dialog = ConfirmDialog(
        _("Conflicts with stored sessions"),
        await _join_messages(screen, conflicts),
        confirm_label=_("Overwrite"),
        cancel_label=_("Keep what is stored"),
        danger=True,
    )
    return bool(await screen.show_dialog(dialog))


async def _confirm_client(
    screen: BaseScreen, client: Client | None, file_count: int, confirm_files: bool
) -> Client | None:
    """Return the client once they are chosen and have consent, or None if the user cancels."""
    client = client or await clients.select_client(
        screen, _("Whose sessions are these?") if file_count > 1 else _("Whose session is this?")
    )
    if not client:
        return None
    question = ngettext(
        "Import {count:,} file for {name}?",
        "Import {count:,} files for {name}?",
        file_count,
        name=client.name,
    )
    if confirm_files and not await screen.show_dialog(
        ConfirmDialog(_("Import"), question, confirm_label=pgettext("button", "Import"))
    ):
        return None
    return client if await clients.ensure_consent(screen, client) else None


async def _import_items(
    screen: BaseScreen, items: Sequence[ImportItem], consent: bool, *, overwrite: bool = False
) -> tuple[dict[Path, list[ImportedSession]], list[str]]:
    """Return the sessions of each file, and the errors of the files that could not be read."""
    results: dict[Path, list[ImportedSession]] = {}
    errors: list[str] = []
    options = screen.settings.build_analysis_options()
    async with show_progress(screen, _("Import"), "", cancelable=True) as dialog:
        importer = await to_thread(
            create_importer, screen.vault, options, consent=consent, overwrite=overwrite
        )
        for number, item in enumerate(items, 1):
            position = _("{number} of {count}", number=number, count=len(items))
            dialog.text = f"{position}: {sanitize_text(item.path.name)}"
            try:
                dialog.set_progress(None)
                results[item.path] = await _import_with_passphrase_prompt(screen, importer, item, dialog)
            except CanceledByUserError:
                break
            except Exception as error:
                errors.append(describe_file_error(item.path, error))
            screen.jobs.notify()
    return results, errors


async def _import_with_passphrase_prompt(
    screen: BaseScreen, importer: FileImporter, item: ImportItem, dialog: ProgressDialog
) -> list[ImportedSession]:
    passphrase = None
    while True:
        try:
            return await to_thread(importer.import_item, item, dialog.set_progress, passphrase)
        except PassphraseRequiredError:
            text = (
                _("That passphrase is wrong. Try again.")
                if passphrase
                else _("Enter the passphrase that came with it.")
            )
            passphrase = await screen.show_dialog(
                InputDialog(sanitize_text(item.path.name), text, password=True)
            )
            if not passphrase:
                raise


async def _show_import_summary(
    screen: BaseScreen, imported: Sequence[ImportedSession], file_errors: Sequence[str]
) -> None:
    counts = Counter(session.status for session in imported)
    lines = []
    if counts["new"]:
        lines.append(
            ngettext("{count:,} session imported.", "{count:,} sessions imported.", counts["new"])
            + " "
            + _("The original files stay where they are, outside the encrypted vault.")
        )
    if counts["updated"]:
        lines.append(ngettext("{count:,} session updated.", "{count:,} sessions updated.", counts["updated"]))
    if counts["known"]:
        lines.append(
            ngettext(
                "{count:,} session was in the vault already.",
                "{count:,} sessions were in the vault already.",
                counts["known"],
            )
        )
    errors = [*file_errors, *(session.error for session in imported if session.error)]
    warnings = [warning for session in imported for warning in session.warnings]
    date_warnings = describe_unconfirmed_dates(session for session in imported if session.status == "new")
    if errors or warnings:
        title = _("Not everything was imported") if errors else _("Imported, with warnings")
        text = await _join_messages(screen, [*lines, *date_warnings, *errors, *warnings])
        await screen.show_dialog(MessageDialog(title, text, danger=bool(errors)))
    elif lines:
        screen.notify(" ".join(lines))
        for warning in date_warnings:
            screen.notify(warning, severity="warning")


async def _join_messages(screen: BaseScreen, messages: Sequence[str]) -> str:
    labels = (await to_thread(load_caseload, screen.vault)).labels
    lines = [format_message(message, labels) for message in messages[:MAX_DISPLAYED_MESSAGES]]
    if len(messages) > MAX_DISPLAYED_MESSAGES:
        lines.append(_("And {count} more.", count=len(messages) - MAX_DISPLAYED_MESSAGES))
    return "\n\n".join(lines)
