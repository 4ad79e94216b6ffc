"""The transcriber's output types. Checkpoints store them, so encoded field names must not change."""

from msgspec import Struct, field

from engine.core.messages import UserMessage
from engine.core.session import Word

EMBEDDING_MODEL_PREFIX = "embedding@"  # of `voice_model`, for a speaker-embedding model
SENTENCE_END_PUNCTUATION = tuple(".?!…。？！")
SENTENCE_PAUSE_SECONDS = 1.5  # ends a sentence without final punctuation


class Phrase(Struct, frozen=True):
    """Words between pauses or punctuation, assumed to come from one speaker."""

    text: str
    words: tuple[Word, ...]
    # float16; comparable only within one `TranscribedSegment.voice_model`
    voice_features: bytes = field(default=b"", name="voice")
    channel_balance: float = field(default=0.0, name="balance")  # left over right channel, in decibels
    doubtful: bool = False

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def end(self) -> float:
        return self.words[-1].end

    def get_word_text(self, word: Word) -> str:
        return normalize_word(self.text[word.first : word.last])


class TranscribedSegment(Struct, frozen=True, kw_only=True):
    """The transcript from the previous segment's end to `end` seconds. The last one ends with the audio."""

    version: int = 1
    end: float
    phrases: tuple[Phrase, ...] = ()
    language: str | None = None  # the vote so far, so the last segment has the session's language
    spoken_language: str | None = field(default=None, name="spoken")  # of this segment alone
    model: str = ""
    voice_model: str = ""
    warnings: tuple[UserMessage, ...] = ()

    @property
    def text(self) -> str:
        return " ".join(phrase.text for phrase in self.phrases)


def normalize_word(text: str) -> str:
    """Return `text` without case and punctuation."""
    return "".join(filter(str.isalnum, text.casefold()))


def is_sentence_end(phrase: Phrase, following: Phrase) -> bool:
    has_end_punctuation = phrase.text.rstrip("\"'”“)").endswith(SENTENCE_END_PUNCTUATION)
    return (
        has_end_punctuation
        or following.start - phrase.end > SENTENCE_PAUSE_SECONDS
        or phrase.doubtful != following.doubtful
    )
