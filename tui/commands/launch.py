"""The two commands that open the app."""

import gc
import sys
from pathlib import Path
from typing import Any

import typer

from engine.core.errors import UserError
from tui.commands.common import read_secret

GC_THRESHOLD = 50_000  # allocations; at the default, opening one screen triggers dozens of collections


def open_app(vault: Path | None, passphrase_file: Path | None) -> None:
    """Run the app, and restart it on request: for the demo after the first run, or for a repair."""
    restart_request = _run_app(
        vault_directory=vault, passphrase=read_secret(passphrase_file) if passphrase_file else None
    )
    while restart_request:
        if restart_request == "demo":
            _run_app(demo=True)
        restart_request = _run_app(
            vault_directory=vault, repair=None if restart_request == "demo" else restart_request
        )


def open_demo() -> None:
    """Try it on a synthetic session, in a vault that is thrown away."""
    _run_app(demo=True)


def _run_app(**app_arguments: Any) -> Any:
    if not (sys.stdin and sys.stdin.isatty()):
        raise UserError("The app needs a terminal. For scripts, see `therapy-tui --help`.")
    gc.disable()  # imports create little garbage; freezing excludes their objects from later collections
    from tui.app import TherapyApp

    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)
    gc.enable()
    app = TherapyApp(**app_arguments)
    app.run()
    if app.return_code:
        raise typer.Exit(app.return_code)
    return app.restart_request


def register_commands(app: typer.Typer) -> None:
    app.command("demo")(open_demo)
