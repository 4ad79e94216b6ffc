"""Hint text of the home screen: the status of the selected row and the keys that apply to it."""

from __future__ import annotations

from typing import Protocol

from textual.content import Content

from engine.core.session_kinds import SESSION_KIND_NAMES, SESSION_KINDS
from engine.notes.sections import NoteState
from engine.services.caseload import Caseload
from engine.vault import Client, SessionInfo
from localization import N_, _, ngettext, translate_deferred
from tui.core.formatting import LANGUAGE_NAMES, format_length
from tui.core.messages import format_message
from tui.screens.home.actions import SESSION_ACTIONS
from tui.shell.base_app import BaseApp
from tui.widgets.caseload import SidebarItem

NOTE_STATE_NAMES: dict[NoteState, str] = {
    "none": N_("no note"),
    "draft": N_("note not signed"),
    "signed": N_("note signed"),
}


class HomeState(Protocol):
    """The state of the home screen that hints read."""

    caseload: Caseload

    @property
    def selected_session(self) -> SessionInfo | None: ...
    @property
    def selected_client(self) -> Client | None: ...
    @property
    def is_due_view(self) -> bool: ...
    @property
    def shell(self) -> BaseApp: ...
    def opens_note(self, session: SessionInfo) -> bool: ...
    def get_key_label(self, action_id: str) -> str: ...


def format_empty_message(home: HomeState, sidebar_item: SidebarItem) -> str:
    if sidebar_item.id == "due":
        return _("Nothing is due.\n\nUnsigned notes and unread risk findings appear here.")
    if sidebar_item.id == "queue":
        return _("The queue is empty.\n\nNew sessions wait here to be analysed.")
    return _(
        "No sessions yet.\n\nPress {record_key} to record one,\n{import_key} to import a recording or "
        "transcript,\nor {entry_key} to write an entry without a recording.",
        record_key=home.get_key_label("home.record"),
        import_key=home.get_key_label("home.import_files"),
        entry_key=home.get_key_label("home.entry"),
    )


def format_selection_hint(home: HomeState) -> Content:
    if home.selected_session:
        return _format_session_hint(home, home.selected_session)
    if home.is_due_view:
        return Content(
            _(
                "Unread risk findings first, then the oldest. Press {key} for the list.",
                key=home.get_key_label("home.open"),
            )
        )
    if not home.selected_client:
        return Content(
            _(
                "Choose a client with ↑↓, or press {key} to add one.",
                key=home.get_key_label("home.new_client"),
            )
        )
    client, sessions = home.selected_client, home.caseload.sessions_by_client[home.selected_client.id]
    held = [session for session in sessions if session.kind in SESSION_KINDS]
    details = [
        ngettext("{count:,} session", "{count:,} sessions", len(held)),
        _("last on {date}", date=held[0].date) if held else "",
        _("consent given") if client.consent else _("no consent on file"),
        _("archived") if client.archived else "",
    ]
    labels = {
        "client.briefing": _("briefing"),
        "home.record": _("record"),
        "home.entry": _("entry"),
        "client.history": _("history"),
        "client.goals": _("goals"),
        "home.menu": _("more"),
    }
    return Content.assemble(
        (client.name, "bold $foreground"),
        " · ",
        " · ".join(filter(None, details)),
        "\n",
        _format_key_hints(home, labels),
    )


def _format_key_hints(home: HomeState, labels: dict[str, str]) -> Content:
    return Content("  ").join(
        Content.assemble((home.get_key_label(binding_id), "$accent"), f" {label}")
        for binding_id, label in labels.items()
    )


def _format_session_hint(home: HomeState, session: SessionInfo) -> Content:
    open_key = home.get_key_label("home.open")
    if session.state == "failed":
        return Content.assemble(
            _("Nothing is lost. Press {open_key} to read why, and to try again.", open_key=open_key),
            "\n",
            (format_message(session.error or ""), "$error"),
        )
    if session.state == "cancelled":
        return Content(
            _(
                "The session is stored, but not analysed. Press {open_key} to queue it again.",
                open_key=open_key,
            )
        )
    if session.state == "recording":
        return Content(_("Being recorded. Press {open_key} to go back to it.", open_key=open_key))
    if session.state == "queued":
        update = home.shell.job_progress.get(session.id)
        if update and update.seconds_left:
            status = _("Being analysed, about {length} left.", length=format_length(update.seconds_left))
        else:
            status = _("Being analysed.") if update else _("Waiting to be analysed.")
        if not home.shell.demo:
            status += " " + _("If you quit, it resumes next time.")
        return Content.assemble(
            status, "\n", _("Press {key} to cancel.", key=home.get_key_label("session.cancel"))
        )
    unread_count = session.open_risk_findings if home.shell.settings.signals else 0
    details = [
        "" if session.kind == "session" else _(SESSION_KIND_NAMES[session.kind]),
        ngettext("{count:,} unread risk finding", "{count:,} unread risk findings", unread_count)
        if unread_count
        else "",
        translate_deferred(LANGUAGE_NAMES.get(session.language, session.language))
        if session.language
        else "",
        _(NOTE_STATE_NAMES[home.caseload.note_states.get(session.id, "none")]),
        _("no speech found") if session.has_audio and not session.utterances else "",
        _("with audio") if session.has_audio else _("no audio"),
    ]
    if session.kind == "questionnaire":
        labels = {"home.open": _("scores"), "session.note": _("note")}
    elif home.opens_note(session):
        labels = {"home.open": _("note"), "session.review": _("review")}
    else:
        labels = {"home.open": _("review"), "session.note": _("note")}
    labels |= {"session.insight": _("insight"), "session.export": _("export")}
    labels = {
        id_: label
        for id_, label in labels.items()
        if id_ == "home.open" or SESSION_ACTIONS[id_].is_enabled(session)
    }
    return Content.assemble(" · ".join(filter(None, details)), "\n", _format_key_hints(home, labels))
