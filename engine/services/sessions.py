"""Changes to a session's client, date and audio, and recovery of interrupted recordings."""

from pathlib import Path

from msgspec.structs import replace

from engine.core.dates import parse_date
from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.vault import Vault
from engine.vault.clients import require_session_consent
from engine.vault.session_info import require_session
from engine.vault.session_source import SOURCE_DOCUMENT


def move_session(vault: Vault, session_id: str, client_id: str) -> None:
    """Move the session to `client_id`. Raise UserError if it needs consent and the client has none."""
    with vault.database.hold_write_lock():  # no withdrawal between the check and the move
        with vault.database.read_transaction() as reader:
            require_session_consent(reader, replace(require_session(reader, session_id), client_id=client_id))
        vault.sessions.move(session_id, client_id)


def set_session_date(vault: Vault, session_id: str, date_text: str) -> None:
    """Raise UserError if `date_text` is ambiguous or in the future."""
    with vault.database.hold_write_lock():
        vault.sessions.set_date(session_id, parse_date(date_text))
        source = vault.documents.load(session_id, SOURCE_DOCUMENT)
        if source and source.date_source == "unconfirmed":  # the user may have confirmed the placeholder
            vault.documents.save(session_id, SOURCE_DOCUMENT, replace(source, date_source="user"))


def attach_recording(vault: Vault, session_id: str, path: Path) -> list[UserMessage]:
    """Attach the recording at `path` to a stored transcript. Return the decoder's warnings.

    Raise UserError unless the client has consent; `AudioStore.store` checks it before decoding and at commit.
    """
    from engine.audio.decode import AudioFile

    recording = AudioFile(path)
    vault.audio.store(session_id, recording.iter_blocks())
    return recording.warnings


def recover_recordings(vault: Vault) -> list[str]:
    """Queue the recordings that a crash interrupted. Return notices; a failure is a notice too."""
    try:
        if vault.audio.recover_recordings():
            return [
                UserMessage(
                    "A recording was cut off last time. All that was saved of it is now in the queue."
                )
            ]
    except UserError as error:
        return [error.message]
    return []
