"""Workflows that add, select and edit clients."""

from asyncio import to_thread
from functools import partial

from engine.core.errors import UserError
from engine.services.clients import (
    add_client,
    merge_clients,
    merge_withdraws_consent,
    rename_client,
    require_unused_name,
    toggle_archived,
)
from engine.services.consent import give_consent, session_has_consent, withdraw_consent
from engine.vault import Client
from engine.vault import vocabulary as vocabulary_store
from engine.vault.clients import normalize_name
from localization import N_, _
from tui.dialogs.common import ConfirmDialog, InputDialog, SelectDialog
from tui.shell.base_screen import BaseScreen
from tui.shell.routes import BriefingRoute, ExportRoute, GoalsRoute, HistoryRoute


async def prompt_new_client(screen: BaseScreen) -> Client | None:
    validate = partial(require_unused_name, screen.vault)
    name = await screen.show_dialog(
        InputDialog(_("New client"), _("A name, initials or a code, as you prefer."), validate=validate)
    )
    return await to_thread(add_client, screen.vault, name) if name else None


async def select_client(
    screen: BaseScreen, title: str, *, exclude_id: str = "", allow_new: bool = True
) -> Client | None:
    clients = await to_thread(screen.vault.clients.all)
    options: list[tuple[str, Client | str]] = [
        (client.name, client) for client in clients if not client.archived and client.id != exclude_id
    ]
    if not options and not allow_new:
        raise UserError("There is no other client to choose.")
    selection = (
        await screen.show_dialog(SelectDialog(title, options + [(_("New client…"), "new")] * allow_new))
        if options
        else "new"
    )
    return await prompt_new_client(screen) if isinstance(selection, str) else selection


async def ensure_consent(screen: BaseScreen, client: Client) -> bool:
    if client.consent:
        return True
    question = _(
        "Has {name} agreed to sessions being recorded, stored and analysed on this computer?\n\nYou are "
        "asked once. The answer is logged and can be withdrawn.",
        name=client.name,
    )
    if await to_thread(screen.vault.clients.is_name_withdrawn, client.name):
        notice = _("A client of this name withdrew consent. A new consent ends that withdrawal.")
        question = f"{notice}\n\n{question}"
    if not await screen.show_dialog(
        ConfirmDialog(
            _("Consent"),
            question,
            confirm_label=_("Yes, consent is given"),
            cancel_label=_("Not yet"),
            default_to_cancel=True,
        )
    ):
        return False
    await to_thread(give_consent, screen.vault, client.id)
    return True


async def toggle_consent(screen: BaseScreen, client: Client) -> None:
    if not client.consent:
        await ensure_consent(screen, client)
        return
    question = _(
        "Nothing more can be recorded or imported for {name}, and exports for research and supervision "
        "leave them out. Their sessions stay until erased.",
        name=client.name,
    )
    if await screen.show_dialog(
        ConfirmDialog(_("Withdraw consent"), question, confirm_label=_("Withdraw"), danger=True)
    ):
        await to_thread(withdraw_consent, screen.vault, client.id)
        await _stop_recording_without_consent(screen)


async def _stop_recording_without_consent(screen: BaseScreen) -> None:
    if (recording := screen.shell.recording) and not session_has_consent(screen.vault, recording.id):
        await screen.shell.stop_recording()


async def prompt_rename(screen: BaseScreen, client: Client) -> None:
    if name := await screen.show_dialog(
        InputDialog(_("Rename client"), value=client.name, validate=normalize_name)
    ):
        await to_thread(rename_client, screen.vault, client.id, name)


async def prompt_merge(screen: BaseScreen, client: Client) -> str | None:
    """Merge `client` into a selected client. Return that client's id, or None if canceled."""
    target = await select_client(
        screen, _("Merge {name} into", name=client.name), exclude_id=client.id, allow_new=False
    )
    if not target:
        return None
    withdraws_consent = await to_thread(merge_withdraws_consent, screen.vault, client.id, target.id)
    template = (
        N_(
            "All sessions of {source} move to {target}, whose name is kept. One of them withdrew consent, "
            "and that withdrawal will apply to the merged client."
        )
        if withdraws_consent
        else N_("All sessions of {source} move to {target}, whose name and consent are kept.")
    )
    question = _(template, source=client.name, target=target.name)
    if await screen.show_dialog(
        ConfirmDialog(_("Merge clients"), question, confirm_label=_("Merge"), danger=True)
    ):
        await to_thread(merge_clients, screen.vault, client.id, target.id)
        await _stop_recording_without_consent(screen)
        return target.id
    return None


async def toggle_archive(screen: BaseScreen, client: Client) -> None:
    await to_thread(toggle_archived, screen.vault, client)
    screen.notify(
        _("Reactivated.") if client.archived else _("Archived, at the end of the list. Nothing is erased.")
    )


async def edit_vocabulary(screen: BaseScreen, client: Client) -> None:
    base_terms = vocabulary_store.load_vocabulary(screen.vault, client.id)
    dialog = InputDialog(
        _("Vocabulary for {name}", name=client.name),
        _("Names, places and medications to spell correctly in new transcripts, separated by commas."),
        value=", ".join(base_terms),
        placeholder=_("sertraline, Siobhán, Oberursel"),
        validate=vocabulary_store.parse_vocabulary,
    )
    if (terms := await screen.show_dialog(dialog)) is not None:
        await to_thread(
            vocabulary_store.set_vocabulary,
            screen.vault,
            client.id,
            vocabulary_store.parse_vocabulary(terms),
            base_terms=base_terms,
        )


async def open_history(screen: BaseScreen, client: Client) -> None:
    screen.push_route(HistoryRoute(client.id))


async def open_briefing(screen: BaseScreen, client: Client) -> None:
    screen.push_route(BriefingRoute(client.id))


async def open_goals(screen: BaseScreen, client: Client) -> None:
    screen.push_route(GoalsRoute(client.id))


async def open_export(screen: BaseScreen, client: Client) -> None:
    sessions = await to_thread(screen.vault.sessions.all, client.id)
    if not sessions:
        raise UserError("This client has no sessions to export.")
    screen.push_route(ExportRoute([session.id for session in sessions]))


async def prompt_erasure(screen: BaseScreen, client: Client) -> None:
    from tui.workflows import erasure

    await erasure.confirm_client_erasure(screen, client)
