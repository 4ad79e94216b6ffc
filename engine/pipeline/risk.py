"""The risk stage. It replaces open findings and preserves reviewed ones."""

import re
from collections.abc import Iterator, Sequence
from itertools import batched

from msgspec.structs import replace

from engine.core.annotations import remove_coping_in_findings
from engine.core.messages import UserMessage, get_remedy
from engine.core.remedies import Remedy
from engine.core.risk import RiskFinding, get_next_finding_id, list_risk_findings
from engine.core.session import RiskMention, Session, Utterance
from engine.core.words import Span, spans_overlap
from engine.pipeline.dictation import list_dictated_findings
from models.risk.detector import MAX_SEGMENT_WORDS, SUPPORTED_LANGUAGES, RiskDetector
from models.text.segments import Segment
from models.text.sentences import find_sentence_spans

LANGUAGE_WARNING = UserMessage(
    "The risk model was measured on English and German only, so it may miss what was said about risk in "
    "this session.",
    Remedy.READ_TRANSCRIPT_FOR_RISK,
)
_WORD = re.compile(r"\S+")


def annotate_risk(session: Session, detector: RiskDetector | None) -> Session:
    """Return `session` with the findings of `detector`. If it is None (signals off), remove all findings."""
    warnings = tuple(w for w in session.warnings if get_remedy(w) is not Remedy.READ_TRANSCRIPT_FOR_RISK)
    findings: list[RiskFinding] = []
    if detector:
        predictions = detect_findings(session, detector)
        if any(utterance.dictated for utterance in session.utterances):
            predictions = list_dictated_findings(session, predictions)
        findings = merge_findings(list_risk_findings(session.utterances), predictions)
        if session.language not in SUPPORTED_LANGUAGES:
            warnings = tuple(dict.fromkeys((*warnings, LANGUAGE_WARNING)))  # an import may have it as text
    return replace(session, warnings=warnings, utterances=_replace_mentions(session.utterances, findings))


def split_segments(text: str, language: str) -> Iterator[Span]:
    """Yield spans of at most MAX_SEGMENT_WORDS words. Only a longer sentence is split internally."""
    words: list[Span] = []
    for start, end in find_sentence_spans(text, language):
        for chunk in batched(_WORD.finditer(text, start, end), MAX_SEGMENT_WORDS):
            if len(words) + len(chunk) > MAX_SEGMENT_WORDS:
                yield words[0][0], words[-1][1]
                words = []
            words += (match.span() for match in chunk)
    if words:
        yield words[0][0], words[-1][1]


def detect_findings(session: Session, detector: RiskDetector) -> list[RiskFinding]:
    """Return the predicted findings. Consecutive segments of one utterance become one span."""
    indices, segments = [], []
    for index, utterance in enumerate(session.utterances):
        for span in () if utterance.doubtful else split_segments(utterance.text, session.language or "en"):
            indices.append(index)
            segments.append(Segment(utterance.text, *span, utterance.role == "patient"))
    findings = []
    for finding_id, prediction in enumerate(detector.detect(segments)):
        spans: list[tuple[int, int, int]] = []
        for member in prediction.segments:
            is_continuation = member - 1 in prediction.segments and indices[member - 1] == indices[member]
            start = spans.pop()[1] if is_continuation else segments[member].start
            spans.append((indices[member], start, segments[member].end))
        findings.append(
            RiskFinding(finding_id, prediction.topic, prediction.status, prediction.confidence, "open", spans)
        )
    return findings


def merge_findings(existing: Sequence[RiskFinding], predictions: Sequence[RiskFinding]) -> list[RiskFinding]:
    """Return the reviewed findings of `existing`, plus the `predictions` that duplicate none of them."""
    reviewed = [finding for finding in existing if finding.review != "open"]
    unreviewed = [finding for finding in existing if finding.review == "open"]
    # A reviewed finding that no prediction matches may be a prediction whose topic the user corrected.
    unmatched = [finding for finding in reviewed if not _has_match(finding, predictions)]
    new = [
        prediction
        for prediction in predictions
        if _has_match(prediction, unreviewed)  # the user has not read it yet
        or not (_has_match(prediction, reviewed) or any(_covers(other, prediction) for other in unmatched))
    ]
    first_id = get_next_finding_id(reviewed)
    return reviewed + [finding._replace(id=finding_id) for finding_id, finding in enumerate(new, first_id)]


def _has_match(finding: RiskFinding, candidates: Sequence[RiskFinding]) -> bool:
    """Return True if one of `candidates` has the topic of `finding` and overlaps it."""
    return any(
        other.topic == finding.topic and any(_overlaps_span(other, *span) for span in finding.spans)
        for other in candidates
    )


def _covers(finding: RiskFinding, other: RiskFinding) -> bool:
    return all(_overlaps_span(finding, *span) for span in other.spans)


def _overlaps_span(finding: RiskFinding, index: int, start: int, end: int) -> bool:
    return any(span[0] == index and spans_overlap(span[1:], (start, end)) for span in finding.spans)


def _replace_mentions(
    utterances: Sequence[Utterance], findings: Sequence[RiskFinding]
) -> tuple[Utterance, ...]:
    mentions: list[list[RiskMention]] = [[] for _ in utterances]
    for finding in findings:
        for index, start, end in finding.spans:
            mentions[index].append(
                RiskMention(
                    start, end, finding.id, finding.topic, finding.status, finding.confidence, finding.review
                )
            )
    return tuple(
        remove_coping_in_findings(replace(u, risk_mentions=tuple(sorted(own, key=lambda m: m.start))))
        for u, own in zip(utterances, mentions, strict=True)
    )
