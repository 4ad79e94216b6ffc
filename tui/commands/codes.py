"""`codes`: a lab's codebook, agreement between raters, and proposals."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tui.commands.analysis import resolve_options
from tui.commands.common import (
    DeviceOption,
    JsonOption,
    PassphraseOption,
    VaultOption,
    format_examples,
    print_stderr,
    unlock_vault,
)
from tui.commands.importing import read_bundle_passphrase
from tui.commands.progress import ProgressReporter
from tui.commands.queries import print_json, print_table

if TYPE_CHECKING:
    from engine.coding.codebook import Codebook

SessionIds = Annotated[
    list[str] | None, typer.Argument(metavar="[ID]...", help="By default, all sessions with consent.")
]


def register_commands(app: typer.Typer) -> None:
    group = typer.Typer(help="Code sessions with your own codebook.", no_args_is_help=True)
    group.command("load", epilog=format_examples("codes load codebook.csv"))(load_codebook_file)
    group.command("list", epilog=format_examples("codes list --json"))(list_codes)
    group.command("agreement", epilog=format_examples("codes agreement --raters 1 3"))(print_agreement)
    group.command("merge", epilog=format_examples("codes merge coded.zip --rater 2"))(merge_bundle)
    group.command("propose", epilog=format_examples("codes propose"))(print_proposals)
    app.add_typer(group, name="codes")


def load_codebook_file(
    file: Annotated[Path, typer.Argument(help="A CSV or XLSX table with a row for each code.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Also if it removes a code in use.")] = False,
    as_json: JsonOption = False,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Make FILE the vault's codebook, and print its codes."""
    with unlock_vault(vault, passphrase_file) as unlocked_vault:
        from engine.services.codes import import_codebook

        _print_codebook(import_codebook(unlocked_vault, file, overwrite=overwrite), as_json)


def list_codes(
    as_json: JsonOption = False, vault: VaultOption = None, passphrase_file: PassphraseOption = None
) -> None:
    """Print the vault's codebook."""
    with unlock_vault(vault, passphrase_file) as unlocked_vault:
        from engine.services.codes import require_codebook

        _print_codebook(require_codebook(unlocked_vault), as_json)


def print_agreement(
    session_ids: SessionIds = None,
    raters: Annotated[tuple[int, int], typer.Option(metavar="N N", help="The raters to compare.")] = (1, 2),
    as_json: JsonOption = False,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Print Cohen's kappa and Krippendorff's alpha on the turns that two raters have finished."""
    with unlock_vault(vault, passphrase_file) as unlocked_vault:
        from engine.services.codes import measure_agreement
        from tui.core.agreement import format_agreement

        results = measure_agreement(unlocked_vault, session_ids or None, raters)
    if as_json:
        print_json([result._asdict() for result in results])
    else:
        print(format_agreement(results))


def merge_bundle(
    file: Annotated[Path, typer.Argument(help="The other rater's bundle, or session JSON.")],
    rater: Annotated[int, typer.Option(metavar="N", help="The rater whose codes are copied.")],
    session_ids: SessionIds = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace that rater's stored codes.")
    ] = False,
    bundle_passphrase_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Holds the bundle's passphrase; else it is asked for.")
    ] = None,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Copy one rater's codes into the stored sessions that have the same text. Prints their ids."""
    with unlock_vault(vault, passphrase_file) as unlocked_vault:
        from engine.services.codes import merge_codes

        passphrase = read_bundle_passphrase(bundle_passphrase_file, [file])
        outcomes = merge_codes(
            unlocked_vault, file, rater, session_ids or None, passphrase=passphrase, overwrite=overwrite
        )
    for outcome in outcomes:
        print(outcome.session_id)
        if warning := outcome.warning:
            print_stderr(warning)


def print_proposals(
    session_ids: SessionIds = None,
    device: DeviceOption = None,
    as_json: JsonOption = False,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Learn from the final codes and propose the missing ones. Prints sessions, least certain first."""
    options = resolve_options(None, None, device, None)
    with unlock_vault(vault, passphrase_file) as unlocked_vault, ProgressReporter() as progress:
        from engine.services.code_proposals import propose_missing_codes

        progress.update("Learning", 0)
        reports, outcomes = propose_missing_codes(
            unlocked_vault,
            session_ids or None,
            options.device,
            lambda done, total: progress.update("Proposing", done, total),
        )
    if as_json:
        print_json(
            {"classifiers": [r._asdict() for r in reports], "sessions": [o._asdict() for o in outcomes]}
        )
        return
    for report in reports:
        name = ": ".join(filter(None, [report.scheme, report.code]))
        if report.kappa is None:
            print_stderr(f"{name}: not proposed, since it has too few examples.")
        else:
            print_stderr(f"{name}: kappa {report.kappa:.2f}, cross-validated on {report.examples} examples.")
    for outcome in outcomes:
        print(outcome.session_id)


def _print_codebook(codebook: Codebook, as_json: bool) -> None:
    if as_json:
        print_json(codebook)
        return
    rows = [
        (s.name, s.unit, s.role or "any", code.key, code.name) for s in codebook.schemes for code in s.codes
    ]
    print_table([("scheme", "unit", "role", "key", "code"), *rows])
