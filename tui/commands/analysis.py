"""`analyze` and `join`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.core.errors import UserError, describe_file_error
from tui.commands.common import (
    DeviceOption,
    PassphraseOption,
    VaultOption,
    format_examples,
    print_stderr,
    unlock_vault,
)
from tui.commands.device import report_device_fallback
from tui.commands.note import ProseOption, print_session_draft
from tui.commands.progress import BatchProgressReporter

if TYPE_CHECKING:
    from engine.core.options import AnalysisOptions
    from engine.core.session import Session

NO_FILES_MESSAGE = "That folder holds no files. Check the path."

FilesArgument = Annotated[
    list[Path], typer.Argument(metavar="FILE", help="Recordings, transcripts or folders.", readable=False)
]
LanguageOption = Annotated[
    str | None, typer.Option(metavar="en|de", help="Found from the speech if left out.")
]
AsrOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="tiny, base, small, medium, large-v3-turbo, or a folder.")
]
SpeakersOption = Annotated[int | None, typer.Option(min=1, max=6, metavar="N", help="How many people speak.")]


def register_commands(app: typer.Typer) -> None:
    app.command("analyze", epilog=format_examples("analyze --json talk.m4a typed.docx"))(analyze_files)
    app.command("join", epilog=format_examples("join ID talk.m4a"))(join_recording)


def resolve_options(
    language: str | None, asr: str | None, device: str | None, speakers: int | None
) -> AnalysisOptions:
    from engine.core.settings import load_settings

    options = load_settings().build_analysis_options(
        language=language, asr=asr, device=device, speakers=speakers
    )
    report_device_fallback(options.device)
    return options


def analyze_files(
    files: FilesArgument,
    as_json: Annotated[bool, typer.Option("--json", help="Print one session JSON a line.")] = False,
    note: Annotated[
        str | None,
        typer.Option(metavar="TEMPLATE", help="Draft a note: soap, dap, birp, intake, verlauf or your own."),
    ] = None,
    prose: ProseOption = False,
    language: LanguageOption = None,
    asr: AsrOption = None,
    device: DeviceOption = None,
    speakers: SpeakersOption = None,
) -> None:
    """Analyse recordings or transcripts and print the result. Nothing is stored."""
    from msgspec.structs import replace

    from audit.network_guard import enable_network_guard
    from engine.core.settings import load_settings
    from engine.ingest.file_analysis import analyze_file
    from engine.ingest.files import expand_paths
    from engine.notes.template import load_template
    from engine.worker import Worker
    from engine.worker.pool import map_on_workers
    from tui.commands.queries import print_session

    enable_network_guard()
    note = load_settings().note_template if prose and note is None else note
    template = None if note is None else load_template(note)
    options, paths, has_failures = (
        resolve_options(language, asr, device, speakers),
        list(expand_paths(files)),
        False,
    )
    if not paths:
        raise UserError(NO_FILES_MESSAGE)

    def analyze_path(worker: Worker, device: str, path: Path) -> tuple[list[Session], str | None]:
        progress.update_file(0)
        try:
            return analyze_file(
                worker,
                path,
                replace(options, device=device),
                lambda fraction, *_: progress.update_file(fraction),
            ), None
        except Exception as error:
            return [], describe_file_error(path, error)

    with (
        Worker() as prose_worker,
        BatchProgressReporter(len(paths)) as progress,
        closing(map_on_workers(analyze_path, paths, options.device)) as results,
    ):
        for sessions, error in results:
            with progress.finish_file(skipped=not sessions):
                if error:
                    has_failures = True
                    print_stderr(error)
                for session in sessions:
                    if template:
                        has_failures |= not print_session_draft(
                            session,
                            template,
                            as_json=as_json,
                            signals=options.signals,
                            prose_worker=prose_worker if prose else None,
                            device=options.device,
                        )
                    else:
                        print_session(session, as_json)
    raise typer.Exit(has_failures)


def join_recording(
    session_id: Annotated[str, typer.Argument(metavar="ID")],
    recording: Annotated[Path, typer.Argument(metavar="FILE")],
    vault: VaultOption = None,
    passphrase_file: PassphraseOption = None,
) -> None:
    """Join a recording to an imported transcript, for playback."""
    from engine.services.sessions import attach_recording

    with unlock_vault(vault, passphrase_file) as unlocked_vault:
        for warning in attach_recording(unlocked_vault, session_id, recording):
            print_stderr(warning)
