"""Combines the current draft of a session with the clinician's edits."""

import datetime
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from engine.core.concepts import NO_CONCEPT_EDITS, ConceptEdits
from engine.core.session import Measure, Medication, Session
from engine.core.settings import load_settings
from engine.notes.anchors import AnchorResolver, Passage, passages_overlap
from engine.notes.content import NoteContent, NoteEdits, NoteSection, NoteStatement
from engine.notes.draft import assemble_draft, select_candidates
from engine.notes.localization import get_note_strings
from engine.notes.prose import PROSE_DOCUMENT, ProseDraft
from engine.notes.rendering import format_citation, format_header
from engine.notes.statements import Draft, Statement, StatementKind
from engine.notes.template import Template
from engine.prose.passages import Prose
from engine.vault import Vault
from engine.vault.concept_edits import load_concept_edits

# Other kinds are categories of sentences, which a review decision or prose can change.
FIXED_KINDS = ("risk", "topics", "medication", "measure", "mark")


class _DraftEntry(NamedTuple):
    statement: NoteStatement
    sources: list[Passage]


class _IndexedDraft(NamedTuple):
    draft: Draft
    entries: dict[str, list[_DraftEntry]]  # by section id


class NoteComposer:
    """Edits apply to the draft after `prose` has replaced its quotations."""

    def __init__(
        self,
        session: Session,
        date: datetime.date | None,
        *,
        signals: bool,
        prose: Prose | None = None,
        concept_edits: ConceptEdits = NO_CONCEPT_EDITS,
    ) -> None:
        self.session, self.resolver = session, AnchorResolver(session.utterances)
        self._date, self._signals, self._prose = date, signals, prose
        self._concept_edits = concept_edits
        self._cache: tuple[Template, _IndexedDraft] | None = None

    def get_draft(self, template: Template) -> Draft:
        return self._get_indexed_draft(template).draft

    def compose_content(self, edits: NoteEdits) -> NoteContent:
        """Every edit is in the result, even if the draft no longer has its statement or section."""
        template = edits.template
        indexed = self._get_indexed_draft(template)
        statements, texts = self._apply_edits(indexed, edits), {s.id: s.text for s in edits.sections}
        sections = [
            NoteSection(section.id, section.heading, texts.get(section.id, ""), tuple(statements[section.id]))
            for section in indexed.draft.sections
        ]
        sections += [section for section in edits.sections if section.id not in statements]
        strings = get_note_strings(template.language or self.session.language)
        header = format_header(self._date, self.session, indexed.draft.model, strings)
        return NoteContent(template.name, indexed.draft.model, header, tuple(sections))

    def _apply_edits(self, indexed: _IndexedDraft, edits: NoteEdits) -> dict[str, list[NoteStatement]]:
        entries = [entry for section_entries in indexed.entries.values() for entry in section_entries]
        edited_entries = [
            _DraftEntry(
                replace(
                    edit, citation=self._cite(self.resolver.resolve_anchors(edit.passages), edits.template)
                ),
                self.resolver.resolve_anchors(edit.sources),
            )
            for edit in edits.statements
        ]
        replacements: dict[NoteStatement, list[NoteStatement]] = {}
        unmatched = []
        for edited in edited_entries:
            if targets := _find_targets(edited, entries):
                replacements |= {t.statement: replacements.get(t.statement, []) for t in targets}
                replacements[targets[0].statement].append(edited.statement)
            elif edited.statement.text:
                unmatched.append(edited.statement)
        sections = {
            section_id: [s for e in section_entries for s in replacements.get(e.statement, [e.statement])]
            for section_id, section_entries in indexed.entries.items()
        }
        for statement in unmatched:
            sections[_get_section_id(edits.template, statement.kind)].append(statement)
        return sections

    def _get_indexed_draft(self, template: Template) -> _IndexedDraft:
        if self._cache is None or self._cache[0] != template:
            self._cache = template, self._build_indexed_draft(template)
        return self._cache[1]

    def _build_indexed_draft(self, template: Template) -> _IndexedDraft:
        quoted = select_candidates(
            self.session, template, signals=self._signals, concept_edits=self._concept_edits
        )
        candidates, model = quoted, None
        if self._prose:
            prose_draft = ProseDraft(self.session, quoted, self._concept_edits, template.language)
            candidates = prose_draft.apply_prose(self._prose)
            model = None if candidates == quoted else self._prose.model
        # One sentence can name several drugs or scores, so their own spans identify those statements.
        fact_sources = {
            candidate.statement: [
                Passage(index, annotation.start, annotation.end)
                for index, annotation in candidate.sources
                if isinstance(annotation, Medication | Measure)
            ]
            for candidate in candidates
        }

        def create_entry(statement: Statement) -> _DraftEntry:
            passages = self._list_passages(statement)
            sources = fact_sources.get(statement) or passages
            note_statement = NoteStatement(
                text=statement.text,
                kind=statement.kind,
                citation=self._cite(passages, template),
                passages=tuple(map(self.resolver.create_anchor, passages)),
                draft_text=statement.text,
                sources=tuple(map(self.resolver.create_anchor, sources)),
            )
            return _DraftEntry(note_statement, sources)

        draft = replace(assemble_draft(candidates, template, self.session.language), model=model)
        entries = {section.id: list(map(create_entry, section.statements)) for section in draft.sections}
        return _IndexedDraft(draft, entries)

    def _list_passages(self, statement: Statement) -> list[Passage]:
        """Return the quoted spans, or else the cited utterances."""
        return [Passage(quote.utterance, quote.start, quote.end) for quote in statement.quotes] or [
            Passage(index, 0, len(self.session.utterances[index].text)) for index in statement.utterances
        ]

    def _cite(self, passages: Sequence[Passage], template: Template) -> str:
        strings = get_note_strings(template.language or self.session.language)
        return format_citation(self.session, min(passages), strings) if passages else ""


def load_composer(vault: Vault, session_id: str, *, signals: bool, prose: bool | None = None) -> NoteComposer:
    """`prose` applies the session's stored prose. By default it does unless the saved setting is off."""
    info, session = vault.sessions.get_info(session_id), vault.sessions.load(session_id)
    is_enabled = load_settings().prose is not False if prose is None else prose
    stored = vault.documents.load(session_id, PROSE_DOCUMENT) if is_enabled else None
    return NoteComposer(
        session,
        info.date,
        signals=signals,
        prose=stored,
        concept_edits=load_concept_edits(vault, info.client_id),
    )


def _find_targets(edited: _DraftEntry, entries: Sequence[_DraftEntry]) -> list[_DraftEntry]:
    """Return the entries that `edited` replaces. A risk finding that changed since the edit is not one."""
    overlapping = list(_iter_overlapping(edited, entries))
    unchanged = [entry for entry in overlapping if entry.statement.text == edited.statement.draft_text]
    return unchanged[:1] if unchanged or edited.statement.kind == "risk" else overlapping


def _iter_overlapping(entry: _DraftEntry, others: Sequence[_DraftEntry]) -> Iterator[_DraftEntry]:
    for other in others:
        kinds = {entry.statement.kind, other.statement.kind}
        if (len(kinds) == 1 or kinds.isdisjoint(FIXED_KINDS)) and passages_overlap(
            entry.sources, other.sources
        ):
            yield other


def _get_section_id(template: Template, kind: StatementKind) -> str:
    """Return the section for `kind`. If there is none, return the last section that takes statements."""
    sections = [section for section in template.sections if section.kinds]
    return next((section for section in sections if kind in section.kinds), sections[-1]).id
