"""Converts the annotations of a session to candidate statements. Rejected annotations are omitted."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from engine.core.concepts import ConceptEdits
from engine.core.digest import get_mention_key
from engine.core.formatting import format_timestamp
from engine.core.mentions import get_entity_span
from engine.core.passages import (
    MAX_QUOTE_CONTEXT_CHARS,
    find_sentence_span,
    find_utterance_at_time,
    get_offset_at_time,
)
from engine.core.risk import list_risk_findings
from engine.core.session import (
    Entity,
    KeySentence,
    Measure,
    Medication,
    NoteCategory,
    Session,
    Utterance,
    is_label_enabled,
)
from engine.core.speaker_names import collect_speakers, format_speaker_name
from engine.core.words import Span, spans_overlap
from engine.notes.agreements import is_agreed
from engine.notes.excerpts import ExcerptFinder
from engine.notes.localization import NoteStrings
from engine.notes.quotation import quote_sentences, quote_span, shorten_quote
from engine.notes.statements import (
    REPORT_CATEGORIES,
    Candidate,
    DraftSource,
    Quote,
    Statement,
    StatementKind,
    is_proposal,
)
from models.entities.lexicons import get_generic_name
from models.salience.categories import PLAN_CATEGORIES

MIN_PLAN_CONFIDENCE = 0.6
MIN_PLAN_IMPORTANCE = 0.1
MIN_RESOLUTION_IMPORTANCE = 0.2  # for a client's plan sentence, which no reply confirms
MIN_UNCONFIRMED_IMPORTANCE = 0.4  # for a therapist's plan sentence without the client's assent
ACCEPTED_IMPORTANCE = 4.0  # predicted importance is at most 1
ACCEPTED_ENTITY_IMPORTANCE = 0.5  # a lower bound: one decision accepts every mention of a concept
RISK_STATUS_ORDER = ("disclosed", "unclear", "denied")


class CandidateBuilder:
    def __init__(
        self, session: Session, strings: NoteStrings, concept_edits: ConceptEdits, *, signals: bool
    ) -> None:
        self.session, self.utterances = session, session.utterances
        self.strings, self.concept_edits = strings, concept_edits
        self.signals = signals
        self._excerpts = ExcerptFinder(session)
        self._speakers = collect_speakers(session.utterances)

    def iter_risk_findings(self, max_quote_words: int) -> Iterator[Candidate]:
        """Findings are verbatim: a hesitation or "mm-hmm" can be the answer."""
        findings = list_risk_findings(self.utterances) if self.signals else []
        for finding in sorted(findings, key=lambda finding: RISK_STATUS_ORDER.index(finding.status)):
            if finding.review == "rejected":
                continue
            full_quotes = [quote_span(i, self.utterances[i], (start, end)) for i, start, end in finding.spans]
            quotes = [shorten_quote(quote, max_quote_words) for quote in full_quotes]
            topic = self.strings.risk_topics[finding.topic]
            parts = [self.strings.risk_statuses[finding.status].format(topic=topic)]
            for prefix, quote in zip(finding.gap_prefixes, quotes, strict=True):
                parts.append(prefix + self._format_quotes([quote]))
            if quotes != full_quotes:
                parts.append(self.strings.shortened)
            sources = tuple(
                DraftSource(index, mention)
                for index in finding.utterances
                for mention in self.utterances[index].risk_mentions
                if mention.finding == finding.id
            )
            yield Candidate(
                Statement(" ".join(parts), tuple(finding.utterances), "risk", tuple(quotes)), sources
            )

    def iter_medications(self) -> Iterator[Candidate]:
        """Yield one statement for each drug and dose. Prefer mentions with a dose."""
        mentions = [
            (i, m) for i, u in enumerate(self.utterances) for m in u.medications if m.review != "rejected"
        ]
        seen: set[tuple[str, str | None]] = {(m.name.casefold(), None) for _, m in mentions if m.dose}
        for index, medication in mentions:
            if (key := (medication.name.casefold(), medication.dose)) in seen:
                continue
            seen.add(key)
            fact = self.strings.medication.format(drug=self.strings.format_fact(medication))
            statement = self._quote_fact("medication", fact, index, medication)
            yield Candidate(statement, (DraftSource(index, medication),))

    def iter_measures(self) -> Iterator[Candidate]:
        seen = set()
        for index, utterance in enumerate(self.utterances):
            for measure in utterance.measures:
                if measure.review == "rejected" or (key := (measure.instrument, measure.score)) in seen:
                    continue
                seen.add(key)
                fact = self.strings.format_fact(measure)
                statement = self._quote_fact("measure", fact, index, measure)
                yield Candidate(statement, (DraftSource(index, measure),))

    def iter_marks(self) -> Iterator[Candidate]:
        """Quote the last sentence before each mark: users set a mark just after the relevant speech."""
        for seconds in sorted(self.session.marks):
            if (index := find_utterance_at_time(self.utterances, seconds)) is None:
                continue
            utterance, lead_in = (
                self.utterances[index],
                self.strings.mark.format(time=format_timestamp(seconds)),
            )
            if utterance.doubtful or not utterance.text.strip():
                yield Candidate(Statement(lead_in, (index,), "mark"))
                continue
            offset = get_offset_at_time(utterance, seconds)
            span = (
                (offset, offset + 1)
                if utterance.words
                else (0, min(len(utterance.text), MAX_QUOTE_CONTEXT_CHARS))
            )
            yield Candidate(self._quote_sentence("mark", lead_in, index, span))

    def iter_key_sentences(self) -> Iterator[Candidate]:
        for index, utterance in enumerate(self.utterances):
            for sentence in utterance.key_sentences:
                if _is_quotable(utterance, sentence):
                    yield from self._build_candidates(
                        index,
                        (sentence.start, sentence.end),
                        self._get_category(index, sentence),
                        ACCEPTED_IMPORTANCE if sentence.review == "accepted" else sentence.importance,
                        DraftSource(index, sentence),
                    )

    def iter_accepted_entities(self) -> Iterator[Candidate]:
        """Yield the client's sentences that have an accepted entity but are not key sentences."""
        for index, utterance in enumerate(self.utterances):
            spans = [
                find_sentence_span(utterance.text, get_entity_span(entity), self.session.language)
                for entity in self._list_entities(utterance, (0, len(utterance.text)))
                if entity.review == "accepted" and utterance.role == "patient"
            ]
            for span in dict.fromkeys(spans):
                if not any(spans_overlap(span, (s.start, s.end)) for s in utterance.key_sentences):
                    yield from self._build_candidates(index, span, "complaint", 0)

    def build_topics(self, quotes: Sequence[Quote]) -> Candidate:
        phrases = ", ".join(self.strings.quotation.format(quote.text) for quote in quotes)
        return Candidate(
            Statement(self.strings.topics.format(phrases), _list_cited(quotes), "topics", tuple(quotes))
        )

    def _get_category(self, index: int, sentence: KeySentence) -> NoteCategory:
        """Return the predicted category, corrected for the speaker's current role and a doubtful plan."""
        is_plan = sentence.category in PLAN_CATEGORIES
        if sentence.review == "accepted" or (is_plan and self._is_agreed(index, sentence)):
            return sentence.category
        if self.utterances[index].role == "therapist":
            return "intervention"
        return "response" if is_plan or sentence.category == "intervention" else sentence.category

    def _is_agreed(self, index: int, sentence: KeySentence) -> bool:
        is_resolution = self.utterances[index].role == "patient"
        min_importance = MIN_RESOLUTION_IMPORTANCE if is_resolution else MIN_PLAN_IMPORTANCE
        if sentence.confidence < MIN_PLAN_CONFIDENCE or sentence.importance < min_importance:
            return False
        exchange = self._excerpts.find_exchange(index, (sentence.start, sentence.end))
        return exchange is not None and is_agreed(
            exchange, self.session.language, requires_assent=sentence.importance < MIN_UNCONFIRMED_IMPORTANCE
        )

    def _build_candidates(
        self, index: int, span: Span, category: NoteCategory, importance: float, *sources: DraftSource
    ) -> Iterator[Candidate]:
        """Yield the statement that quotes `span` in its context, unless `span` is blank."""
        utterance = self.utterances[index]
        # A declined proposal is no longer in the plan, but would mislead without its reply.
        excerpt = self._excerpts.find_excerpt(index, span, include_reply=any(map(is_proposal, sources)))
        if not excerpt:
            return
        entities = self._list_entities(utterance, span)
        if any(entity.review == "accepted" for entity in entities):
            importance = max(importance, ACCEPTED_ENTITY_IMPORTANCE)
        concept_name = None
        named = entities if category in REPORT_CATEGORIES else []
        for entity in sorted(named, key=lambda entity: (entity.review != "accepted", -entity.confidence)):
            if concept_name := self._get_concept_name(utterance, entity):
                sources += (DraftSource(index, entity),)
                break
        parts = []
        quotes: list[Quote] = []
        for _, sentences in groupby(excerpt, attrgetter("speaker")):
            turn_quotes = quote_sentences(self.session, list(sentences), is_answer=bool(quotes))
            is_source = any(quote.utterance == index for quote in turn_quotes)
            parts.append(
                self._format_quotes(turn_quotes, category, concept_name)
                if is_source
                else self._format_quotes(turn_quotes)
            )
            quotes += turn_quotes
        yield Candidate(
            Statement(" ".join(parts), _list_cited(quotes), category, tuple(quotes)), sources, importance
        )

    def _get_concept_name(self, utterance: Utterance, entity: Entity) -> str | None:
        """A name would misrepresent a denied, past or third-party mention as a current finding."""
        key = get_mention_key(utterance, entity)
        if (
            entity.status != "present"
            or entity.past
            or entity.label == "Person"
            or utterance.role != "patient"
        ):
            return None
        if get_generic_name(key.text, None):  # only a medication statement says that a drug is taken
            return None
        return self.concept_edits.get_concept_name(key, self.session.language, self.strings.language)

    def _list_entities(self, utterance: Utterance, span: Span) -> list[Entity]:
        return [
            entity
            for entity in utterance.entities
            if entity.review != "rejected"
            and is_label_enabled(entity.label, signals=self.signals)
            and spans_overlap(span, get_entity_span(entity))
        ]

    def _quote_fact(
        self, kind: StatementKind, text: str, index: int, fact: Medication | Measure
    ) -> Statement:
        """Quote the sentence of `fact`, and the client's answer if it is a question."""
        span = fact.start, fact.end
        statement = self._quote_sentence(kind, f"{text}.", index, span)
        exchange = self._excerpts.find_exchange(index, span)
        if not (exchange and exchange.sentence.is_question and exchange.reply):
            return statement
        answer = quote_sentences(self.session, [exchange.reply], is_answer=True)
        quotes = (*statement.quotes, *answer)
        return Statement(f"{statement.text} {self._format_quotes(answer)}", _list_cited(quotes), kind, quotes)

    def _quote_sentence(self, kind: StatementKind, lead_in: str, index: int, span: Span) -> Statement:
        utterance, language = self.utterances[index], self.session.language
        quote = quote_span(
            index, utterance, find_sentence_span(utterance.text, span, language), cleanup_language=language
        )
        return Statement(f"{lead_in} {self._format_quotes([quote])}", (index,), kind, (quote,))

    def _format_quotes(
        self, quotes: Sequence[Quote], category: NoteCategory | None = None, concept_name: str | None = None
    ) -> str:
        """Return `quotes`, which have one speaker, as one quotation."""
        utterances = [self.utterances[quote.utterance] for quote in quotes]
        speaker = format_speaker_name(utterances[0], self._speakers, self.strings.speakers)
        if any(utterance.is_role_uncertain for utterance in utterances):
            speaker = self.strings.uncertain_speaker.format(speaker)
        quotation = self.strings.quotation.format(" ".join(quote.text for quote in quotes))
        lead_in = (
            self.strings.categories[category].format(speaker=speaker)
            if category and category in self.strings.categories
            else speaker
        )
        return f"{lead_in} ({concept_name}): {quotation}" if concept_name else f"{lead_in}: {quotation}"


def _list_cited(quotes: Sequence[Quote]) -> tuple[int, ...]:
    return tuple(sorted({quote.utterance for quote in quotes}))


def _is_quotable(utterance: Utterance, sentence: KeySentence) -> bool:
    return sentence.review == "accepted" or (sentence.review == "open" and not utterance.doubtful)
