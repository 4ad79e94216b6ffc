"""Replaces the quotations of a draft with stored prose. A passage without a sentence remains a quotation."""

from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from engine.core.concepts import NO_CONCEPT_EDITS, ConceptEdits
from engine.core.digest import get_mention_key
from engine.core.session import LANGUAGES, Entity, Session
from engine.core.speaker_names import collect_speakers, is_role_shared
from engine.core.words import spans_overlap
from engine.notes.selection import MAX_DRAFT_WORDS, count_words
from engine.notes.statements import PARAGRAPH_TOPICS, Candidate, Quote, is_proposal, quotes_overlap
from engine.prose.eligibility import can_rewrite
from engine.prose.passages import Prose, SourcePassage, Turn
from engine.vault.document_types import define_json_document
from engine.vault.kinds import DocumentKind

PROSE_DOCUMENT = define_json_document(DocumentKind.PROSE, Prose)


class ProseDraft:
    """Combines a quoted draft's `candidates` with a session's prose. Concepts are named in `language`."""

    def __init__(
        self,
        session: Session,
        candidates: list[Candidate],
        concept_edits: ConceptEdits = NO_CONCEPT_EDITS,
        language: str | None = None,
    ) -> None:
        self._session, self._candidates = session, candidates
        self._concept_edits, self._language = concept_edits, language or session.language
        self._speakers = collect_speakers(session.utterances)
        self._verbatim = [c for c in candidates if c.statement.kind not in PARAGRAPH_TOPICS]
        self._passages = {i: p for i, c in enumerate(candidates) if (p := self._create_passage(c))}

    def list_pending_passages(self, prose: Prose) -> list[SourcePassage]:
        return [passage for passage in self._passages.values() if passage.key not in prose.sentences]

    def apply_prose(self, prose: Prose) -> list[Candidate]:
        """Return the candidates with the sentences of `prose`, except those that exceed MAX_DRAFT_WORDS."""
        result = list(self._candidates)
        for index, passage in self._passages.items():
            if sentence := prose.sentences.get(passage.key):
                result[index] = self._replace_text(result[index], sentence)
                if count_words(result) > MAX_DRAFT_WORDS:
                    result[index] = self._candidates[index]
        return result

    def _create_passage(self, candidate: Candidate) -> SourcePassage | None:
        """Return None if `candidate` must remain a quotation."""
        statement, language = candidate.statement, self._session.language
        if statement.kind not in PARAGRAPH_TOPICS or language not in LANGUAGES:
            return None
        if any(map(self._must_quote, statement.quotes)) or quotes_overlap(candidate, self._verbatim):
            return None
        turns = []
        for role, quotes in groupby(statement.quotes, lambda q: self._session.utterances[q.utterance].role):
            if role != "patient" and role != "therapist":
                return None
            turns.append(Turn(role, " ".join(quote.text for quote in quotes)))
        if len(turns) > 1 and any(map(is_proposal, candidate.sources)):
            return None  # a sentence might omit that it was declined
        passage = SourcePassage(
            language, "therapist" if statement.kind == "intervention" else "patient", tuple(turns)
        )
        return passage if can_rewrite(passage) else None

    def _must_quote(self, quote: Quote) -> bool:
        utterance = self._session.utterances[quote.utterance]
        return (
            utterance.is_role_uncertain
            or is_role_shared(utterance, self._speakers)  # "the client" would not say which one
            or any(
                annotation.review != "rejected"
                and spans_overlap((quote.start, quote.end), (annotation.start, annotation.end))
                for annotations in (utterance.risk_mentions, utterance.medications, utterance.measures)
                for annotation in annotations
            )
        )

    def _replace_text(self, candidate: Candidate, text: str) -> Candidate:
        names = [
            name for name in self._iter_edited_names(candidate) if name.casefold() not in text.casefold()
        ]
        if names:
            text = f"{text.removesuffix('.')} ({', '.join(names)})."
        return candidate._replace(statement=replace(candidate.statement, text=text))

    def _iter_edited_names(self, candidate: Candidate) -> Iterator[str]:
        """Yield the name of each concept of `candidate` that the clinician renamed or merged."""
        edits = self._concept_edits
        for index, entity in candidate.sources:
            if isinstance(entity, Entity):
                key = get_mention_key(self._session.utterances[index], entity)
                group = edits.get_group(edits.get_member_id(key, self._session.language))
                if group in edits.groups and (name := group.get_name(self._language)):
                    yield name
