"""Manual speaker corrections, and further corrections suggested by refitting the diarization."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from msgspec.structs import replace

from engine.core.errors import UserError
from engine.core.given_labels import clear_predictions
from engine.core.sanitization import sanitize_line
from engine.core.session import Role, Utterance
from engine.core.speaker_names import SpeakerKey

MAX_NAME_CHARS = 60
OPPOSITE_ROLES: dict[Role | None, Role] = {"therapist": "patient", "patient": "therapist"}


@dataclass(frozen=True)
class SpeakerSuggestion:
    index: int
    old: Utterance
    new: Utterance


def assign_speaker(
    utterance: Utterance, role: Role | None, speaker: str | None, confidence: float | None = None
) -> Utterance:
    """Return `utterance` with `role` and `speaker`. A new role clears the predictions."""
    if role != utterance.role:
        utterance = clear_predictions(utterance)
    return replace(utterance, role=role, speaker=speaker, role_confidence=confidence)


def list_speakers(utterances: Sequence[Utterance]) -> list[tuple[Role, str]]:
    """Return each speaker with their most frequent role, ordered by descending utterance count."""
    primary_roles: dict[str, Role] = {}
    for (role, speaker), _ in Counter((u.role, u.speaker) for u in utterances).most_common():
        if role and speaker:
            primary_roles.setdefault(speaker, role)
    return [(role, speaker) for speaker, role in primary_roles.items()]


def find_primary_speaker(utterances: Sequence[Utterance], role: Role) -> str | None:
    return next(
        (speaker for speaker_role, speaker in list_speakers(utterances) if speaker_role == role), None
    )


def find_unused_label(utterances: Sequence[Utterance]) -> str | None:
    used_labels = {utterance.speaker for utterance in utterances}
    return next((label for label in ascii_uppercase if label not in used_labels), None)


def parse_name(text: str) -> str:
    name = sanitize_line(text)
    if not 1 <= len(name) <= MAX_NAME_CHARS:
        raise UserError("A name has 1 to {max_name_chars} characters.", max_name_chars=MAX_NAME_CHARS)
    return name


def build_speaker_update(
    utterances: Sequence[Utterance], old: SpeakerKey, new: SpeakerKey
) -> dict[int, Utterance]:
    """Return the changes that replace `old` with `new` in all utterances, keeping role confidences."""
    return {
        index: assign_speaker(u, *new, u.role_confidence)
        for index, u in enumerate(utterances)
        if (u.role, u.speaker) == old
    }


def build_role_swap(utterances: Sequence[Utterance]) -> dict[int, Utterance]:
    """Return the changes that swap therapist and patient, keeping speakers and role confidences."""
    return {
        index: assign_speaker(u, OPPOSITE_ROLES[u.role], u.speaker, u.role_confidence)
        for index, u in enumerate(utterances)
        if u.role in OPPOSITE_ROLES
    }


def compute_suggestions(features: bytes, utterances: Sequence[Utterance]) -> list[SpeakerSuggestion]:
    """Return the utterances whose speaker changes when diarization is refitted to the corrections."""
    from engine.diarization.refit import suggest_reassignments

    return [
        SpeakerSuggestion(index, old, new)
        for index, new in sorted(suggest_reassignments(features, utterances).items())
        if ((old := utterances[index]).role, old.speaker) != (new.role, new.speaker)
    ]


def build_suggested_changes(
    utterances: Sequence[Utterance], suggestions: Sequence[SpeakerSuggestion]
) -> dict[int, Utterance]:
    """Return the changes for `suggestions`, except for utterances corrected or confirmed since."""
    return {
        s.index: assign_speaker(current, s.new.role, s.new.speaker, s.new.role_confidence)
        for s in suggestions
        if s.index < len(utterances)
        and ((current := utterances[s.index]).text, current.start) == (s.old.text, s.old.start)
        and current.role_confidence is not None
    }
