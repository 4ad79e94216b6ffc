"""Workflows that enter, correct and remove a questionnaire score."""

from asyncio import to_thread
from functools import partial

from textual.content import Content

from engine.services import scores
from engine.services.scores import Instrument
from engine.vault import Client, SessionInfo
from localization import N_, _
from tui.dialogs.common import InputDialog, SelectDialog
from tui.shell.base_screen import BaseScreen
from tui.workflows.entries import prompt_entry_date


async def prompt_client_score(screen: BaseScreen, client: Client) -> None:
    if date := await prompt_entry_date(screen, _("Score: {name}", name=client.name)):
        session_id = await to_thread(scores.find_session_on, screen.vault, client.id, date)
        if answer := await _prompt_score(screen, _("Score on {date}", date=date), client.id, session_id):
            await to_thread(scores.add_score, screen.vault, client.id, date, *answer)
            _notify_saved(screen, *answer)


async def prompt_session_score(screen: BaseScreen, session: SessionInfo) -> None:
    if answer := await _prompt_score(
        screen, _("Score on {date}", date=session.date), session.client_id, session.id
    ):
        await to_thread(scores.set_score, screen.vault, session.id, *answer)
        _notify_saved(screen, *answer)


def _notify_saved(screen: BaseScreen, instrument: Instrument, text: str) -> None:
    template = N_("Saved: {name} {score}.") if text.strip() else N_("No typed score for {name} on that day.")
    screen.notify(_(template, name=instrument.name, score=text.strip()))


async def _prompt_score(
    screen: BaseScreen, title: str, client_id: str, session_id: str | None
) -> tuple[Instrument, str] | None:
    """Return the questionnaire and the validated text of its score, or None if canceled."""
    typed_scores = scores.load_typed_scores(screen.vault, session_id) if session_id else ()
    current = {score.instrument: str(score.score) for score in typed_scores}
    names = dict.fromkeys([*current, *await to_thread(scores.list_instrument_names, screen.vault, client_id)])
    options = [(Content.assemble(name, "  ", (current.get(name, ""), "$accent")), name) for name in names]
    name = await screen.show_dialog(
        SelectDialog(title, [*options, (Content(_("Another questionnaire…")), "")])
    )
    if name == "":
        dialog = InputDialog(title, _("The name of the questionnaire."), validate=scores.parse_instrument)
        name = await screen.show_dialog(dialog)
    if not name:
        return None
    instrument = scores.parse_instrument(name)
    dialog = InputDialog(
        instrument.name,
        _("The total. Leave it empty to remove it.") if instrument.name in current else _("The total."),
        value=current.get(instrument.name, ""),
        placeholder=""
        if instrument.max_score is None
        else _("0 to {max_score}", max_score=instrument.max_score),
        validate=partial(scores.parse_score, instrument),
    )
    text = await screen.show_dialog(dialog)
    return None if text is None else (instrument, text)
