"""Remembers the therapist's voice at their request. No other voice outlives its session's audio."""

from engine.core.errors import UserError
from engine.maintenance.erasure import erase_therapist_voice
from engine.vault import Vault
from engine.vault.document_types import THERAPIST_VOICE_DOCUMENT
from engine.vault.kinds import DocumentKind


def has_therapist_voice(vault: Vault) -> bool:
    return vault.documents.get(None, DocumentKind.THERAPIST_VOICE) is not None


def remember_therapist_voice(vault: Vault, session_id: str, speaker: str | None) -> None:
    """Store the voiceprint of `speaker`, who must have the therapist's role. It replaces an earlier one."""
    from engine.diarization.voiceprints import compute_voiceprint

    if not (voice_features := vault.documents.get(session_id, DocumentKind.VOICES)):
        raise UserError("This session has no analysed audio. Choose a recorded session.")
    voiceprint = compute_voiceprint(voice_features, vault.sessions.load(session_id).utterances, speaker)
    vault.documents.save(None, THERAPIST_VOICE_DOCUMENT, voiceprint)


def forget_therapist_voice(vault: Vault) -> None:
    """Erase the voiceprint, from the snapshot too."""
    if notices := erase_therapist_voice(vault):
        raise UserError(notices[0])
