"""Vault administration commands: init, consent, erase, verify, backup, restore, doctor."""

import getpass
import sys
from pathlib import Path
from typing import Annotated

import typer

from engine.core.errors import UserError
from tui.commands.common import (
    PassphraseOption,
    VaultOption,
    format_examples,
    prepare_vault_directory,
    print_stderr,
    prompt_line,
    read_new_passphrase,
    read_secret,
    require_vault_directory,
    unlock_vault,
)
from tui.commands.keys import RecoveryOption, change_passphrase, replace_recovery_key


def register_commands(app: typer.Typer) -> None:
    app.command(
        "init", epilog=format_examples("init", "init --vault study-vault --passphrase-file passphrase.txt")
    )(init_vault)
    app.command("passphrase", epilog=format_examples("passphrase", "passphrase --recover"))(change_passphrase)
    app.command("recovery-key", epilog=format_examples("recovery-key", "recovery-key --check"))(
        replace_recovery_key
    )
    app.command("consent", epilog=format_examples("consent", "consent --revoke"))(set_consent)
    app.command("erase", epilog=format_examples("erase ID --audio", "erase ID --yes", "erase --client"))(
        erase_data
    )
    app.command("verify", epilog=format_examples("verify", "verify --repair --backup FILE"))(verify_vault)
    app.command("backup", epilog=format_examples("backup /media/usb"))(back_up_vault)
    app.command("restore", epilog=format_examples("restore FILE", "restore FILE --vault trial"))(
        restore_vault
    )
    app.command("doctor")(run_doctor)


def init_vault(
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="Your name in the audit log. Default: your login.")
    ] = None,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Create the vault and show its recovery key."""
    vault_directory = prepare_vault_directory(vault)
    from engine.vault import Vault
    from engine.vault.paths import VaultPaths

    VaultPaths(vault_directory).require_no_vault()
    new_vault, recovery_key = Vault.create(
        vault_directory, user or getpass.getuser(), read_new_passphrase(passphrase_file)
    )
    with new_vault:
        print_stderr(f"Created the vault in {new_vault.directory}.")
        print_stderr(
            "This recovery key opens it if you forget the passphrase. It is shown only now: write it down."
        )
        print(recovery_key)


def set_consent(
    client: Annotated[
        str | None, typer.Argument(metavar="NAME", help="A name or an id. Left out, it is asked for.")
    ] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="The client has withdrawn it.")] = False,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Enter or revoke a client's consent to recording."""
    with unlock_vault(vault, passphrase_file) as unlocked_vault:
        from engine.services.consent import give_consent, withdraw_consent

        (withdraw_consent if revoke else give_consent)(unlocked_vault, client or prompt_line("Client"))
    print_stderr(
        "Consent is revoked. What is stored stays until you erase it." if revoke else "Consent is on file."
    )


def erase_data(
    subject: Annotated[str | None, typer.Argument(metavar="ID", help="A session's or a client's id.")] = None,
    audio: Annotated[
        bool, typer.Option("--audio", help="Only the session's audio and voice features.")
    ] = False,
    client: Annotated[
        bool, typer.Option("--client", help="Take ID as a client's name; left out, it is asked for.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    include_finalized: Annotated[
        bool, typer.Option("--finalised", help="With --yes: finalised notes too.")
    ] = False,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Erase a session, its audio or a client, for good."""
    with unlock_vault(vault, passphrase_file) as unlocked_vault:
        from engine.services.clients import resolve_client
        from engine.services.erasure import execute_erasure, plan_erasure

        subject = subject or prompt_line("Client" if client else "Session id")
        is_client_scope = client or any(candidate.id == subject for candidate in unlocked_vault.clients.all())
        if is_client_scope and audio:
            raise UserError("--audio takes the id of one session. `therapy-tui list` shows the ids.")
        if is_client_scope:
            plan = plan_erasure(unlocked_vault, "client", resolve_client(unlocked_vault, subject).id)
            description = f"this client and their sessions ({len(plan.sessions)})"
        else:
            plan = plan_erasure(unlocked_vault, "audio" if audio else "session", subject)
            description = f"{'the audio of ' if audio else ''}the session of {plan.sessions[0].date}"
        if not yes:
            _confirm_erasure(f"Erase {description} for good?", "--yes")
        if plan.finalized_note_count and not include_finalized:
            _confirm_erasure(
                "A finalised note, which you may be obliged to keep, goes with it. Erase it too?",
                "--finalised",
            )
            include_finalized = True
        notices = execute_erasure(unlocked_vault, plan, include_finalized_notes=include_finalized)
    print_stderr(f"Erased {description}. Backups, exports and imported originals are not touched.", *notices)


def verify_vault(
    repair: Annotated[bool, typer.Option("--repair", help="Mend what can be mended, then check.")] = False,
    backup: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Repair audio from this backup.")
    ] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Log that an older copy is in use on purpose.")
    ] = False,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Check every file, page and log entry of the vault."""
    vault_directory = require_vault_directory(vault)
    from engine.maintenance.repair import repair_vault as run_repair
    from engine.vault import Vault, verification

    passphrase = read_secret(passphrase_file)
    with (
        run_repair(vault_directory, passphrase, backup_path=backup)
        if repair or backup
        else Vault.unlock(vault_directory, passphrase) as unlocked_vault
    ):
        print_stderr(*unlocked_vault.notices)
        if accept:
            verification.acknowledge_alarms(unlocked_vault)
        findings, head = verification.verify_vault(unlocked_vault), unlocked_vault.get_audit_head()
    for finding in findings:
        print(finding)
    if findings:
        raise typer.Exit(1)
    print(f"The vault is intact. Its audit log has {head.number} entries and ends in {head.hash}.")


def back_up_vault(
    out: Annotated[Path, typer.Argument(metavar="FILE", help="A new file, or a folder to put one in.")],
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Write the whole vault to one encrypted file, and read it back."""
    with unlock_vault(vault, passphrase_file) as unlocked_vault:
        from engine.maintenance.backup import create_backup as run_backup

        result = run_backup(unlocked_vault, out)
    print(result.path)
    if result.warnings:
        print_stderr(
            *result.warnings, "The backup is incomplete. Keep your older ones; run `therapy-tui verify`."
        )
        raise typer.Exit(1)
    print_stderr("Written and checked. It opens with today's passphrase or the recovery key.")


def restore_vault(
    source: Annotated[Path, typer.Argument(metavar="FILE", help="A backup.")],
    recover: RecoveryOption = False,
    keep_erased: Annotated[
        bool, typer.Option("--keep-erased", help="Bring back what was erased since.")
    ] = False,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Bring a backup back, into a folder that holds no vault."""
    vault_directory = prepare_vault_directory(vault)
    from engine.maintenance.backup import restore_backup as run_restore
    from engine.vault.paths import VaultPaths
    from engine.vault.rotation import RESTORED_SECRETS_NOTICE

    VaultPaths(vault_directory).require_no_vault()
    recovery_key = prompt_line("Recovery key") if recover else None
    passphrase = read_new_passphrase(passphrase_file) if recover else read_secret(passphrase_file)
    with run_restore(
        source, vault_directory, passphrase, recovery_key=recovery_key, keep_erased=keep_erased
    ) as unlocked_vault:
        print_stderr(
            *unlocked_vault.notices,
            f"Restored to {unlocked_vault.directory}. Sessions: {len(unlocked_vault.sessions.all())}.",
        )
    print_stderr(RESTORED_SECRETS_NOTICE)


def run_doctor(vault: VaultOption = None) -> None:
    """Check the installation. The output holds no client data, so it can go in a bug report."""
    vault_directory = prepare_vault_directory(vault)
    from engine.diagnostics.checks import run_checks

    for check in run_checks(vault_directory):
        print(f"{'ok' if check.ok else '!!'}  {check.name:13}  {check.text}")


def _confirm_erasure(question: str, flag: str) -> None:
    if not sys.stdin.isatty():
        raise UserError(f"{question} Nothing was erased; add {flag} to confirm.")
    if prompt_line(f"{question} Type yes").strip().lower() != "yes":
        raise UserError("Nothing was erased.")
