"""Workflows for backup, verification and diagnostics."""

from asyncio import to_thread
from collections.abc import Iterable
from contextlib import suppress

from textual.content import Content

from engine.core.errors import UserError
from engine.core.remedies import Remedy
from engine.core.sanitization import sanitize_text
from engine.maintenance.backup import create_backup
from engine.services.caseload import load_caseload
from engine.vault import verification
from engine.vault.verification import FindingKind
from localization import _, ngettext, translate_deferred
from tui.core.messages import APP_REMEDIES, format_message
from tui.dialogs.common import MessageDialog, SelectDialog
from tui.dialogs.file_picker import FilePicker
from tui.dialogs.progress import run_with_progress
from tui.shell.base_app import RepairRequest
from tui.shell.base_screen import BaseScreen

MAX_DISPLAYED_FINDINGS = 4


async def format_messages(screen: BaseScreen, messages: Iterable[str], separator: str = "\n\n") -> str:
    """Format and join `messages`. Ids become labels if the caseload is readable."""
    labels = None
    with suppress(UserError):
        labels = (await to_thread(load_caseload, screen.vault)).labels
    return separator.join(format_message(message, labels) for message in messages)


async def run_backup(screen: BaseScreen) -> None:
    if screen.shell.demo:
        raise UserError("The sample vault has no passphrase of yours, so it cannot be backed up.")
    if directories := await screen.show_dialog(
        FilePicker(_("Backup"), "directory", _("choose a folder, best on another drive"))
    ):
        text = _("The file is read back before it counts as written.")
        result = await run_with_progress(
            screen, _("Backing up"), lambda: create_backup(screen.vault, directories[0]), text
        )
        instructions = _(
            "It opens with today's passphrase or your recovery key. "
            "On a new computer, choose “Restore a backup” at the first start."
        )
        warnings = result.warnings[:MAX_DISPLAYED_FINDINGS]
        if warnings:
            warnings.append(
                ngettext(
                    "It lacks {count:,} recording in all. Keep your older backups and verify the vault.",
                    "It lacks {count:,} recordings in all. Keep your older backups and verify the vault.",
                    len(result.warnings),
                )
            )
        report = await format_messages(screen, [sanitize_text(str(result.path)), *warnings, instructions])
        title = _("Backup incomplete") if warnings else _("Backup written and checked")
        await screen.show_dialog(MessageDialog(title, report, danger=bool(warnings)))


async def run_verification(screen: BaseScreen) -> None:
    findings = await run_with_progress(
        screen, _("Verifying"), lambda: verification.verify_vault(screen.vault), _("Reading every file.")
    )
    if not findings:
        text = _("Every file and record matches the audit log, and the log is unbroken.")
        return await screen.show_dialog(MessageDialog(_("✓ The vault is intact"), text))

    messages = [finding.problem for finding in findings[:MAX_DISPLAYED_FINDINGS]]
    messages += [_("And {count} more.", count=len(findings) - len(messages))] * (
        len(findings) > len(messages)
    )
    kinds = {finding.kind for finding in findings}
    if has_damaged_audio := FindingKind.DAMAGED_AUDIO in kinds:
        messages.append("\n" + _(APP_REMEDIES[Remedy.RESTORE_OR_ERASE_AUDIO]))
    options = [
        (_("Repair from the vault's own spare copies"), "repair"),
        (_("Repair, and fetch audio from a backup"), "backup"),
    ]
    if FindingKind.ALARM in kinds:
        messages.append("\n" + _(APP_REMEDIES[Remedy.ACCEPT_ROLLBACK]))
        options.append((_("Accept: I put an older copy back myself"), "accept"))
    choice = await screen.show_dialog(
        SelectDialog(
            ngettext("{count:,} problem", "{count:,} problems", len(findings)),
            options,
            await format_messages(screen, messages, "\n"),
            current="backup" if has_damaged_audio else None,
            danger=True,
        )
    )
    if choice == "accept":
        await to_thread(verification.acknowledge_alarms, screen.vault)
        await run_verification(screen)
    elif choice:
        if screen.shell.recording:
            raise UserError("Repair has to close the vault. Stop the recording first.")
        files = (
            await screen.show_dialog(FilePicker(_("Repair"), "file", _("choose the backup")))
            if choice == "backup"
            else [None]
        )
        if files:
            screen.shell.restart(RepairRequest(files[0]))


async def show_diagnostics(screen: BaseScreen) -> None:
    from engine.diagnostics import checks

    results = await run_with_progress(
        screen, _("Checking"), lambda: checks.run_checks(screen.vault.directory)
    )
    lines = (
        Content.assemble(
            ("✓ ", "$success") if check.ok else ("! ", "bold $error"),
            (f"{translate_deferred(check.name)}: ", "bold"),
            format_message(check.text),
        )
        for check in results
    )
    await screen.show_dialog(MessageDialog(_("This computer"), Content("\n").join(lines)))
