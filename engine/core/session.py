"""The session data model, shared by transcript readers, models, the vault and exports."""

from typing import Literal, get_args

from msgspec import Struct, field

from engine.core.messages import UserMessage
from models.risk.labels import RiskStatus as RiskStatus
from models.risk.labels import RiskTopic as RiskTopic
from models.salience.categories import NoteCategory as NoteCategory
from models.talk_type.labels import TalkType as TalkType

Role = Literal["therapist", "patient", "other"]
EntityLabel = Literal["Symptom", "Trigger", "Emotion", "Person", "Coping_Mechanism", "Life_Event", "Behavior"]
AssertionStatus = Literal["present", "denied", "other"]
ReviewStatus = Literal["open", "accepted", "rejected"]
Language = Literal["en", "de"]  # selectable languages; the detected language can be any
TherapistBehavior = Literal["question", "reflection", "therapist_input", "other"]
LabelField = Literal["behaviour", "talk_type"]
# All kinds but "session" are entries, which have no recording of the client.
SessionKind = Literal[
    "session", "unrecorded", "phone_call", "no_show", "dictation", "other_contact", "questionnaire"
]

ROLES: tuple[Role, ...] = get_args(Role)
LABELS: tuple[EntityLabel, ...] = get_args(EntityLabel)
STATUSES: tuple[AssertionStatus, ...] = get_args(AssertionStatus)
LANGUAGES: tuple[Language, ...] = get_args(Language)
SESSION_FORMAT = "therapy-tui/session"
SESSION_VERSION = 1
ROLE_CONFIDENCE_THRESHOLD = 0.8
FINAL_RATER = 0  # holds settled codes and proposals. People are raters 1 to MAX_RATER
MAX_RATER = 8


class Word(Struct, frozen=True, array_like=True, gc=False):
    """A recognized word: `text[first:last]` of its utterance, spoken from `start` to `end` seconds."""

    first: int
    last: int
    start: float
    end: float
    confidence: float


class Entity(Struct, frozen=True, gc=False):
    """`text[start:end]` of its utterance, in code points."""

    start: int
    end: int
    label: EntityLabel
    status: AssertionStatus = "present"
    confidence: float = 1.0
    review: ReviewStatus = "open"
    concept: str | None = None  # an id that is equal for mentions of one thing
    past: bool = False  # it is over


class RiskMention(Struct, frozen=True, gc=False):
    """`text[start:end]` is part of an exchange. Mentions with one `finding` id share all but the span."""

    start: int
    end: int
    finding: int
    topic: RiskTopic
    status: RiskStatus
    confidence: float = 1.0
    review: ReviewStatus = "open"


class Medication(Struct, frozen=True, gc=False):
    """`text[start:end]` names a drug that the client takes."""

    start: int
    end: int
    name: str  # the generic name if the drug is known, and otherwise the words as spoken
    dose: str | None = None
    suggestion: str | None = None  # the likely drug, if `name` looks misrecognized
    uncertain: bool = False  # the name or the dose should be checked against the recording
    review: ReviewStatus = "open"


class Measure(Struct, frozen=True, gc=False):
    """`text[start:end]` is today's total on a questionnaire."""

    start: int
    end: int
    instrument: str
    score: int
    uncertain: bool = False  # the number should be checked against the recording
    review: ReviewStatus = "open"


class TypedScore(Struct, frozen=True, gc=False):
    """A questionnaire total that the clinician entered."""

    instrument: str
    score: int | float


class MarkNote(Struct, frozen=True, gc=False):
    """Text that the clinician typed for the mark at `seconds`."""

    seconds: float
    text: str


class KeySentence(Struct, frozen=True, gc=False):
    """`text[start:end]` is a candidate for the draft note."""

    start: int
    end: int
    category: NoteCategory
    importance: float
    confidence: float = 1.0  # of the category
    review: ReviewStatus = "open"


class Rating(Struct, frozen=True, gc=False):
    """One rater's judgment of an utterance in one coding scheme. In a span scheme, `code` is None."""

    scheme: str
    rater: int
    code: str | None = None
    finished: bool = False
    confidence: float | None = None  # None unless a model proposed it

    @property
    def key(self) -> tuple[str, int]:
        return self.scheme, self.rater

    @property
    def is_proposal(self) -> bool:
        return self.rater == FINAL_RATER and not self.finished


class CodedSpan(Struct, frozen=True, gc=False):
    """`text[start:end]` has `code`. It is part of the utterance's `Rating` with the same scheme and rater."""

    start: int
    end: int
    scheme: str
    rater: int
    code: str

    @property
    def rating_key(self) -> tuple[str, int]:
        return self.scheme, self.rater

    @property
    def review(self) -> ReviewStatus:
        """No analysis replaces it."""
        return "accepted"


class Signal(Struct, frozen=True, gc=False):
    """Similarity of an utterance to posts on each topic. `label` is None if the model abstains."""

    label: str | None
    scores: dict[str, float]
    evidence: tuple[tuple[int, int], ...] = ()


class Utterance(Struct, frozen=True, gc=False):
    text: str
    start: float | None = None
    end: float | None = None
    speaker: str | None = None
    role: Role | None = None
    role_confidence: float | None = None  # None: the role comes from the source file or the user
    entities: tuple[Entity, ...] = ()
    signal: Signal | None = None
    behaviour: TherapistBehavior | None = None
    words: tuple[Word, ...] = ()
    doubtful: bool = False  # a possible hallucination; the text models skip it
    risk_mentions: tuple[RiskMention, ...] = ()
    medications: tuple[Medication, ...] = ()
    measures: tuple[Measure, ...] = ()
    key_sentences: tuple[KeySentence, ...] = ()
    talk_type: TalkType | None = None
    given_labels: tuple[LabelField, ...] = ()  # set by a person or the input, and not by a model
    ratings: tuple[Rating, ...] = ()
    coded_spans: tuple[CodedSpan, ...] = ()
    dictated: bool = False  # the therapist's summary, which speaks of the client

    @property
    def describes_client(self) -> bool:
        """True if a present or denied entity in it applies to the client."""
        return self.role == "patient" or self.dictated

    @property
    def is_role_uncertain(self) -> bool:
        return self.role_confidence is not None and self.role_confidence < ROLE_CONFIDENCE_THRESHOLD


class Session(Struct, frozen=True, kw_only=True):
    format: str = SESSION_FORMAT
    version: int = SESSION_VERSION
    kind: SessionKind = "session"
    language: str | None = None
    duration: float | None = None
    warnings: tuple[UserMessage, ...] = ()
    models: dict[str, str] = field(default_factory=dict)  # stage -> the version that ran
    marks: tuple[float, ...] = ()  # moments marked while recording, in seconds
    mark_notes: tuple[MarkNote, ...] = ()
    typed_scores: tuple[TypedScore, ...] = ()
    utterances: tuple[Utterance, ...] = ()


class Splice(Struct, frozen=True):
    """Replaces the utterances `old`, which begin at `index`, with `new`."""

    index: int
    old: tuple[Utterance, ...]
    new: tuple[Utterance, ...]


class Change(Struct, frozen=True):
    """One saved review edit. Splices apply in order. `action` is logged, so it contains no client data."""

    action: str
    splices: tuple[Splice, ...]

    def apply(self, utterances: list[Utterance]) -> None:
        for splice in self.splices:
            utterances[splice.index : splice.index + len(splice.old)] = splice.new

    def build_inverse(self, action: str) -> "Change":
        return Change(action, tuple(Splice(s.index, s.new, s.old) for s in reversed(self.splices)))


def is_label_enabled(label: str, *, signals: bool) -> bool:
    """Return False for the Emotion label if the `signals` setting is off, and True otherwise."""
    return signals or label != "Emotion"


def get_enabled_labels(*, signals: bool) -> tuple[EntityLabel, ...]:
    return tuple(label for label in LABELS if is_label_enabled(label, signals=signals))
