"""Workflows that confirm and execute the erasure of audio, a session or a client."""

from asyncio import to_thread
from functools import partial

from engine.core.errors import UserError
from engine.core.session_kinds import SESSION_KIND_NAMES
from engine.services.erasure import ErasurePlan, execute_erasure, plan_erasure
from engine.vault import Client, SessionInfo
from localization import N_, _, ngettext
from tui.core.messages import format_message
from tui.dialogs.common import ConfirmDialog, InputDialog, MessageDialog, SelectDialog
from tui.dialogs.progress import run_with_progress
from tui.shell.base_screen import BaseScreen

IRREVERSIBLE_WARNING = N_(
    "This cannot be undone. Older backups, exports and imported originals are not touched."
)


async def confirm_session_erasure(screen: BaseScreen, session: SessionInfo) -> None:
    name = screen.vault.clients.get(session.client_id).name
    scopes = [(_("Only the audio: transcript and notes stay"), "audio"), (_("The whole session"), "all")]
    scope = await screen.show_dialog(SelectDialog(_("Erase"), scopes)) if session.has_audio else "all"
    if scope == "audio":
        question = _("Erase the audio of the session of {date} with {name}?", date=session.date, name=name)
        if not session.utterances:
            question += " " + _("It has no transcript yet, and never will.")
        question += f"\n\n{_(IRREVERSIBLE_WARNING)}"
        if await screen.show_dialog(
            ConfirmDialog(_("Erase audio"), question, confirm_label=_("Erase"), danger=True)
        ):
            await _run_erasure(screen, await to_thread(plan_erasure, screen.vault, "audio", session.id))
    elif scope:
        question = _(
            N_("Erase the session of {date} with {name}, with its audio, transcript and notes?")
            if session.kind == "session"
            else N_("Erase the entry “{kind}” of {date} for {name}, with all that it holds?"),
            kind=SESSION_KIND_NAMES[session.kind],
            date=session.date,
            name=name,
        )
        question += f"\n\n{_(IRREVERSIBLE_WARNING)}"
        if await screen.show_dialog(
            ConfirmDialog(_("Erase session"), question, confirm_label=_("Erase"), danger=True)
        ):
            await _run_erasure(screen, await to_thread(plan_erasure, screen.vault, "session", session.id))


async def confirm_client_erasure(screen: BaseScreen, client: Client) -> None:
    def validate_name(name: str) -> None:
        if screen.vault.clients.find(name) != client:
            raise UserError("That is not this client's name. Type it again, or press esc.")

    plan = await to_thread(plan_erasure, screen.vault, "client", client.id)
    question = ngettext(
        "This erases {name} and {count:,} session.",
        "This erases {name} and {count:,} sessions.",
        len(plan.sessions),
        name=client.name,
    )
    question += f" {_(IRREVERSIBLE_WARNING)}\n\n{_('Type the name to continue.')}"
    if await screen.show_dialog(
        InputDialog(_("Erase client"), question, validate=validate_name, danger=True)
    ):
        await _run_erasure(screen, plan)


async def _run_erasure(screen: BaseScreen, plan: ErasurePlan) -> None:
    has_notes = plan.finalized_note_count > 0
    question = ngettext(
        "This also erases {count:,} finalised note.",
        "This also erases {count:,} finalised notes.",
        plan.finalized_note_count,
    )
    question += " " + _("The law may require you to keep records for years (ten in Germany).")
    if has_notes and not await screen.show_dialog(
        ConfirmDialog(_("Finalised notes"), question, confirm_label=_("Erase anyway"), danger=True)
    ):
        return
    operation = partial(
        execute_erasure, screen.vault, plan, include_finalized_notes=has_notes, cancel_job=screen.jobs.cancel
    )
    if notices := await run_with_progress(screen, _("Erasing"), operation):
        await screen.show_dialog(MessageDialog(_("Erased"), "\n\n".join(map(format_message, notices))))
    else:
        screen.notify(_("Erased."))
