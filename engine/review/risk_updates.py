"""Adds the risk findings that appear once a corrected text or role has been analyzed again."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from engine.core.annotations import remove_coping_in_findings
from engine.core.risk import get_next_finding_id, list_risk_findings
from engine.core.session import RiskMention, Utterance


def add_new_findings(
    utterances: Sequence[Utterance], analyzed: dict[int, Utterance], edited_indices: Collection[int]
) -> dict[int, Utterance]:
    """Return the utterances that gain a finding from `analyzed`. Both dicts are keyed by utterance index.

    A finding is new if it touches an edited utterance, and none of its utterances has a finding on its topic
    or a reviewed one. No finding is removed, since `analyzed` lacks the session's context.
    """
    indices, changes = list(analyzed), dict[int, Utterance]()
    finding_id = get_next_finding_id(list_risk_findings(utterances))
    for finding in list_risk_findings(analyzed.values()):
        spans = [(indices[position], start, end) for position, start, end in finding.spans]
        existing = (mention for index, _, _ in spans for mention in utterances[index].risk_mentions)
        is_known = any(mention.topic == finding.topic or mention.review != "open" for mention in existing)
        if is_known or not any(index in edited_indices for index, _, _ in spans):
            continue
        for index, start, end in spans:
            mention = RiskMention(start, end, finding_id, finding.topic, finding.status, finding.confidence)
            changes[index] = insert_risk_mention(changes.get(index, utterances[index]), mention)
        finding_id += 1
    return changes


def insert_risk_mention(utterance: Utterance, mention: RiskMention) -> Utterance:
    mentions = sorted((*utterance.risk_mentions, mention), key=lambda other: other.start)
    return remove_coping_in_findings(replace(utterance, risk_mentions=tuple(mentions)))
