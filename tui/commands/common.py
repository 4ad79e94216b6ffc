"""Options, prompts and network guard setup shared by the commands that open the vault."""

import getpass
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.core.errors import UserError
from engine.core.secret_files import read_secret_file

if TYPE_CHECKING:
    from engine.vault import Vault

MAX_INPUT_CHARS = 4096

VaultOption = Annotated[
    Path | None,
    typer.Option("--vault", envvar="THERAPY_TUI_VAULT", metavar="FOLDER", help="The vault's folder."),
]
PassphraseOption = Annotated[
    Path | None,
    typer.Option(
        "--passphrase-file",
        envvar="THERAPY_TUI_PASSPHRASE_FILE",
        metavar="FILE",
        help="Read the passphrase from the first line of this file, instead of asking.",
    ),
]
DeviceOption = Annotated[
    str | None, typer.Option(metavar="auto|cpu|cuda|cuda:N", help="Where the models run.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def format_examples(*commands: str) -> str:
    """Return the epilog of a command's help. The backspace character stops Click from rewrapping it."""
    return "\n".join(["\b", "Examples:", *(f"  therapy-tui {command}".rstrip() for command in commands)])


def print_stderr(*messages: str) -> None:
    """Print progress and notices to stderr, so that stdout contains only results."""
    for message in messages:
        print(message, file=sys.stderr)


def prompt_line(prompt: str, *, hidden: bool = False) -> str:
    """Read a line from the terminal, or from stdin without prompting if it is not a terminal."""
    prompt = prompt.rstrip(": ")
    if sys.stdin is None or not sys.stdin.isatty():
        line = sys.stdin.readline(MAX_INPUT_CHARS) if sys.stdin else ""
    elif hidden:
        try:
            return getpass.getpass(f"{prompt}: ")
        except EOFError:
            line = ""
    else:
        print(f"{prompt}: ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
    if not line:
        raise UserError(f'Nothing was given for "{prompt}". Give it as an option (see --help) or on stdin.')
    return line.rstrip("\r\n")


def read_secret(secret_file: Path | None, prompt: str = "Passphrase") -> str:
    if secret_file is None:
        return prompt_line(prompt, hidden=True)
    return read_secret_file(secret_file, prompt.lower())


def read_new_passphrase(passphrase_file: Path | None) -> str:
    from engine.vault import validate_passphrase

    passphrase = read_secret(passphrase_file, "New passphrase")
    validate_passphrase(passphrase)
    if passphrase != passphrase.strip():  # `echo words > file` writes a trailing space on Windows
        print_stderr("The passphrase begins or ends with a space, which is part of it.")
    if (
        passphrase_file is None
        and sys.stdin.isatty()
        and prompt_line("New passphrase, again", hidden=True) != passphrase
    ):
        raise UserError("The two passphrases differ. Nothing was changed; try again.")
    return passphrase


def prepare_vault_directory(vault: Path | None) -> Path:
    """Enable the network guard, which must precede any vault access, and return the vault's directory."""
    from audit.network_guard import enable_network_guard

    enable_network_guard()
    from engine.vault import get_default_vault_directory

    return vault or get_default_vault_directory()


def require_vault_directory(vault: Path | None) -> Path:
    """Like `prepare_vault_directory`, but raise UserError if it holds no vault. Call it before any prompt."""
    vault_directory = prepare_vault_directory(vault)
    from engine.vault.paths import VaultPaths

    VaultPaths(vault_directory).require_vault()
    return vault_directory


@contextmanager
def unlock_vault(vault: Path | None, passphrase_file: Path | None) -> Iterator[Vault]:
    vault_directory = require_vault_directory(vault)
    from engine.vault import Vault

    with Vault.unlock(vault_directory, read_secret(passphrase_file)) as unlocked_vault:
        print_stderr(*unlocked_vault.notices)
        yield unlocked_vault
