"""Talk time, therapist behaviors, silences and signals of one session. Counts only, no diagnosis."""

from collections import Counter
from dataclasses import dataclass

from engine.core.formatting import PRIORITY_SIGNAL_LABELS, SIGNAL_TOPICS
from engine.core.passages import extract_quote, get_time_at_offset, measure_silence_before
from engine.core.sanitization import collapse_whitespace
from engine.core.session import ROLES, Role, Session, TherapistBehavior, Utterance


@dataclass(frozen=True)
class TalkStatistics:
    seconds: float | None  # None: the source has no timestamps, and `share` is based on word counts
    word_count: int
    turn_count: int
    share: float


@dataclass(frozen=True)
class Silence:
    index: int  # of the utterance that ends it
    start: float
    seconds: float


@dataclass(frozen=True)
class SignalPassage:
    """A passage whose language resembles posts on the topic `label`."""

    index: int
    offset: int
    start: float | None
    label: str
    score: float
    quote: str
    evidence: str  # the words in `quote` that contributed to the signal

    @property
    def is_priority(self) -> bool:
        return self.label in PRIORITY_SIGNAL_LABELS


@dataclass(frozen=True)
class SessionSummary:
    talk: dict[Role, TalkStatistics]
    behavior_counts: Counter[TherapistBehavior]
    silences: list[Silence]
    signals: list[SignalPassage]  # suicide and aggression first, then by descending score
    unscored_count: int  # the patient's utterances that no model has scored

    @property
    def question_count(self) -> int:
        return self.behavior_counts["question"]

    @property
    def reflection_count(self) -> int:
        return self.behavior_counts["reflection"]


def summarize_session(session: Session) -> SessionSummary:
    utterances = session.utterances
    reliable_utterances = [utterance for utterance in utterances if not utterance.doubtful]
    passages = [
        passage
        for index, utterance in enumerate(utterances)
        if (passage := _build_signal_passage(index, utterance, session.language))
    ]
    return SessionSummary(
        talk=_compute_talk_statistics(reliable_utterances),
        behavior_counts=Counter(
            utterance.behaviour
            for utterance in reliable_utterances
            if utterance.role == "therapist" and utterance.behaviour
        ),
        silences=[
            Silence(index, utterance.start - seconds, seconds)
            for index, utterance in enumerate(utterances)
            if utterance.start is not None and (seconds := measure_silence_before(utterances, index))
        ],
        signals=sorted(passages, key=lambda passage: (not passage.is_priority, -passage.score)),
        unscored_count=sum(
            utterance.role == "patient" and utterance.signal is None for utterance in utterances
        ),
    )


def _compute_talk_statistics(utterances: list[Utterance]) -> dict[Role, TalkStatistics]:
    seconds: dict[Role | None, float] = dict.fromkeys((*ROLES, None), 0.0)
    word_counts: Counter[Role | None] = Counter()
    turn_counts: Counter[Role | None] = Counter()
    timed_word_count = 0
    for index, utterance in enumerate(utterances):
        word_count = len(utterance.text.split())
        word_counts[utterance.role] += word_count
        turn_counts[utterance.role] += not index or utterances[index - 1].role != utterance.role
        if utterance.start is not None and utterance.end is not None:
            seconds[utterance.role] += max(0.0, utterance.end - utterance.start)
            timed_word_count += word_count
    has_timestamps = timed_word_count >= 0.9 * word_counts.total() and any(seconds.values())
    talk_by_role = seconds if has_timestamps else word_counts
    total = sum(talk_by_role.values()) or 1
    return {
        role: TalkStatistics(
            seconds[role] if has_timestamps else None,
            word_counts[role],
            turn_counts[role],
            talk_by_role[role] / total,
        )
        for role in ROLES
        if turn_counts[role]
    }


def _build_signal_passage(index: int, utterance: Utterance, language: str | None) -> SignalPassage | None:
    signal = utterance.signal
    if utterance.role != "patient" or signal is None or signal.label not in SIGNAL_TOPICS:
        return None
    span = signal.evidence[0] if signal.evidence else (0, min(len(utterance.text), 160))
    evidence = collapse_whitespace(utterance.text[slice(*span)]) if signal.evidence else ""
    score = signal.scores.get(signal.label, 0.0)
    start = get_time_at_offset(utterance, span[0])
    return SignalPassage(
        index, span[0], start, signal.label, score, extract_quote(utterance.text, span, language), evidence
    )
