"""Builds the quoted draft: a pure function of a session and a template that needs no model."""

from engine.core.concepts import NO_CONCEPT_EDITS, ConceptEdits
from engine.core.session import Session
from engine.notes.candidates import CandidateBuilder
from engine.notes.localization import get_note_strings
from engine.notes.selection import (
    MAX_DRAFT_WORDS,
    append_within_limit,
    compute_term_weights,
    count_words,
    select_statements,
)
from engine.notes.statements import (
    Candidate,
    Draft,
    DraftSource,
    Quote,
    Section,
    Statement,
    StatementKind,
    get_position,
)
from engine.notes.template import Template, list_templates, load_template
from engine.notes.topics import select_topics

__all__ = [
    "Draft",
    "DraftSource",
    "Quote",
    "Section",
    "Statement",
    "StatementKind",
    "Template",
    "build_draft",
    "list_draft_sources",
    "list_templates",
    "load_template",
]

RISK_QUOTE_WORD_LIMITS = (MAX_DRAFT_WORDS, 200, 150, 100, 75, 50, 40, 30, 20, 12)


def build_draft(session: Session, template: Template, *, signals: bool = True) -> Draft:
    """With `signals` off, the draft has no risk finding and names no emotion."""
    return assemble_draft(select_candidates(session, template, signals=signals), template, session.language)


def assemble_draft(candidates: list[Candidate], template: Template, language: str | None) -> Draft:
    statements = [candidate.statement for candidate in candidates]
    sections = tuple(
        Section(
            section.id,
            section.get_heading(template.language or language),
            tuple(statement for kind in section.kinds for statement in statements if statement.kind == kind),
        )
        for section in template.sections
    )
    return Draft(template.name, sections)


def list_draft_sources(session: Session, template: Template, *, signals: bool = True) -> list[DraftSource]:
    """Return the annotations that the draft quotes or names, those of risk findings first."""
    return [
        source
        for candidate in select_candidates(session, template, signals=signals)
        for source in candidate.sources
    ]


def select_candidates(
    session: Session, template: Template, *, signals: bool, concept_edits: ConceptEdits = NO_CONCEPT_EDITS
) -> list[Candidate]:
    """Return the risk findings, and then the other statements by position."""
    strings = get_note_strings(template.language or session.language)
    builder = CandidateBuilder(session, strings, concept_edits, signals=signals)
    findings = _fit_risk_findings(builder)
    facts, sentences = (
        [candidate for candidate in candidates if candidate.statement.kind in template.kinds]
        for candidates in (
            [*builder.iter_medications(), *builder.iter_measures(), *builder.iter_marks()],
            [*builder.iter_key_sentences(), *builder.iter_accepted_entities()],
        )
    )
    term_weights = compute_term_weights(session.utterances, sentences)
    others = select_statements(findings, facts, sentences, session.utterances, term_weights)
    topics = select_topics(session, term_weights, findings + others, signals=signals)
    selected = findings + others
    if topics and "topics" in template.kinds:
        append_within_limit(selected, [builder.build_topics(topics)])
    return findings + sorted(selected[len(findings) :], key=get_position)


def _fit_risk_findings(builder: CandidateBuilder) -> list[Candidate]:
    """Shorten the longest quotes only if the findings alone exceed MAX_DRAFT_WORDS. No finding is omitted."""
    for max_quote_words in RISK_QUOTE_WORD_LIMITS:
        findings = list(builder.iter_risk_findings(max_quote_words))
        if count_words(findings) <= MAX_DRAFT_WORDS:
            break
    return findings
