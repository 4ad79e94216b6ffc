"""The workflows that the home screen runs on the selected session or client, by keymap id."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from engine.vault import Client, SessionInfo
from tui.shell.base_screen import BaseScreen
from tui.workflows import clients, sessions

type SessionWorkflow = Callable[[BaseScreen, SessionInfo], Awaitable[None]]
type ClientWorkflow = Callable[
    [BaseScreen, Client], Awaitable[str | None]
]  # may return the client id to select


class SessionAction(NamedTuple):
    workflow: SessionWorkflow
    is_enabled: Callable[[SessionInfo], bool] = lambda _: True


def has_transcript(session: SessionInfo) -> bool:
    return session.state == "ready" or (session.utterances > 0 and session.state != "queued")


SESSION_ACTIONS = {
    "session.review": SessionAction(sessions.open_review, lambda s: has_transcript(s) and s.utterances > 0),
    "session.note": SessionAction(
        sessions.open_note, lambda s: has_transcript(s) or s.state in ("failed", "cancelled")
    ),
    "session.insight": SessionAction(
        sessions.open_insight, lambda s: has_transcript(s) and s.has_client_speech
    ),
    "session.export": SessionAction(sessions.open_export, has_transcript),
    "session.cancel": SessionAction(sessions.cancel_analysis, lambda session: session.state == "queued"),
    "session.analyse": SessionAction(
        sessions.prompt_reanalysis,
        lambda s: s.state not in ("queued", "recording") and (s.has_client_speech or s.has_audio),
    ),
    "session.redate": SessionAction(sessions.prompt_date),
    "session.move": SessionAction(sessions.prompt_move),
    "session.join": SessionAction(
        sessions.join_recording, lambda s: s.state == "ready" and s.has_client_speech and not s.has_audio
    ),
    "session.log": SessionAction(sessions.open_audit_log),
    "session.erase": SessionAction(sessions.prompt_erasure, lambda session: session.state != "recording"),
}

CLIENT_ACTIONS: dict[str, ClientWorkflow] = {
    "client.briefing": clients.open_briefing,
    "client.history": clients.open_history,
    "client.goals": clients.open_goals,
    "client.rename": clients.prompt_rename,
    "client.vocabulary": clients.edit_vocabulary,
    "client.consent": clients.toggle_consent,
    "client.export": clients.open_export,
    "client.merge": clients.prompt_merge,
    "client.archive": clients.toggle_archive,
    "client.erase": clients.prompt_erasure,
}
