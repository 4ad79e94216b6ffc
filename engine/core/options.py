"""Options for the analysis of one recording or transcript."""

from msgspec import Struct

from engine.core.errors import UserError
from engine.core.session import LANGUAGES
from engine.core.voiceprint import Voiceprint

MAX_SPEAKER_COUNT = 6


class AnalysisOptions(Struct, frozen=True, kw_only=True):
    """A value of None is detected from the hardware or the recording."""

    language: str | None = None
    asr: str | None = None  # a Whisper size or a directory
    device: str = "auto"  # auto, cpu, cuda or cuda:N
    speakers: int | None = None
    vocabulary: tuple[str, ...] = ()
    signals: bool = True  # off: no signals and no Emotion tags
    dictation: bool = False  # the therapist speaks alone, about the client
    video_call: bool = False  # the therapist's microphone is the left channel, and the far side the right
    therapist_voice: Voiceprint | None = None

    def __post_init__(self) -> None:
        if self.language not in (None, *LANGUAGES):
            raise UserError(
                "Invalid language {language!r}: it must be en or de. Omit it for automatic detection.",
                language=self.language,
            )
        if self.speakers is not None and not 1 <= self.speakers <= MAX_SPEAKER_COUNT:
            raise UserError(
                "The number of speakers must be from 1 to {max_speaker_count}.",
                max_speaker_count=MAX_SPEAKER_COUNT,
            )
