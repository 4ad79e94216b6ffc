"""The agreement table of the command line and the coding screen."""

from collections.abc import Sequence

from rich.cells import set_cell_size

from engine.coding.agreement import Agreement
from localization import _, format_number


def format_agreement(results: Sequence[Agreement]) -> str:
    rows: list[tuple[str, ...]] = [(_("Scheme and code"), _("Turns"), _("Differ"), _("Kappa"), _("Alpha"))]
    previous_scheme = None
    for result in results:
        if result.code and result.scheme != previous_scheme:
            rows.append((result.scheme,))
        coefficients = (
            "-" if value is None else format_number(value, ".2f") for value in (result.kappa, result.alpha)
        )
        name = f"  {result.code}" if result.code else result.scheme
        rows.append((name, str(result.utterances), str(result.disagreements), *coefficients))
        previous_scheme = result.scheme
    return "\n".join(
        (set_cell_size(name, 32) + "".join(f"{value:>8}" for value in values)).rstrip()
        for name, *values in rows
    )
