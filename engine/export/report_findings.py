"""Risk findings, medication and questionnaire scores in the reports. Findings are quoted, never graded."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from engine.core.formatting import RISK_REVIEW_NAMES
from engine.core.passages import extract_quote
from engine.core.risk import list_risk_findings
from engine.core.session import Measure, Medication, Session, Utterance
from engine.core.speaker_names import collect_speakers
from engine.export.report_content import REVIEW_NAMES, format_speaker
from engine.notes.localization import get_note_strings
from localization import _, get_language


class FindingRow(NamedTuple):
    utterance: int
    summary: str
    review: str
    quotes: list[tuple[str, str]]  # speaker and text


def list_risk_rows(session: Session) -> list[FindingRow]:
    utterances, speakers = session.utterances, collect_speakers(session.utterances)
    strings = get_note_strings(get_language())
    return [
        FindingRow(
            finding.utterances[0],
            strings.risk_statuses[finding.status]
            .format(topic=strings.risk_topics[finding.topic])
            .rstrip("."),
            RISK_REVIEW_NAMES[finding.review],
            [
                (prefix + format_speaker(utterances[i], speakers), utterances[i].text[start:end])
                for prefix, (i, start, end) in zip(finding.gap_prefixes, finding.spans, strict=True)
            ],
        )
        for finding in list_risk_findings(utterances)
    ]


def list_fact_sections(session: Session) -> list[tuple[str, list[FindingRow]]]:
    """Return the headings and rows of medication and scores. A section without rows is omitted."""
    sections = [
        (_("Medication"), list(_iter_fact_rows(session, lambda utterance: utterance.medications))),
        (_("Questionnaire scores"), list(_iter_fact_rows(session, lambda utterance: utterance.measures))),
    ]
    return [(heading, rows) for heading, rows in sections if rows]


def _iter_fact_rows(
    session: Session, get_facts: Callable[[Utterance], Iterable[Medication | Measure]]
) -> Iterator[FindingRow]:
    """Yield the first mention of each value in each review state."""
    speakers, seen = collect_speakers(session.utterances), set()
    for index, utterance in enumerate(session.utterances):
        for fact in get_facts(utterance):
            if (key := (get_note_strings(get_language()).format_fact(fact), fact.review)) not in seen:
                seen.add(key)
                quote = extract_quote(utterance.text, (fact.start, fact.end), session.language)
                yield FindingRow(
                    index, key[0], REVIEW_NAMES[fact.review], [(format_speaker(utterance, speakers), quote)]
                )
