"""A client's concepts, risk findings, medication and scores across sessions, built from their digests.

A session index counts from the oldest session.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Literal, NamedTuple, cast

from engine.core.concepts import NO_CONCEPT_EDITS, SPLIT_ID_PREFIX, ConceptEdits, get_cluster_id, get_split_id
from engine.core.digest import MentionKey, MentionStatus, SessionDigest
from engine.core.risk import RiskFinding, WrittenFinding
from engine.core.session import (
    EntityLabel,
    Measure,
    Medication,
    RiskStatus,
    RiskTopic,
    TypedScore,
    is_label_enabled,
)
from engine.vault.session_info import SessionInfo, list_held_sessions
from models.concepts.catalog import load_catalog

Trend = Literal["new", "again", "past", "denied", "absent"]
Occurrence = tuple[int, MentionKey, int]  # session index, key, count

LABEL_WEIGHTS: dict[EntityLabel, float] = {
    "Symptom": 1.0,
    "Behavior": 1.0,
    "Life_Event": 0.8,
    "Trigger": 0.7,
    "Coping_Mechanism": 0.7,
    "Emotion": 0.6,
    "Person": 0.4,
}
RISK_PRECEDENCE: tuple[RiskStatus, ...] = ("disclosed", "unclear", "denied")
PAST_WEIGHT = 0.25
MIN_DENIAL_COUNT = 2  # since the last mention, unless there was only one mention


@dataclass(eq=False)
class ConceptHistory:
    """`mentions`, `past_mentions` and `denials` map a session index to a count, and are disjoint.

    They are computed on first use: a long history has thousands of concepts, and a screen shows few.
    """

    member_ids: list[str]
    edits: ConceptEdits
    language: str | None  # of the catalog's names
    occurrences: list[Occurrence] = field(default_factory=list)  # oldest first
    label: EntityLabel = "Symptom"
    mention_count: int = 0  # without denials
    relevance: float = 0.0

    @cached_property
    def name(self) -> str:
        name = self.edits.get_group(self.member_ids[0]).get_name(self.language)
        return name or self.key_counts.most_common(1)[0][0].text

    @property
    def catalog_names(self) -> dict[str, str]:
        """The names of the members that are in the catalog, by id."""
        concepts = filter(None, map(load_catalog().get, self.member_ids))
        return {concept.id: concept.get_name(self.language) for concept in concepts}

    @cached_property
    def key_counts(self) -> Counter[MentionKey]:
        counts: Counter[MentionKey] = Counter()
        for _, key, count in self.occurrences:
            counts[key] += count
        return counts

    @cached_property
    def mentions(self) -> Counter[int]:
        return self._count_by_session("present")

    @cached_property
    def past_mentions(self) -> Counter[int]:
        return self._count_by_session("past")

    @cached_property
    def denials(self) -> Counter[int]:
        return self._count_by_session("denied")

    def _count_by_session(self, status: MentionStatus) -> Counter[int]:
        counts: Counter[int] = Counter()
        for session_index, key, count in self.occurrences:
            if key.status == status:
                counts[session_index] += count
        return counts

    def get_trend(self, session_count: int) -> Trend:
        last_index = max(self.mentions, default=-1)
        if self.past_mentions.total() > self.mentions.total() and max(self.past_mentions) > last_index:
            return "past"
        denial_count = sum(count for index, count in self.denials.items() if index > last_index)
        if denial_count >= min(MIN_DENIAL_COUNT, self.mention_count):
            return "denied"
        if last_index < session_count - 1:
            return "absent"
        return "new" if {*self.mentions, *self.past_mentions} == {last_index} else "again"

    def count_wordings(self) -> Counter[str]:
        """Return the mention count of each wording. Variants of one split id take the commonest spelling."""
        spellings: dict[str, str] = {}
        counts: Counter[str] = Counter()
        for key, count in self.key_counts.most_common():
            counts[spellings.setdefault(get_split_id(key.text), key.text)] += count
        return counts


type AnyFinding = RiskFinding | WrittenFinding


class Fact[T](NamedTuple):
    session_index: int
    utterance_index: int  # 0 for a typed score or a written finding, which have no utterance
    value: T


@dataclass(frozen=True)
class ClientHistory:
    """`concepts` are ordered by relevance, and each list of facts is oldest first."""

    sessions: Sequence[SessionInfo]
    concepts: list[ConceptHistory]
    risk_findings: dict[RiskTopic, list[Fact[AnyFinding]]]
    medications: dict[str, list[Fact[Medication]]]  # by case-folded name
    measures: dict[str, list[Fact[Measure | TypedScore]]]  # by instrument

    @cached_property
    def analyzed_indices(self) -> list[int]:
        """The indices of the sessions from which the absence of a concept is inferred."""
        dictation_ids = {info.id for info in list_held_sessions(self.sessions) if info.kind == "dictation"}
        return [
            index
            for index, info in enumerate(self.sessions)
            if (info.has_client_speech and info.state == "ready")
            or (info.id in dictation_ids and info.utterances)
        ]

    @property
    def trend_session_count(self) -> int:
        """The argument for `ConceptHistory.get_trend`."""
        return max(self.analyzed_indices, default=-1) + 1


def build_client_history(
    sessions: Sequence[SessionInfo],
    digests: Sequence[SessionDigest],
    edits: ConceptEdits = NO_CONCEPT_EDITS,
    *,
    signals: bool = True,
    typed_scores: Mapping[str, Sequence[TypedScore]] | None = None,
    written_findings: Mapping[str, Sequence[WrittenFinding]] | None = None,
) -> ClientHistory:
    """`sessions` and `digests` are parallel and oldest first. `signals=False` omits the models' risk
    findings and emotions.

    `typed_scores` and `written_findings` are keyed by session id. A typed score replaces that session's
    spoken ones of that name.
    """
    concepts = _build_concept_histories([info.language for info in sessions], digests, edits, signals)
    history = ClientHistory(sessions, concepts, {}, {}, {})
    for session_index, digest in enumerate(digests):
        for finding in digest.list_risk_findings() if signals else ():
            history.risk_findings.setdefault(finding.topic, []).append(
                Fact(session_index, finding.utterances[0], finding)
            )
        for written in (written_findings or {}).get(sessions[session_index].id, ()):
            history.risk_findings.setdefault(written.topic, []).append(Fact(session_index, 0, written))
        for index, medication in digest.medications:
            history.medications.setdefault(medication.name.casefold(), []).append(
                Fact(session_index, index, medication)
            )
        typed = {
            score.instrument: score for score in (typed_scores or {}).get(sessions[session_index].id, ())
        }
        scores: list[tuple[int, Measure | TypedScore]] = [(0, score) for score in typed.values()]
        scores += [(index, measure) for index, measure in digest.measures if measure.instrument not in typed]
        for index, score in scores:
            history.measures.setdefault(score.instrument, []).append(Fact(session_index, index, score))
    return history


def list_current_findings(facts: Sequence[Fact[AnyFinding]]) -> list[Fact[AnyFinding]]:
    """Return the latest disclosure, then the latest finding of each weaker status in a later session.

    `facts` are those of one topic. A later denial does not hide a disclosure.
    """
    latest = {fact.value.status: fact for fact in facts}
    current: list[Fact[AnyFinding]] = []
    for status in RISK_PRECEDENCE:
        if (fact := latest.get(status)) and (not current or fact.session_index > current[-1].session_index):
            current.append(fact)
    return current


def _build_concept_histories(
    languages: Sequence[str | None], digests: Sequence[SessionDigest], edits: ConceptEdits, signals: bool
) -> list[ConceptHistory]:
    # By language, each key's occurrences. The history of a long therapy has far fewer keys than occurrences.
    occurrences: defaultdict[str | None, defaultdict[MentionKey, list[Occurrence]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for session_index, (language, digest) in enumerate(zip(languages, digests, strict=True)):
        occurrences_by_key = occurrences[language]
        for key, count in digest.mention_counts:
            occurrences_by_key[key].append((session_index, key, count))
    grouper = _MemberGrouper(edits, languages[-1] if languages else None)
    members = [
        (grouper.add_mention(key, language), key, key_occurrences)
        for language, occurrences_by_key in occurrences.items()
        for key, key_occurrences in occurrences_by_key.items()
    ]
    for member_id, key, key_occurrences in members:
        if is_label_enabled(key.label, signals=signals):
            grouper.histories[member_id].occurrences += key_occurrences
    histories = [history for history in dict.fromkeys(grouper.histories.values()) if history.occurrences]
    for history in histories:
        history.occurrences.sort(key=itemgetter(0))
        _summarize_occurrences(history, len(digests))
    return sorted(
        (h for h in histories if h.mention_count and is_label_enabled(h.label, signals=signals)),
        key=lambda history: -history.relevance,
    )


class _MemberGrouper:
    """Maps member ids to empty histories. Clusters that share a wording in any session are joined."""

    def __init__(self, edits: ConceptEdits, language: str | None) -> None:
        self._edits, self._language, self._edited_ids = edits, language, edits.list_members()
        self.histories: dict[str, ConceptHistory] = {}
        for group in edits.groups:
            self._join_members(group.members)

    def add_mention(self, key: MentionKey, language: str | None) -> str:
        """Return the member id of `key`."""
        member_id = self._edits.get_member_id(key, language)
        self._ensure_history(member_id)
        cluster_id = None if member_id.startswith(SPLIT_ID_PREFIX) else get_cluster_id(key, language)
        if cluster_id and cluster_id != member_id:
            ids = sorted((cluster_id, member_id), key=self._is_edited, reverse=True)
            if not self._is_edited(ids[1]):  # never join two concepts that the clinician edited separately
                self._join_members(ids)
        return member_id

    def _ensure_history(self, member_id: str) -> ConceptHistory:
        if member_id not in self.histories:
            self.histories[member_id] = ConceptHistory([member_id], self._edits, self._language)
        return self.histories[member_id]

    def _is_edited(self, member_id: str) -> bool:
        return self._ensure_history(member_id).member_ids[0] in self._edited_ids

    def _join_members(self, member_ids: Iterable[str]) -> None:
        target, *others = dict.fromkeys(map(self._ensure_history, member_ids))
        for other in others:
            target.member_ids += other.member_ids
            self.histories.update(dict.fromkeys(other.member_ids, target))


def _summarize_occurrences(history: ConceptHistory, session_count: int) -> None:
    """Each session adds a relevance that falls with its age and grows with the log of its mention count."""
    concept = load_catalog().get(history.member_ids[0])
    history.label = cast(EntityLabel, concept.label) if concept else history.occurrences[-1][1].label
    weights: dict[int, float] = {}
    for index, key, count in history.occurrences:
        if key.status != "denied":
            history.mention_count += count
            weights[index] = weights.get(index, 0) + count * (PAST_WEIGHT if key.status == "past" else 1)
    history.relevance = LABEL_WEIGHTS[history.label] * sum(
        [math.log1p(weight) / (session_count - index) for index, weight in weights.items()]
    )
