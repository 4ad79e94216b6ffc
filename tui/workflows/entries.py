"""The workflow that adds an entry without a recording of the client."""

import datetime
from asyncio import to_thread

from engine.core.dates import parse_date
from engine.core.session import SessionKind
from engine.core.session_kinds import SESSION_KIND_NAMES
from engine.services.entries import add_entry, parse_minutes
from engine.vault import Client
from localization import N_, _, format_date, get_language
from tui.dialogs.common import InputDialog, SelectDialog, format_option_labels
from tui.shell.base_screen import BaseScreen

KIND_DESCRIPTIONS: dict[SessionKind, str] = {
    "unrecorded": N_("A session whose note you write yourself"),
    "phone_call": N_("With the client, or about them"),
    "no_show": N_("A missed appointment"),
    "dictation": N_("Speak a summary: your voice alone"),
    "other_contact": N_("An email, a letter, a consultation"),
}


async def select_entry_kind(screen: BaseScreen, client: Client) -> SessionKind | None:
    labels = format_option_labels(
        [(_(SESSION_KIND_NAMES[kind]), _(text)) for kind, text in KIND_DESCRIPTIONS.items()]
    )
    options = list(zip(labels, KIND_DESCRIPTIONS, strict=True))
    message = _("An entry needs no consent to recording.")
    return await screen.show_dialog(SelectDialog(_("New entry: {name}", name=client.name), options, message))


async def prompt_entry_date(screen: BaseScreen, title: str) -> datetime.date | None:
    dialog = InputDialog(
        title, _("On which day?"), value=format_date(datetime.date.today()), validate=parse_date
    )
    text = await screen.show_dialog(dialog)
    return parse_date(text) if text else None


async def prompt_entry(screen: BaseScreen, client: Client, kind: SessionKind) -> str | None:
    """Ask for the date and the length, and return the id of the new entry. Return None if canceled."""
    title = _(SESSION_KIND_NAMES[kind])
    if not (date := await prompt_entry_date(screen, title)):
        return None
    dialog = InputDialog(title, _("How many minutes? You can leave this empty."), validate=parse_minutes)
    if (minutes := "" if kind == "no_show" else await screen.show_dialog(dialog)) is None:
        return None
    return await to_thread(
        add_entry,
        screen.vault,
        client.id,
        kind,
        date,
        minutes=parse_minutes(minutes),
        default_language=screen.settings.language or get_language(),
    )
