"""The `note` command, and the output of `analyze --note`."""

from typing import TYPE_CHECKING, Annotated

import typer

from engine.core.errors import UserError
from engine.core.sanitization import sanitize_text
from tui.commands.common import (
    JsonOption,
    PassphraseOption,
    VaultOption,
    format_examples,
    print_stderr,
    unlock_vault,
)
from tui.commands.queries import print_json

if TYPE_CHECKING:
    from engine.core.session import Session
    from engine.notes.template import Template
    from engine.worker import Worker

ProseOption = Annotated[
    bool, typer.Option("--prose", help="Rewrite the draft's quotations with the language model.")
]


def register_commands(app: typer.Typer) -> None:
    app.command("note", epilog=format_examples("note ID", "note ID --template dap --json"))(print_note)


def print_note(
    session_id: Annotated[str, typer.Argument(metavar="ID")],
    template: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Print a new draft: soap, dap, birp, intake, verlauf or your own."),
    ] = None,
    prose: ProseOption = False,
    as_json: JsonOption = False,
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Print a session's note, or its draft if it has none."""
    from engine.core.settings import load_settings

    with unlock_vault(vault, passphrase_file) as unlocked_vault:
        from engine.services.note_views import read_note

        view = read_note(unlocked_vault, session_id, load_settings(), template, prose=prose)
    for notice in view.notices:
        print_stderr(notice)
    if as_json:
        print_json({"state": view.state, "text": view.text, "note": view.structure})
    else:
        print(sanitize_text(view.text))
    if view.prose_error:
        raise UserError(view.prose_error)


def print_session_draft(
    session: Session,
    template: Template,
    *,
    as_json: bool,
    signals: bool,
    prose_worker: Worker | None = None,
    device: str = "auto",
) -> bool:
    """Print session JSON with the draft as `note` if `as_json` is set, and otherwise the draft's text.

    With `prose_worker` the draft is prose. Return False if that failed, and the quoted draft was printed.
    """
    from msgspec.structs import replace

    from engine import notes
    from engine.core.session_record import build_session_record
    from engine.core.settings import load_settings
    from engine.services.note_views import create_composer

    settings = replace(load_settings(), signals=signals, device=device)
    composer, prose_error = create_composer(session, template, settings, prose_worker)
    draft = composer.get_draft(template)
    notices = (*(() if as_json else session.warnings), *notes.list_draft_notices(draft, session), prose_error)
    for notice in filter(None, notices):
        print_stderr(sanitize_text(notice))
    if as_json:
        print_json(build_session_record(session) | {"note": draft})
    else:
        print(sanitize_text(notes.compose_note(composer, notes.NoteEdits(template)).text))
    return prose_error is None
