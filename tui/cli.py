"""The `therapy-tui` command."""

import io
import os
import sys
from typing import Annotated

from audit.hardening import harden_process

harden_process()  # before any library reads its environment

import typer  # noqa: E402

from engine.core.errors import describe_error  # noqa: E402
from tui.commands import (  # noqa: E402
    analysis,
    codes,
    export,
    importing,
    launch,
    models,
    note,
    queries,
    reanalysis,
    vault_admin,
)
from tui.commands.common import PassphraseOption, VaultOption, format_examples, print_stderr  # noqa: E402

EXAMPLES = format_examples(
    "                    open the app",
    "demo                try it on a synthetic session",
    "import talk.m4a --consent",
    "analyze --json talk.m4a",
    "export ID --out bundle.zip",
)

app = typer.Typer(
    epilog=EXAMPLES,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def handle_global_options(
    context: typer.Context,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version and exit.")] = False,
) -> None:
    """Transcribe, review and keep therapy sessions. Nothing leaves this computer."""
    if version:
        from importlib import metadata

        print("therapy-tui", metadata.version("therapy-tui"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        launch.open_app(vault, passphrase_file)
    for name, path in (("VAULT", vault), ("PASSPHRASE_FILE", passphrase_file)):
        if path:  # passed before the subcommand, which reads its default from the environment
            os.environ[f"THERAPY_TUI_{name}"] = str(path)


for command_module in (
    launch,
    analysis,
    importing,
    reanalysis,
    queries,
    note,
    codes,
    export,
    vault_admin,
    models,
):
    command_module.register_commands(app)


def main() -> None:
    # Windows defaults to a legacy code page for a pipe or a file, which would alter a piped passphrase.
    for stream in (sys.stdin, sys.stdout, sys.stderr) if sys.platform == "win32" else (sys.stdout,):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    try:
        app(prog_name="therapy-tui")
    except Exception as error:
        print_stderr(describe_error(error))
        sys.exit(1)
