"""The display name of a speaker: the role, unless it does not identify one person."""

from collections.abc import Collection, Iterable, Mapping

from engine.core.formatting import ROLE_NAMES
from engine.core.session import Role, Utterance
from localization import translate_deferred

SpeakerKey = tuple[Role | None, str | None]  # an utterance's role and speaker


def collect_speakers(utterances: Iterable[Utterance]) -> set[SpeakerKey]:
    return {(utterance.role, utterance.speaker) for utterance in utterances}


def is_automatic_label(speaker: str) -> bool:
    """Return True for the letters that diarization assigns."""
    return len(speaker) == 1


def is_role_shared(utterance: Utterance, speakers: Collection[SpeakerKey]) -> bool:
    return any(role == utterance.role and name not in (None, utterance.speaker) for role, name in speakers)


def format_speaker_name(
    utterance: Utterance, speakers: Collection[SpeakerKey], role_names: Mapping[Role | None, str] = ROLE_NAMES
) -> str:
    """Return the role's name, or "Client B" or "Anna" if another of `speakers` has the same role.

    A named speaker who is neither therapist nor patient always keeps the name.
    """
    role, speaker = utterance.role, utterance.speaker
    role_name = translate_deferred(role_names[role])
    if not speaker:
        return role_name
    is_shared = is_role_shared(utterance, speakers)
    if is_automatic_label(speaker) and role:
        return f"{role_name} {speaker}" if is_shared else role_name
    return speaker if is_shared or role in (None, "other") else role_name
