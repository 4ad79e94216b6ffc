"""Access to a session's audio."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from audit.actions import AuditAction
from engine.review.state import InapplicableActionError
from engine.vault import Vault

if TYPE_CHECKING:
    from engine.audio import AudioBlock

type AudioSource = Callable[[float], Iterator[AudioBlock]]  # the blocks from a start time in seconds


def open_audio(vault: Vault, session_id: str) -> AudioSource:
    """Log the playback and return the audio. Raise InapplicableActionError if the session has none."""
    if not vault.sessions.get_info(session_id).has_audio:
        raise InapplicableActionError("This session has no audio to play.")
    vault.log(AuditAction.PLAY, session_id)
    return partial(vault.audio.read_blocks, session_id)
