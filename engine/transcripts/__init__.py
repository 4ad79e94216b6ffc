"""Transcript import. A reader for each container format produces lines; one parser finds the turns."""

from engine.transcripts.bundle import PassphraseRequiredError, read_audio
from engine.transcripts.loader import is_transcript, needs_passphrase, read_parsed_sessions, read_sessions
from engine.transcripts.parsed_session import ParsedSession

__all__ = [
    "ParsedSession",
    "PassphraseRequiredError",
    "is_transcript",
    "needs_passphrase",
    "read_audio",
    "read_parsed_sessions",
    "read_sessions",
]
