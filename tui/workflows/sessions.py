"""Workflows that open, edit and reanalyze a session."""

from asyncio import to_thread

from engine.core.dates import parse_date
from engine.core.options import MAX_SPEAKER_COUNT
from engine.services.caseload import save_analysis_options
from engine.services.sessions import attach_recording, move_session, set_session_date
from engine.vault import SessionInfo
from localization import _, format_date, ngettext
from tui.core.formatting import LANGUAGE_NAMES
from tui.core.messages import format_message
from tui.dialogs.common import ConfirmDialog, InputDialog, SelectDialog
from tui.shell.base_screen import BaseScreen
from tui.shell.routes import AuditLogRoute, ExportRoute, InsightRoute, NoteRoute, ReviewRoute
from tui.workflows import clients


async def open_review(screen: BaseScreen, session: SessionInfo) -> None:
    screen.push_route(ReviewRoute(session.id))


async def open_insight(screen: BaseScreen, session: SessionInfo) -> None:
    screen.push_route(InsightRoute(session.id))


async def open_note(screen: BaseScreen, session: SessionInfo) -> None:
    screen.push_route(NoteRoute(session.id))


async def open_export(screen: BaseScreen, session: SessionInfo) -> None:
    screen.push_route(ExportRoute([session.id]))


async def open_audit_log(screen: BaseScreen, session: SessionInfo) -> None:
    screen.push_route(AuditLogRoute(session.id))


async def prompt_date(screen: BaseScreen, session: SessionInfo) -> None:
    dialog = InputDialog(
        _("Change the date"),
        _("The day on which the session took place."),
        value=format_date(session.date),
        validate=parse_date,
    )
    if text := await screen.show_dialog(dialog):
        await to_thread(set_session_date, screen.vault, session.id, text)


async def prompt_move(screen: BaseScreen, session: SessionInfo) -> None:
    target = await clients.select_client(screen, _("Move this session to"), exclude_id=session.client_id)
    if target and (not session.has_client_speech or await clients.ensure_consent(screen, target)):
        await to_thread(move_session, screen.vault, session.id, target.id)
        screen.notify(_("Moved to {name}.", name=target.name))


async def cancel_analysis(screen: BaseScreen, session: SessionInfo) -> None:
    await to_thread(screen.jobs.cancel, session.id)


async def retry_analysis(screen: BaseScreen, session: SessionInfo) -> None:
    dialog = ConfirmDialog(
        _("The analysis failed"), format_message(session.error or ""), confirm_label=_("Try again")
    )
    confirmed = await screen.show_dialog(dialog) if session.error else True
    if confirmed:
        await to_thread(screen.jobs.retry, session.id)


async def prompt_reanalysis(screen: BaseScreen, session: SessionInfo) -> None:
    from engine.jobs.job import can_transcribe

    languages = [(_(name), code or "") for code, name in LANGUAGE_NAMES.items()]
    will_transcribe = await to_thread(can_transcribe, screen.vault, session)
    description = (
        _("The recording is transcribed anew.")
        if will_transcribe
        else _("The text, your corrections and your decisions are kept.")
    )
    language = await screen.show_dialog(
        SelectDialog(_("Analyse again"), languages, f"{description} {_('In which language?')}")
    )
    if language is None:
        return
    speaker_options = [
        *(
            (ngettext("{count:,} voice", "{count:,} voices", count), count)
            for count in range(1, MAX_SPEAKER_COUNT + 1)
        ),
        (_("Automatic"), 0),
    ]
    speaker_count = (
        await screen.show_dialog(
            SelectDialog(_("Analyse again"), speaker_options, _("How many people speak?"), current=0)
        )
        if will_transcribe and session.has_client_speech
        else 0
    )
    if speaker_count is not None:
        await to_thread(
            save_analysis_options, screen.vault, session.id, language or None, speaker_count or None
        )
        await to_thread(screen.jobs.retry, session.id)


async def join_recording(screen: BaseScreen, session: SessionInfo) -> None:
    from tui.dialogs.file_picker import FilePicker
    from tui.dialogs.progress import run_with_progress

    if paths := await screen.show_dialog(
        FilePicker(_("Attach recording"), "file", _("to play along with this transcript"))
    ):
        warnings = await run_with_progress(
            screen, _("Storing the recording"), lambda: attach_recording(screen.vault, session.id, paths[0])
        )
        screen.notify(
            " ".join([_("The recording is attached to the transcript."), *map(format_message, warnings)])
        )


async def prompt_erasure(screen: BaseScreen, session: SessionInfo) -> None:
    from tui.workflows import erasure

    await erasure.confirm_session_erasure(screen, session)
