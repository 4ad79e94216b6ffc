"""`reanalyze`."""

from typing import Annotated

import typer

from engine.core.sanitization import sanitize_text
from tui.commands.analysis import resolve_options
from tui.commands.common import (
    DeviceOption,
    PassphraseOption,
    VaultOption,
    format_examples,
    print_stderr,
    unlock_vault,
)
from tui.commands.progress import BatchProgressReporter


def register_commands(app: typer.Typer) -> None:
    app.command("reanalyze", epilog=format_examples("reanalyze ID"))(reanalyze_stored_sessions)


def reanalyze_stored_sessions(
    session_ids: Annotated[list[str], typer.Argument(metavar="ID")],
    device: DeviceOption = None,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Analyse stored sessions again, keeping decisions and notes. Prints each finished session's id."""
    from engine.services.reanalysis import reanalyze_sessions

    options, has_failures = resolve_options(None, None, device, None), False
    with (
        unlock_vault(vault, passphrase_file) as unlocked_vault,
        BatchProgressReporter(len(session_ids)) as progress,
    ):
        progress.update_file(0)
        for outcome in reanalyze_sessions(unlocked_vault, session_ids, options):
            with progress.finish_file(skipped=outcome.error is not None):
                if outcome.error:
                    has_failures = True
                    print_stderr(f"{sanitize_text(outcome.session_id)}: {outcome.error}")
                else:
                    print(outcome.session_id, flush=True)
    raise typer.Exit(has_failures)
