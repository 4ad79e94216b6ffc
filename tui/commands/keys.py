"""Commands that rotate the vault's keys: passphrase, recovery-key."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.core.errors import UserError
from engine.core.messages import get_remedy
from engine.core.remedies import Remedy
from tui.commands.common import (
    PassphraseOption,
    VaultOption,
    print_stderr,
    prompt_line,
    read_new_passphrase,
    read_secret,
    require_vault_directory,
    unlock_vault,
)

if TYPE_CHECKING:
    from engine.vault import Vault

RecoveryOption = Annotated[
    bool, typer.Option("--recover", help="Ask for the recovery key, and set a new passphrase.")
]
KEY_RETAINED_MESSAGE = "The recovery key stays valid."
KEY_REPLACED_MESSAGE = "The recovery key is replaced by the one printed above."
BACKUP_ADVICE = (
    "Older backups still open with the passphrase and recovery key of their day. Make a new backup."
)


def change_passphrase(
    new_passphrase_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Read the new passphrase from this file.")
    ] = None,
    recover: RecoveryOption = False,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Change the passphrase, or set a new one with the recovery key."""
    vault_directory = require_vault_directory(vault)
    from engine.vault import Vault, rotation

    recovery_key_message = KEY_RETAINED_MESSAGE
    if recover:
        with Vault.recover(
            vault_directory, prompt_line("Recovery key"), read_new_passphrase(new_passphrase_file)
        ) as unlocked_vault:
            print_stderr(*unlocked_vault.notices)
    else:
        with unlock_vault(vault, passphrase_file) as unlocked_vault:
            rotation.require_rotation_possible(unlocked_vault.database)
            passphrase = read_new_passphrase(new_passphrase_file)
            if unlocked_vault.needs_recovery_key_to_rotate():
                recovery_key_message = _migrate_key_file(
                    unlocked_vault, passphrase, _is_interactive(new_passphrase_file)
                )
            else:
                unlocked_vault.change_passphrase(passphrase)
    print_stderr(f"The passphrase is changed. {recovery_key_message}", BACKUP_ADVICE)


def replace_recovery_key(
    check: Annotated[
        bool, typer.Option("--check", help="Ask for the recovery key and test it. Replaces nothing.")
    ] = False,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Replace the recovery key and print the new one."""
    vault_directory = require_vault_directory(vault)
    from engine.vault import Vault, rotation

    passphrase, interactive = read_secret(passphrase_file), _is_interactive(passphrase_file)
    with Vault.unlock(vault_directory, passphrase) as unlocked_vault:
        print_stderr(
            *(
                notice
                for notice in unlocked_vault.notices
                if get_remedy(notice) is not Remedy.CONFIRM_RECOVERY_KEY
            )
        )
        if check:
            rotation.confirm_recovery_key(unlocked_vault.database, prompt_line("Recovery key"))
            return print_stderr("That is the current recovery key.")
        rotation.require_rotation_possible(unlocked_vault.database)
        with _issue_recovery_key(interactive) as key:
            unlocked_vault.replace_recovery_key(passphrase, key, confirmed=interactive)
    print_stderr(KEY_REPLACED_MESSAGE, BACKUP_ADVICE)


def _is_interactive(secret_file: Path | None) -> bool:
    return secret_file is None and sys.stdin.isatty()


def _migrate_key_file(vault: Vault, passphrase: str, interactive: bool) -> str:
    """Rotate a version-1 key file. Return the message that says which recovery key is valid."""
    print_stderr("The first key rotation of this vault needs its recovery key, or replaces it.")
    if interactive and (current_key := prompt_line("Recovery key (empty for a new one)").strip()):
        vault.change_passphrase(passphrase, recovery_key=current_key)
        return KEY_RETAINED_MESSAGE
    with _issue_recovery_key(interactive) as key:
        vault.change_passphrase(passphrase, new_recovery_key=key, confirmed=interactive)
    return KEY_REPLACED_MESSAGE


@contextmanager
def _issue_recovery_key(interactive: bool) -> Iterator[str]:
    """Print the key before the block commits it, so that a crash cannot leave an unprinted key active."""
    from engine.vault.keys import generate_recovery_key, normalize_recovery_key

    key = generate_recovery_key()
    print_stderr(
        "Write down this new recovery key. It is shown only now. Keep the previous one for older backups."
    )
    print(key, flush=True)
    if interactive and normalize_recovery_key(
        prompt_line("Type it from your paper")
    ) != normalize_recovery_key(key):
        raise UserError(
            "That differs from the key shown. Nothing was changed; discard that key and try again."
        )
    try:
        yield key
    except BaseException:
        print_stderr(
            "The rotation did not finish. `therapy-tui recovery-key --check` tests which key is valid."
        )
        raise
